/*
 * The last good form of each input and answer, to fall back on while it is broken. They are stored
 * in journal.db, and the recently used ones are in memory too. Safe across threads and processes.
 */
#pragma once

#include "state/needle.h"

typedef struct PfLastGood PfLastGood; /* a shared value */

/* With no `state_folder`, all stays in memory and the disk is never touched. */
PfLastGood *pf_last_good_new(const char *state_folder);

/* A NULL `text` says that the file was absent. Giving the same PfText again costs nothing. */
void pf_last_good_keep(PfLastGood *good, const char *key, PfText *text);
/* Whether `key` has a value. `*text` is a new reference, or NULL for none or for an absent file. */
bool pf_last_good_recall(PfLastGood *good, const char *key, PfText **text);
/* The keys that start with `prefix`, sorted. */
GPtrArray *pf_last_good_keys(PfLastGood *good, const char *prefix);
/* Removes them. */
void pf_last_good_drop(PfLastGood *good, const char *prefix);
/* Erases each key and value that holds the text from the disk, and so for other processes too. */
bool pf_last_good_erase(PfLastGood *good, const PfNeedle *needle, int64_t *count, GError **error);

/*
 * Upkeep, for one thread to call every second or so. A value that was replaced or dropped leaves
 * the disk at the next upkeep, or when `good` is freed.
 */
void pf_last_good_tidy(PfLastGood *good);
void pf_last_good_problems(PfLastGood *good, GPtrArray *problems);
