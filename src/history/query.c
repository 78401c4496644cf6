/* Reading the history. */
#include "history/private.h"

#define SELECTED                                                                              \
    " FROM records JOIN texts ON texts.id = text JOIN texts AS digest ON digest.id = sources" \
    " WHERE agent = ?1 AND session BETWEEN coalesce(?2, '') AND coalesce(?2, x'')"            \
    " AND (uid = ?3 OR ?3 = 4294967295)"

PfServed pf_history_served(PfHistory *history, const char *agent)
{
    PfDb *db = history->db;
    PfServed served = {0};
    pf_db_begin(db, PF_DB_READ);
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

static PfText *load_text(PfDb *db, int64_t id)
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

static sqlite3_stmt *select_records(PfDb *db, PfSelection selection, int64_t limit)
{
    return pf_db_query(db,
                       "SELECT * FROM (SELECT time, session, texts.hash, texts.size, digest.body,"
                       "  text, records.id AS id" SELECTED " ORDER BY records.id DESC LIMIT ?4)"
                       " ORDER BY id",
                       "ssii", selection.agent, selection.session, (int64_t)selection.uid,
                       limit ? limit : -1);
}

static void describe(cJSON *record, const char *agent, sqlite3_stmt *row)
{
    const char *session = pf_db_string(row, 1);
    pf_json_put_int(record, "timestampMs", sqlite3_column_int64(row, 0));
    pf_json_put(record, "agent", agent);
    pf_json_put(record, "session", session && *session ? session : NULL);
    pf_json_put(record, "promptHash", pf_db_string(row, 2));
    pf_json_put_int(record, "bytes", sqlite3_column_int64(row, 3));
    cJSON_AddItemToObject(record, "sourceDigest", cJSON_Parse(pf_db_string(row, 4)));
}

cJSON *pf_history_list(PfHistory *history, PfSelection selection, int64_t limit, GError **error)
{
    PfDb *db = history->db;
    g_autoptr(cJSON) records = cJSON_CreateArray();
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    for (sqlite3_stmt *row = select_records(db, selection, limit); pf_db_step(db, row);)
        describe(pf_json_append(records), selection.agent, row);
    return pf_db_end(db, error) ? g_steal_pointer(&records) : NULL;
}

PfText *pf_history_export(PfHistory *history, PfSelection selection, GError **error)
{
    PfDb *db = history->db;
    g_autoptr(GString) lines = g_string_new(NULL);
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    bool fits =
        pf_db_run(db, "SELECT sum(texts.size + digest.size)" SELECTED, "ssi", selection.agent,
                  selection.session, (int64_t)selection.uid) <= (int64_t)PF_MAX_DATA;
    for (sqlite3_stmt *row = select_records(db, selection, 0); fits && pf_db_step(db, row);) {
        pf_auto(PfText) text = load_text(db, sqlite3_column_int64(row, 5));
        g_autoptr(cJSON) record = cJSON_CreateObject();
        describe(record, selection.agent, row);
        pf_json_put_text(record, "compiledText", text);
        pf_auto(PfText) line = pf_json_print(record, false);
        g_string_append_len(lines, line->str, (gssize)line->len);
    }
    if (!pf_db_end(db, error))
        return NULL;
    if (!fits)
        return pf_fail_null(error, PF_ERROR_TOO_BIG,
                            "these records are over the limit of %zu MiB for one file; use "
                            "prismfacet log and show",
                            PF_MAX_DATA / PF_MIB);
    return pf_text_take(g_steal_pointer(&lines));
}

GPtrArray *pf_history_sessions(PfHistory *history, PfSelection selection, GError **error)
{
    PfDb *db = history->db;
    g_autoptr(GPtrArray) sessions = pf_strings_new();
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT DISTINCT session" SELECTED " AND session != ''",
                                    "ssi", selection.agent, NULL, (int64_t)selection.uid);
    while (pf_db_step(db, row))
        g_ptr_array_add(sessions, g_strdup(pf_db_string(row, 0)));
    return pf_db_end(db, error) ? g_steal_pointer(&sessions) : NULL;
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
    pf_auto(PfText) text = load_text(db, id);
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
