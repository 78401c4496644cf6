/*
 * Every change to the rules, the rules as last seen, and other last good answers: journal.db.
 * Safe across threads and processes.
 */
#pragma once

#include "base/delta.h"
#include "base/json.h"

typedef struct PfJournal PfJournal; /* a shared value */

PfJournal *pf_journal_new(const char *folder);

/* Where a change came from. */
typedef struct {
    const char *who; /* or NULL if unknown */
    const char *via;
    int64_t batch;   /* consecutive changes with the same batch, other than 0, are one entry */
    int64_t resumes; /* for a plain undo, the change whose result it brings back; else -1 */
} PfOrigin;

/* `fingerprint` is that of the rules afterwards. With no `origin`, no change is logged. */
bool pf_journal_add(PfJournal *journal, const PfOrigin *origin, const GPtrArray *deltas,
                    uint64_t fingerprint, GError **error);

/* Of the rules as last seen. `*seen` is false if there have been none. */
bool pf_journal_fingerprint(PfJournal *journal, uint64_t *fingerprint, bool *seen, GError **error);
/* Those rules, as PfDeltas from nothing. */
GPtrArray *pf_journal_rules(PfJournal *journal, GError **error);

/* The newest `limit` changes, or all for 0, oldest first. */
cJSON *pf_journal_list(PfJournal *journal, int64_t limit, GError **error);
/*
 * PfDeltas whose `after` is each rule as change `*to` left it; 0 is before the first. If `*to` is
 * negative, it is set to one step back, so that repeated undos go further back.
 */
GPtrArray *pf_journal_rewind(PfJournal *journal, int64_t *to, GError **error);

/* Last good answers. pf_journal_recall() gives NULL if there is none, or on any trouble. */
bool pf_journal_keep(PfJournal *journal, const char *key, const PfText *value);
PfText *pf_journal_recall(PfJournal *journal, const char *key);

/* Drops changes older than `days`, but for the newest 1,000, and the oldest surplus answers. */
void pf_journal_prune(PfJournal *journal, int64_t days);
/* Tries a write first if the last one failed. */
void pf_journal_problems(PfJournal *journal, GPtrArray *problems);
