/*
 * Where a record goes first. Appending to this file is one write and waits for no database lock, so
 * a reader is not held up and the record still survives kill -9. Records move on into the database
 * in batches, and before anything reads it. Private to history/; safe across threads and processes.
 */
#pragma once

#include "history/history.h"

typedef struct PfSpool PfSpool; /* a shared value */

PfSpool *pf_spool_new(const char *folder);

/* Fails if the spool holds over `limit` bytes. Sets `*size` to what it holds afterwards. */
bool pf_spool_append(PfSpool *spool, const PfRecord *record, size_t limit, size_t *size,
                     GError **error);
bool pf_spool_is_empty(PfSpool *spool);

/* Locks the spool and returns its bytes. Unless that fails, call pf_spool_release(). */
PfText *pf_spool_take(PfSpool *spool, GError **error);
void pf_spool_release(PfSpool *spool, bool empty_it);

/* Visits each whole record in `bytes` that comes after the one with the id `stored`, if any. */
typedef void PfSpoolFunc(const PfRecord *record, const char *id, void *data);
void pf_spool_read(const PfText *bytes, const char *stored, PfSpoolFunc *visit, void *data);
