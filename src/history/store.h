/* What the files of history/ share. Private to them. */
#pragma once

#include "history/history.h"
#include "history/journal.h"
#include "history/spool.h"

#define PF_DAY_MS INT64_C(86400000)
#define PF_RECORD_FIELDS 8

struct PfHistory {
    PfDb *db;
    PfSpool *spool;
    _Atomic int64_t keep_ms;
    _Atomic int64_t keep_bytes;
    _Atomic uint64_t losses; /* times that records which are not turns may have gone */

    pthread_mutex_t lock; /* guards the next */
    char *trouble;        /* why the last record could not be added */

    GHashTable *bases; /* the hashes of those in the spool, whose lock guards this */

    /* Guarded by the database's transaction. */
    int64_t unchecked; /* bytes written since the limits were last applied */
    int64_t data_version;
};

/* retention.c. The first is how much may wait in the spool. The second needs a transaction. */
int64_t pf_history_batch_bytes(const PfHistory *history);
void pf_history_apply_limits(PfHistory *history);

struct PfJournal {
    PfDb *db;
    PfSpool *spool;
    int64_t prune_at;
};

/* journal.c: moves the entries that were posted into the database. */
bool pf_journal_settle(PfJournal *journal, GError **error);
