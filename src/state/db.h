/*
 * One SQLite file in the state folder. It opens on first use, and again after any trouble. A
 * corrupt file is set aside, and one from a newer version is left alone.
 *
 * Work goes between pf_db_begin() and pf_db_end(), which keep other threads out. After the first
 * failure, queries do nothing and give no rows, and pf_db_end() rolls back and tells why: with
 * PF_ERROR_BUSY for a lock, and PF_ERROR_INVALID for a corrupt file.
 */
#pragma once

#include "state/needle.h"

#include <sqlite3.h>

typedef struct PfDb PfDb; /* a shared value */

#define PF_DB_PAGE 4096             /* bytes: SQLite's default, which no file of ours changes */
#define PF_DB_SET_ASIDE ".corrupt-" /* after the name of a corrupt file, and before a time */
#define PF_UNWRITABLE "the history cannot be written: "

typedef struct {
    /* SQL, ending in NULL. Step N takes a file from user_version N to N + 1, and never changes. */
    const char *const *steps;
    bool overwrites; /* zeroes the pages that it frees, which costs writes */
} PfSchema;

/* `schema` must outlive the result. An older file is migrated when it is opened. */
PfDb *pf_db_new(const char *folder, const char *name, const PfSchema *schema);

typedef enum {
    PF_DB_READ,
    PF_DB_WRITE,
    PF_DB_BARE, /* no transaction, for VACUUM and checkpoints */
} PfDbMode;

/* Call pf_db_end() whatever this returns. */
bool pf_db_begin(PfDb *db, PfDbMode mode);
bool pf_db_end(PfDb *db, GError **error);
/* Whether the work under way began with PF_DB_WRITE. */
bool pf_db_is_writing(const PfDb *db);

/*
 * Binds a statement, which is cached by the address of `sql`. `types` has a letter for each
 * argument: i for an int64_t, s for a string or NULL, b for a pointer and a size_t. Arguments are
 * borrowed until the statement is next used. n is a PfNeedle, for the SQL holds(value, needle).
 */
sqlite3_stmt *pf_db_query(PfDb *db, const char *sql, const char *types, ...);
/* Moves to the next row, if there is one. */
bool pf_db_step(PfDb *db, sqlite3_stmt *statement);
/* Runs a query to its end. Returns the first value of its first row, or 0. */
int64_t pf_db_finish(PfDb *db, sqlite3_stmt *statement);
#define pf_db_run(db, ...) pf_db_finish(db, pf_db_query(db, __VA_ARGS__))
/* Runs a query, then pf_db_end(). Returns the first value of each row. */
GPtrArray *pf_db_end_with_strings(PfDb *db, sqlite3_stmt *statement, GError **error);
/* How many rows the last statement changed, and the id of the last that was inserted. */
int64_t pf_db_changed(PfDb *db);
int64_t pf_db_inserted(PfDb *db);
#define pf_db_string(statement, column) ((const char *)sqlite3_column_text(statement, column))
PfText *pf_db_bytes(sqlite3_stmt *statement, int column);

/* Makes all that is committed outlast a power cut. Call it outside any other work. */
bool pf_db_sync(PfDb *db, GError **error);

/* Together these leave nothing on disk that was deleted. Call them outside any other work. */
bool pf_db_vacuum(PfDb *db, GError **error);
bool pf_db_empty_log(PfDb *db, int attempts, GError **error);
bool pf_db_scrub(PfDb *db, GError **error); /* both, with many attempts */
#define PF_DB_MANY_ATTEMPTS 20              /* enough to wait some seconds for a reader to finish */

/* Bounds the write-ahead log, from the next write on. */
void pf_db_limit_log(PfDb *db, int64_t bytes);
/* Frees the cached pages, which the kernel has too. */
void pf_db_free_cache(PfDb *db);
/* Goes up when the file is replaced, lost or reopened after a failure. */
uint64_t pf_db_times_opened(PfDb *db);

/* Appends why the last write failed, if it did, and each corrupt file that lies set aside. */
void pf_db_problems(PfDb *db, GPtrArray *problems);
/* The paths of those files. */
GPtrArray *pf_db_set_aside(PfDb *db);
