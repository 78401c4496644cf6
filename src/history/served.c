#include "history/served.h"

#include "history/private.h"

GHashTable *pf_history_served_hashes(PfHistory *history)
{
    PfDb *db = history->db;
    GHashTable *hashes = pf_table_new(g_free);
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT agent, hash FROM served", "");
    while (pf_db_step(db, row))
        g_hash_table_insert(hashes, g_strdup(pf_db_string(row, 0)), g_strdup(pf_db_string(row, 1)));
    pf_db_end(db, NULL);
    return hashes;
}
