/* Every change to the rules, and the rules as last seen. Safe across threads and processes. */
#pragma once

#include "rules/delta.h"
#include "state/needle.h"

typedef struct PfJournal PfJournal; /* a shared value */

PfJournal *pf_journal_new(const char *folder);

/* One change. All is borrowed. */
typedef struct {
    int64_t time_ms;
    const char *who; /* or NULL if unknown */
    const char *via; /* or NULL to take in the rules without logging a change */
    int64_t batch;   /* consecutive changes with the same batch, other than 0, are one entry */
    int64_t resumes; /* for a plain undo, the change whose result it brings back; else -1 */
    const GPtrArray *deltas;
    uint64_t from, to; /* the fingerprints of the rules before and after it */
    bool complete;     /* the deltas start from pf_journal_rules(), so `from` is not needed */
} PfJournalEntry;

bool pf_journal_add(PfJournal *journal, const PfJournalEntry *entry, GError **error);

/* Stored once the journal has missed a change. No rules have it, so all get compared. */
#define PF_JOURNAL_BEHIND 1

/* The rules as last seen, if `*seen`: their fingerprint, and PfDeltas from nothing. */
bool pf_journal_fingerprint(PfJournal *journal, uint64_t *fingerprint, bool *seen, GError **error);
GPtrArray *pf_journal_rules(PfJournal *journal, bool *seen, GError **error);

/* The newest `limit` changes, or all for 0, oldest first. */
cJSON *pf_journal_list(PfJournal *journal, int64_t limit, GError **error);
/*
 * PfDeltas whose `after` is each rule as change `*to` left it; 0 is before the first. If `*to` is
 * negative, it is set to one step back, so that repeated undos go further back.
 */
GPtrArray *pf_journal_rewind(PfJournal *journal, int64_t *to, GError **error);

/* Erases each change to a rule that holds the text, and says how many there were. */
bool pf_journal_erase(PfJournal *journal, const PfNeedle *needle, int64_t *count, GError **error);

/* Upkeep, for one thread to call every second or so. Keeps `days` of changes, or 1,000. */
void pf_journal_tidy(PfJournal *journal, int64_t days);
void pf_journal_problems(PfJournal *journal, GPtrArray *problems);
