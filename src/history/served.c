#include "history/served.h"

#include "history/private.h"

GHashTable *pf_history_served_hashes(PfHistory *history)
{
    PfDb *db = history->db;
    GHashTable *hashes = pf_table_new(g_free);
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT agent, hash FROM served WHERE hash != ''", "");
    while (pf_db_step(db, row))
        g_hash_table_insert(hashes, g_strdup(pf_db_string(row, 0)), g_strdup(pf_db_string(row, 1)));
    pf_db_end(db, NULL);
    return hashes;
}

static bool is_same_reader(const cJSON *a, const cJSON *b)
{
    return pf_json_int(a, "uid") == pf_json_int(b, "uid") &&
           g_strcmp0(pf_json_string(a, "program"), pf_json_string(b, "program")) == 0 &&
           g_strcmp0(pf_json_string(a, "via"), pf_json_string(b, "via")) == 0;
}

static void add_reader(cJSON *list, const char *details, const char *hash)
{
    g_autoptr(cJSON) reader =
        cJSON_GetArraySize(list) <= PF_MAX_READERS ? cJSON_Parse(details) : NULL;
    if (!pf_json_string(reader, "via") || pf_json_flag(reader, "partial"))
        return;
    for (const cJSON *later = list->child; later; later = later->next)
        if (is_same_reader(later, reader))
            return;
    cJSON_DeleteItemFromObjectCaseSensitive(reader, "trials");
    pf_json_put(reader, "promptHash", hash);
    cJSON_AddItemToArray(list, g_steal_pointer(&reader));
}

GHashTable *pf_history_readers(PfHistory *history)
{
    PfDb *db = history->db;
    GHashTable *readers = pf_table_new((GDestroyNotify)cJSON_Delete);
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row =
        pf_db_query(db,
                    "SELECT agent, details, coalesce(base.hash, texts.hash) FROM records"
                    " JOIN texts ON texts.id = text"
                    " LEFT JOIN texts AS base ON base.id = texts.prefix AND session != ''"
                    " WHERE records.id IN (SELECT last_turn FROM served UNION ALL"
                    "  SELECT id FROM records WHERE session = '') ORDER BY records.id DESC",
                    "");
    while (pf_db_step(db, row)) {
        const char *agent = pf_db_string(row, 0);
        cJSON *list = g_hash_table_lookup(readers, agent);
        if (!list)
            g_hash_table_insert(readers, g_strdup(agent), list = cJSON_CreateArray());
        add_reader(list, pf_db_string(row, 1), pf_db_string(row, 2));
    }
    pf_db_end(db, NULL);
    return readers;
}
