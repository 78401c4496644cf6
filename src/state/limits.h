/*
 * The limits that records are erased by. Erasing cannot be undone, so a change that would erase
 * more (a lower setting, a later clock) counts only once it has lasted; one that erases less counts
 * at once. What has lasted is stored, so short commands share it.
 */
#pragma once

#include "state/db.h"

#define PF_DAY_MS INT64_C(86400000)

/*
 * The SQL that adds this to a schema. If the table `rows` is not empty, the limits that it was
 * stored under are unknown, so they start out erasing nothing.
 */
#define PF_LIMITS_SCHEMA(rows)                                                                   \
    "CREATE TABLE limits (name TEXT PRIMARY KEY, in_force INTEGER NOT NULL,"                     \
    "  pending INTEGER NOT NULL, time INTEGER NOT NULL, uptime INTEGER NOT NULL) WITHOUT ROWID;" \
    "INSERT INTO limits SELECT column1, column2, column2, 0, 0"                                  \
    "  FROM (VALUES ('clock', 0), ('age', -1 << 60), ('bytes', -1 << 60))"                       \
    "  WHERE EXISTS (SELECT 1 FROM " rows ");"

typedef struct {
    int64_t cutoff_ms; /* what is older has expired */
    int64_t bytes;
    bool unsaved; /* a limit has changed, so call again in a transaction that writes */
} PfLimits;

/* The limits in force, given what the settings say now. Needs a transaction. */
PfLimits pf_limits_update(PfDb *db, int64_t keep_ms, int64_t keep_bytes);

/*
 * The id up to which the rows of `table` have expired, or 0. Ids give the true order, whatever the
 * clock said: a row that looks old waits for the young ones before it, and one from the future goes
 * with the first old one after it.
 */
#define pf_limits_last_expired(db, table, limits)                                                 \
    pf_db_run(db,                                                                                 \
              "SELECT id FROM " table " WHERE time < ?1 AND id < coalesce((SELECT id FROM " table \
              "  WHERE time BETWEEN ?1 AND ?2 ORDER BY id), 1 << 62) ORDER BY id DESC LIMIT 1",   \
              "ii", (limits).cutoff_ms, pf_wall_time() / PF_MS)
