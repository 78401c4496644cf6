/* Reading the history. */
#include "history/line.h"
#include "history/private.h"

#define IN_SESSION \
    " session BETWEEN coalesce(?2, '') AND coalesce(?2, x'') AND ?3 IN (uid, " PF_ANY_USER_SQL ")"
#define PARTIAL PF_IS_PARTIAL("details")
#define TURN_IN_SERIES PF_SAME_SERIES("turn.details", "records.details")
#define SELECTED " WHERE agent = ?1 AND" IN_SESSION

PfServed pf_history_served(PfHistory *history, const char *agent)
{
    PfDb *db = history->db;
    PfServed served = {0};
    pf_db_begin(db, PF_DB_READ);
    /* Left to the first tidying, this would have every prompt before that recorded again. */
    if (!history->data_version)
        pf_retention_notice_others(history);
    sqlite3_stmt *row =
        pf_db_query(db, "SELECT hash, time, changed FROM served WHERE agent = ?", "s", agent);
    if (pf_db_step(db, row)) {
        g_strlcpy(served.hash.hex, pf_db_string(row, 0), sizeof served.hash.hex);
        served.since_ms = sqlite3_column_int64(row, 1);
        served.changed = sqlite3_column_int64(row, 2);
    }
    pf_db_end(db, NULL);
    return served;
}

PfText *pf_history_load_text(PfDb *db, int64_t id)
{
    GString *text = g_string_new(NULL);
    /* A prefix is always older than its turn, so the ids fall and this ends. */
    for (int64_t newer = INT64_MAX; id && id < newer;) {
        sqlite3_stmt *row = pf_db_query(db, "SELECT prefix, body FROM texts WHERE id = ?", "i", id);
        if (!pf_db_step(db, row))
            break;
        const char *body = sqlite3_column_blob(row, 1);
        int size = sqlite3_column_bytes(row, 1);
        g_string_prepend_len(text, body, MAX(size - (newer != INT64_MAX), 0));
        newer = id;
        id = sqlite3_column_int64(row, 0);
    }
    return pf_text_take(text);
}

PfRecord pf_record_from_row(sqlite3_stmt *row)
{
    return (PfRecord){
        .time_ms = sqlite3_column_int64(row, 0),
        .agent = pf_db_string(row, 1),
        .session = pf_db_string(row, 2),
        .hash = pf_db_string(row, 3),
        .sources = pf_db_string(row, 4),
        .details = pf_db_string(row, 7),
    };
}

/*
 * Whether a record is from time ?4 on, or was still being served then: it has the agent's last base
 * prompt before that, and no record in between had another base.
 */
#define SINCE                                                                                 \
    "(time >= ?4 OR (session = '' AND (agent, text) IN (SELECT agent, text FROM records"      \
    "    WHERE id IN (SELECT max(id) FROM records WHERE session = '' AND time < ?4 GROUP BY " \
    "agent, " PARTIAL "))"                                                                    \
    "  AND NOT EXISTS (SELECT 1 FROM records AS turn JOIN texts AS its ON its.id = turn.text" \
    "    WHERE turn.agent = records.agent AND turn.id > records.id AND turn.time < ?4"        \
    "    AND " TURN_IN_SERIES "    AND records.text NOT IN (its.id, coalesce(its.prefix, 0)))))"

/* ?5 is a JSON list of the texts that were found, or NULL for any. */
#define SEARCH(selected)                                                         \
    "SELECT " PF_RECORD_COLUMNS PF_RECORD_TABLES selected                        \
    " AND (?5 IS NULL OR +text IN (SELECT value FROM json_each(?5))) AND " SINCE \
    " ORDER BY records.id DESC"

cJSON *pf_history_search(PfHistory *history, PfSearch search, GPtrArray *agents, GError **error)
{
    PfDb *db = history->db;
    PfSelection selection = search.selection;
    g_autoptr(cJSON) records = cJSON_CreateArray();
    g_autoptr(GHashTable) seen = pf_table_new(NULL);
    pf_auto(PfNeedle) needle = search.text ? pf_needle_new(search.text, PF_NEEDLE_EXACT) : NULL;
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    g_autofree char *found = needle ? pf_search_texts(db, needle) : NULL;
    sqlite3_stmt *row = pf_db_query(
        db, selection.agent ? SEARCH(SELECTED) : SEARCH(" WHERE" IN_SESSION), "ssiis",
        selection.agent, selection.session, (int64_t)selection.uid, search.since_ms, found);
    for (int64_t room = search.limit ? search.limit : INT64_MAX;
         (room > 0 || agents) && pf_db_step(db, row); room--) {
        PfRecord record = pf_record_from_row(row);
        size_t bytes = (size_t)sqlite3_column_int64(row, PF_TEXT_SIZE);
        if (room > 0)
            cJSON_InsertItemInArray(records, 0, pf_record_summary(&record, bytes));
        if (agents && g_hash_table_add(seen, g_strdup(record.agent)))
            g_ptr_array_add(agents, g_strdup(record.agent));
    }
    return pf_db_end(db, error) ? g_steal_pointer(&records) : NULL;
}

cJSON *pf_history_list(PfHistory *history, PfSelection selection, int64_t limit, GError **error)
{
    return pf_history_search(history, (PfSearch){selection, .limit = limit}, NULL, error);
}

GPtrArray *pf_history_sessions(PfHistory *history, PfSelection selection, GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row =
        pf_db_query(db, "SELECT DISTINCT session FROM records" SELECTED " AND session != ''", "ssi",
                    selection.agent, NULL, (int64_t)selection.uid);
    return pf_db_end_with_strings(db, row, error);
}

GPtrArray *pf_history_trial_readers(PfHistory *history, const char *trial, GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    return pf_db_end_with_strings(
        db,
        pf_db_query(db,
                    "SELECT agent FROM records"
                    " WHERE id IN (SELECT max(id) FROM records WHERE NOT " PARTIAL
                    " GROUP BY agent)"
                    " AND json_valid(details)"
                    " AND ? IN (SELECT value FROM json_each(details, '$.trials')) ORDER BY agent",
                    "s", trial),
        error);
}

PfDigest pf_history_other_prompt(PfHistory *history, const char *agent, const char *hash)
{
    PfDb *db = history->db;
    PfDigest other = {0};
    pf_history_settle(history, NULL);
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row =
        pf_db_query(db,
                    "SELECT hash FROM records JOIN texts ON texts.id = text"
                    " WHERE agent = ? AND session = '' AND hash != ? AND NOT " PARTIAL
                    " ORDER BY records.id DESC LIMIT 1",
                    "ss", agent, hash);
    if (pf_db_step(db, row))
        g_strlcpy(other.hex, pf_db_string(row, 0), sizeof other.hex);
    pf_db_end(db, NULL);
    return other;
}

PfText *pf_history_text(PfHistory *history, const char *prefix, GError **error)
{
    PfDb *db = history->db;
    g_autofree char *start = g_ascii_strdown(prefix, -1);
    if (!*start || strlen(start) > 64 || start[strspn(start, "0123456789abcdef")])
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "\"%.70s\" is no hash: give its first hexadecimal digits", prefix);

    g_autoptr(GPtrArray) hashes = pf_strings_new();
    int64_t id = 0;
    g_autoptr(GError) unsettled = NULL;
    pf_history_settle(history, &unsettled);
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(
        db, "SELECT id, hash FROM texts WHERE hash BETWEEN ?1 AND ?1 || 'g' LIMIT 3", "s", start);
    while (pf_db_step(db, row)) {
        id = sqlite3_column_int64(row, 0);
        g_ptr_array_add(hashes, g_strdup(pf_db_string(row, 1)));
    }
    pf_auto(PfText) text = pf_history_load_text(db, id);
    if (!pf_db_end(db, error))
        return NULL;

    char **found = (char **)hashes->pdata;
    if (!hashes->len && unsettled)
        return pf_fail_null(error, unsettled->code, "%s", unsettled->message);
    if (!hashes->len)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND,
                            "unknown hash: no prompt on record starts with %s", start);
    if (hashes->len > 1)
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "the hash %s is ambiguous: it fits %.12s, %.12s%s; give more digits",
                            start, found[0], found[1], found[2] ? " and others" : "");
    if (!g_str_equal(pf_digest(text->str, text->len).hex, found[0]))
        return pf_fail_null(error, PF_ERROR_FAILED, "the stored text of %.12s is damaged",
                            found[0]);
    return g_steal_pointer(&text);
}

/* Not through PfDb, which would migrate the file. Every version has these columns. */
GPtrArray *pf_history_peek_sources(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "history.db", NULL);
    GPtrArray *sources = pf_strings_new();
    sqlite3 *db = NULL;
    sqlite3_stmt *row = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        sqlite3_prepare_v2(
            db,
            "SELECT DISTINCT json_extract(value, '$.path') AS file"
            " FROM texts, json_each(CAST(body AS TEXT)) WHERE file NOT NULL"
            " AND texts.id IN (SELECT sources FROM records ORDER BY id DESC LIMIT 20)",
            -1, &row, NULL);
    while (row && sqlite3_step(row) == SQLITE_ROW)
        g_ptr_array_add(sources, g_strdup(pf_db_string(row, 0)));
    sqlite3_finalize(row);
    sqlite3_close(db);
    return sources;
}
