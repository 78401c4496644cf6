/* What writing the record (history.c) and reading it (query.c) share. Private to history/. */
#pragma once

#include "history/db.h"
#include "history/history.h"

struct PfHistory {
    PfDb *db;
    _Atomic int64_t keep_ms;
    _Atomic int64_t keep_bytes;
    _Atomic uint64_t losses; /* times that records which are not turns may have gone */

    /* Guarded by the database's transaction. */
    int64_t unchecked; /* bytes written since the limits were last applied */
    int64_t data_version;
};
