/* What writing the record (history.c) and reading it (query.c) share. Private to history/. */
#pragma once

#include "history/db.h"
#include "history/spool.h"

struct PfHistory {
    PfDb *db;
    PfSpool *spool;
    _Atomic int64_t keep_ms;
    _Atomic int64_t keep_bytes;
    _Atomic uint64_t losses; /* times that records which are not turns may have gone */

    pthread_mutex_t lock; /* guards the next */
    char *trouble;        /* why the last record could not be added */

    /* Guarded by the database's transaction. */
    int64_t unchecked; /* bytes written since the limits were last applied */
    int64_t data_version;
};
