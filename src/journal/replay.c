/* Reading the journal: the rules as last seen, the changes, and the way back. */
#include "journal/private.h"

#include <inttypes.h>

static char **unpack(sqlite3_stmt *row, int column)
{
    const char *value = pf_db_string(row, column);
    return value ? g_strsplit(value, "\n", -1) : NULL;
}

static bool read_fingerprint(PfDb *db, uint64_t *fingerprint)
{
    sqlite3_stmt *row = pf_db_query(db, "SELECT fingerprint FROM seen", "");
    bool seen = pf_db_step(db, row);
    *fingerprint = seen ? (uint64_t)sqlite3_column_int64(row, 0) : 0;
    return seen;
}

bool pf_journal_fingerprint(PfJournal *journal, uint64_t *fingerprint, bool *seen, GError **error)
{
    if (!pf_journal_migrate(journal, error))
        return false;
    pf_db_begin(journal->db, PF_DB_READ);
    *seen = read_fingerprint(journal->db, fingerprint);
    return pf_db_end(journal->db, error);
}

/* From rows of a name and a value. */
static GPtrArray *collect(PfDb *db, sqlite3_stmt *row)
{
    GPtrArray *deltas = pf_deltas_new();
    while (pf_db_step(db, row))
        pf_deltas_add(deltas, pf_db_string(row, 0), NULL, unpack(row, 1));
    return deltas;
}

GPtrArray *pf_journal_rules(PfJournal *journal, bool *seen, GError **error)
{
    PfDb *db = journal->db;
    pf_journal_migrate(journal, NULL); /* in an emergency, older rules are better than none */
    pf_db_begin(db, PF_DB_READ);
    *seen = read_fingerprint(db, &(uint64_t){0});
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
    if (!pf_journal_migrate(journal, error))
        return NULL;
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
    if (!pf_journal_migrate(journal, error))
        return NULL;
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
