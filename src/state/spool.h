/*
 * Where a record goes first. Appending to this file is one write and waits for no database lock, so
 * the caller is not held up and the record still survives kill -9. Records move on into a database
 * in batches, and before anything reads it. Safe across threads and processes.
 */
#pragma once

#include "state/db.h"

#define PF_SPOOL_FIELDS 9 /* at most, in a record */

typedef struct PfSpool PfSpool; /* a shared value */

/* UTF-8 text, which need not end in a NUL. */
typedef struct {
    const char *str;
    size_t len;
} PfField;

PfField pf_field(const char *string);

/* The spool in front of `db`. Each of its records has the same number of `fields`. */
PfSpool *pf_spool_new(PfDb *db, const char *folder, const char *name, size_t fields);

typedef struct {
    size_t size;
    bool intact; /* it is as we last left it, so it still holds what we wrote */
} PfSpoolState;

/* Writing goes between a lock that succeeded and an unlock. A write brings `*state` up to date. */
bool pf_spool_lock(PfSpool *spool, PfSpoolState *state, GError **error);
bool pf_spool_write(PfSpool *spool, const PfField *fields, PfSpoolState *state, GError **error);
void pf_spool_unlock(PfSpool *spool);

/*
 * Called for each whole record; after a power cut its fields may still be garbage. `stored` says
 * that the database has it already. Returns whether it added the record.
 */
typedef bool PfSpoolFunc(const char *const *fields, bool stored, void *data);

/* Calls `store` within one transaction of the database, and then empties the spool. */
bool pf_spool_settle(PfSpool *spool, PfSpoolFunc *store, void *data, GError **error);
void pf_spool_remove_if_empty(PfSpool *spool);
