/* The journal's last good answers. */
#include "history/store.h"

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
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "REPLACE INTO kept VALUES (NULL, ?, ?)", "sb", key, value->str, value->len);
    bool written = pf_db_end(db, NULL);
    if (kept)
        journal->stale_log = true;
    return written;
}

bool pf_journal_drop(PfJournal *journal, const char *key)
{
    PfDb *db = journal->db;
    pf_db_begin(db, PF_DB_READ); /* which needs no write lock */
    bool kept = pf_db_run(db, "SELECT 1 FROM kept WHERE key = ?", "s", key);
    if (pf_db_end(db, NULL) && !kept)
        return true;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "DELETE FROM kept WHERE key = ?", "s", key);
    bool dropped = pf_db_end(db, NULL);
    if (dropped)
        journal->stale_file = true;
    return dropped;
}

/*
 * SQLite zeroes what is deleted, but the log still has the pages as they were. It can also leave
 * a copy of a short row behind when it moves one, so a drop, which is rare, rewrites the file.
 */
void pf_journal_scrub(PfJournal *journal)
{
    bool rewrite = atomic_exchange(&journal->stale_file, false);
    if (rewrite && !pf_db_vacuum(journal->db, NULL))
        journal->stale_file = true;
    bool stale = atomic_exchange(&journal->stale_log, false) || rewrite;
    if (stale && !pf_db_empty_log(journal->db, 1, NULL))
        journal->stale_log = true;
}

GPtrArray *pf_journal_kept_keys(PfJournal *journal, const char *prefix)
{
    PfDb *db = journal->db;
    GPtrArray *keys = pf_strings_new();
    pf_db_begin(db, PF_DB_READ);
    /* UTF-8 has no byte as high as FF. */
    sqlite3_stmt *row = pf_db_query(
        db, "SELECT key FROM kept WHERE key BETWEEN ?1 AND ?1 || x'ff' ORDER BY key", "s", prefix);
    while (pf_db_step(db, row))
        g_ptr_array_add(keys, g_strdup(pf_db_string(row, 0)));
    if (!pf_db_end(db, NULL))
        g_ptr_array_set_size(keys, 0);
    return keys;
}
