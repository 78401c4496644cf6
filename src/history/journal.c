#include "history/journal.h"

#include "history/db.h"

#include <inttypes.h>

#define CHANGES_ALWAYS_KEPT INT64_C(1000)
#define ANSWERS_KEPT INT64_C(200000)
#define LOG_BYTES (INT64_C(256) * 1024)

/* A rule's value is its paths, one a line, or NULL for no rule. */
static const char schema[] =
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, who TEXT,"
    "  via TEXT NOT NULL, batch INTEGER NOT NULL, resumes INTEGER);"
    "CREATE TABLE deltas (change INTEGER, name TEXT, before TEXT, after TEXT,"
    "  PRIMARY KEY (change, name)) WITHOUT ROWID;"
    "CREATE TABLE rules (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE seen (id INTEGER PRIMARY KEY CHECK (id = 1), fingerprint INTEGER NOT NULL);"
    "CREATE TABLE kept (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value BLOB NOT NULL);";

struct PfJournal {
    PfDb *db;
};

static void journal_clear(void *data)
{
    pf_unref(((PfJournal *)data)->db);
}

PfJournal *pf_journal_new(const char *folder)
{
    PfJournal *journal = pf_new(PfJournal, journal_clear);
    journal->db = pf_db_new(folder, "journal.db", schema);
    return journal;
}

static void begin_write(PfDb *db)
{
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_limit_log(db, LOG_BYTES);
}

static char *pack(char **paths)
{
    return paths ? g_strjoinv("\n", paths) : NULL;
}

static char **unpack(sqlite3_stmt *row, int column)
{
    const char *value = pf_db_string(row, column);
    return value ? g_strsplit(value, "\n", -1) : NULL;
}

static int64_t start_change(PfDb *db, const PfOrigin *origin, bool *merged)
{
    int64_t id = pf_db_run(db,
                           "SELECT id FROM changes WHERE id = (SELECT max(id) FROM changes)"
                           "  AND batch = ?1 AND ?1 != 0",
                           "i", origin->batch);
    *merged = id;
    if (id)
        return id;
    pf_db_run(db, "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, nullif(?, -1))", "issii",
              g_get_real_time() / PF_MS, origin->who, origin->via, origin->batch, origin->resumes);
    return pf_db_inserted(db);
}

static void add_delta(PfDb *db, int64_t change, const PfDelta *delta)
{
    g_autofree char *before = pack(delta->before);
    g_autofree char *after = pack(delta->after);
    if (after)
        pf_db_run(db, "REPLACE INTO rules VALUES (?, ?)", "ss", delta->name, after);
    else
        pf_db_run(db, "DELETE FROM rules WHERE name = ?", "s", delta->name);
    if (change)
        pf_db_run(db,
                  "INSERT INTO deltas VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET after = ?4",
                  "isss", change, delta->name, before, after);
}

bool pf_journal_add(PfJournal *journal, const PfOrigin *origin, const GPtrArray *deltas,
                    uint64_t fingerprint, GError **error)
{
    PfDb *db = journal->db;
    bool merged = false;
    begin_write(db);
    int64_t change = origin && deltas->len ? start_change(db, origin, &merged) : 0;
    PF_EACH (PfDelta, delta, deltas) {
        add_delta(db, change, delta);
        /* A write that was refused halfway and put back is no change. */
        if (merged)
            pf_db_run(db, "DELETE FROM deltas WHERE change = ? AND name = ? AND before IS after",
                      "is", change, delta->name);
    }
    if (merged)
        pf_db_run(db,
                  "DELETE FROM changes WHERE id = ?1"
                  "  AND NOT EXISTS (SELECT 1 FROM deltas WHERE change = ?1)",
                  "i", change);
    pf_db_run(db, "REPLACE INTO seen VALUES (1, ?)", "i", (int64_t)fingerprint);
    return pf_db_end(db, error);
}

bool pf_journal_fingerprint(PfJournal *journal, uint64_t *fingerprint, bool *seen, GError **error)
{
    PfDb *db = journal->db;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT fingerprint FROM seen", "");
    *seen = pf_db_step(db, row);
    *fingerprint = *seen ? (uint64_t)sqlite3_column_int64(row, 0) : 0;
    return pf_db_end(db, error);
}

/* From rows of a name and a value. */
static GPtrArray *collect(PfDb *db, sqlite3_stmt *row)
{
    GPtrArray *deltas = pf_deltas_new();
    while (pf_db_step(db, row))
        pf_deltas_add(deltas, pf_db_string(row, 0), NULL, unpack(row, 1));
    return deltas;
}

GPtrArray *pf_journal_rules(PfJournal *journal, GError **error)
{
    PfDb *db = journal->db;
    pf_db_begin(db, PF_DB_READ);
    g_autoptr(GPtrArray) deltas = collect(db, pf_db_query(db, "SELECT name, value FROM rules", ""));
    return pf_db_end(db, error) ? g_steal_pointer(&deltas) : NULL;
}

static void describe_change(PfDb *db, sqlite3_stmt *change, cJSON *item)
{
    int64_t id = sqlite3_column_int64(change, 0);
    pf_json_put_int(item, "id", id);
    pf_json_put_int(item, "timestampMs", sqlite3_column_int64(change, 1));
    pf_json_put(item, "who", pf_db_string(change, 2));
    pf_json_put(item, "via", pf_db_string(change, 3));

    g_autoptr(GPtrArray) deltas = pf_deltas_new();
    sqlite3_stmt *row =
        pf_db_query(db, "SELECT name, before, after FROM deltas WHERE change = ?", "i", id);
    while (pf_db_step(db, row))
        pf_deltas_add(deltas, pf_db_string(row, 0), unpack(row, 1), unpack(row, 2));
    cJSON_AddItemToObject(item, "changes", pf_deltas_to_json(deltas));
}

cJSON *pf_journal_list(PfJournal *journal, int64_t limit, GError **error)
{
    PfDb *db = journal->db;
    g_autoptr(cJSON) list = cJSON_CreateArray();
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *change = pf_db_query(db,
                                       "SELECT id, time, who, via FROM changes"
                                       " WHERE ?1 = 0 OR id > (SELECT max(id) FROM changes) - ?1",
                                       "i", limit);
    while (pf_db_step(db, change))
        describe_change(db, change, pf_json_append(list));
    return pf_db_end(db, error) ? g_steal_pointer(&list) : NULL;
}

static int64_t one_step_back(PfDb *db, int64_t id)
{
    for (;;) {
        sqlite3_stmt *row =
            pf_db_query(db, "SELECT resumes FROM changes WHERE id = ? AND resumes < id", "i", id);
        if (!pf_db_step(db, row))
            return id - 1;
        id = sqlite3_column_int64(row, 0);
    }
}

GPtrArray *pf_journal_rewind(PfJournal *journal, int64_t *to, GError **error)
{
    PfDb *db = journal->db;
    bool named = *to >= 0;
    pf_db_begin(db, PF_DB_READ);
    int64_t oldest = MAX(pf_db_run(db, "SELECT min(id) FROM changes", "") - 1, 0);
    int64_t newest = pf_db_run(db, "SELECT max(id) FROM changes", "");
    *to = named ? *to : one_step_back(db, newest);
    /* Beside min(), SQLite takes the other columns from the row that has the minimum. */
    g_autoptr(GPtrArray) deltas = collect(
        db,
        pf_db_query(db, "SELECT name, before, min(change) FROM deltas WHERE change > ? GROUP BY 1",
                    "i", *to));
    if (!pf_db_end(db, error))
        return NULL;
    if (*to >= oldest && *to <= newest)
        return g_steal_pointer(&deltas);
    if (!named)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "there is nothing to undo");
    return pf_fail_null(error, PF_ERROR_NOT_FOUND,
                        "there is no change %" PRId64 ": --to takes %" PRId64 " to %" PRId64, *to,
                        oldest, newest);
}

PfText *pf_journal_recall(PfJournal *journal, const char *key)
{
    PfDb *db = journal->db;
    PfText *value = NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT value FROM kept WHERE key = ?", "s", key);
    if (pf_db_step(db, row)) {
        const char *bytes = sqlite3_column_blob(row, 0);
        value = pf_text_new(bytes, (size_t)sqlite3_column_bytes(row, 0));
    }
    pf_db_end(db, NULL);
    return value;
}

bool pf_journal_keep(PfJournal *journal, const char *key, const PfText *value)
{
    PfDb *db = journal->db;
    pf_auto(PfText) kept = pf_journal_recall(journal, key); /* which needs no write lock */
    if (pf_text_equal(kept, value))
        return true;
    begin_write(db);
    pf_db_run(db, "REPLACE INTO kept VALUES (NULL, ?, ?)", "sb", key, value->str, value->len);
    return pf_db_end(db, NULL);
}

void pf_journal_prune(PfJournal *journal, int64_t days)
{
    PfDb *db = journal->db;
    begin_write(db);
    int64_t last =
        pf_db_run(db,
                  "SELECT max(id) FROM changes WHERE time < ?"
                  "  AND id <= (SELECT max(id) FROM changes) - ?",
                  "ii", g_get_real_time() / PF_MS - days * 86400000, CHANGES_ALWAYS_KEPT);
    pf_db_run(db, "DELETE FROM changes WHERE id <= ?", "i", last);
    pf_db_run(db, "DELETE FROM deltas WHERE change <= ?", "i", last);
    pf_db_run(db,
              "DELETE FROM kept WHERE key GLOB 'keys *'"
              "  AND id < (SELECT id FROM kept ORDER BY id DESC LIMIT 1 OFFSET ?)",
              "i", ANSWERS_KEPT);
    pf_db_end(db, NULL);
}

void pf_journal_problems(PfJournal *journal, GPtrArray *problems)
{
    g_autoptr(GPtrArray) before = pf_strings_new();
    pf_db_problems(journal->db, before);
    if (before->len) {
        begin_write(journal->db);
        pf_db_run(journal->db, "REPLACE INTO seen SELECT * FROM seen", "");
        pf_db_end(journal->db, NULL);
        pf_db_problems(journal->db, problems);
    }
}
