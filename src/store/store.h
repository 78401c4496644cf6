/*
 * Where the rules are kept: it loads them, and commits a change against the revision that the
 * change was planned on. Each change goes in the journal. Safe across threads and processes.
 */
#pragma once

#include "journal/journal.h"
#include "store/revision.h"

typedef struct PfStore PfStore; /* a shared value */

/* With no `journal`, nothing is logged and there are no last good rules from earlier runs. */
PfStore *pf_store_new(const char *home, PfSources *sources, PfJournal *journal);

/* The current rules. A file that is `named` by the settings must exist. Never NULL. */
PfRevision *pf_store_load(PfStore *store, const char *path, bool named);
/* Logs how `revision` differs from the rules as last seen, as an outside edit. */
void pf_store_log_outside_edit(PfStore *store, PfRevision *revision);

/* One change. All is borrowed. */
typedef struct {
    /* The PfDeltas to make to `rules`. It is asked again if another writer comes in between. */
    GPtrArray *(*plan)(const PfRules *rules, PfJournalEntry *entry, void *data, GError **error);
    void *data;
    PfJournalEntry entry; /* its `who`, `via`, `batch` and `resumes`, which `plan` may set too */
    bool needs_journal;   /* fail unless the journal is up to date when `plan` is called */
    bool dry_run;
} PfChange;

/* Makes all of a change to the rules of `start`'s file, durably, or none. Returns the PfDeltas. */
GPtrArray *pf_store_commit(PfStore *store, const PfRevision *start, PfChange *change,
                           GError **error);
/* How many changes this store has written. */
int64_t pf_store_commits(const PfStore *store);
