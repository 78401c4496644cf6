/* The history's schema, and its health. */
#include "history/store.h"

/*
 * Each text is stored once. That of a turn is its `prefix`, less the last newline, plus its `body`.
 * Source digests are texts too, under hashes that start with "s". The triggers drop a text along
 * with the last thing that needs it.
 */
static const char schema[] =
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, prefix INTEGER,"
    "  size INTEGER NOT NULL, body BLOB NOT NULL);"
    "CREATE INDEX texts_by_prefix ON texts (prefix) WHERE prefix IS NOT NULL;"
    "CREATE TABLE records (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, agent TEXT NOT NULL,"
    "  session TEXT NOT NULL, uid INTEGER NOT NULL, text INTEGER NOT NULL,"
    "  sources INTEGER NOT NULL);"
    "CREATE INDEX records_by_agent ON records (agent, session);"
    "CREATE INDEX records_by_text ON records (text);"
    "CREATE INDEX records_by_sources ON records (sources);"
    "CREATE TABLE served (agent TEXT PRIMARY KEY, hash TEXT NOT NULL, time INTEGER NOT NULL,"
    "  changed INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TRIGGER record_gone AFTER DELETE ON records BEGIN"
    "  DELETE FROM texts WHERE id IN (old.text, old.sources)"
    "    AND NOT EXISTS (SELECT 1 FROM records WHERE text = texts.id)"
    "    AND NOT EXISTS (SELECT 1 FROM records WHERE sources = texts.id)"
    "    AND NOT EXISTS (SELECT 1 FROM texts AS turn WHERE turn.prefix = texts.id);"
    "  DELETE FROM served WHERE agent = old.agent"
    "    AND NOT EXISTS (SELECT 1 FROM records WHERE agent = old.agent);"
    "END;"
    "CREATE TRIGGER text_gone AFTER DELETE ON texts WHEN old.prefix IS NOT NULL BEGIN"
    "  DELETE FROM texts WHERE id = old.prefix"
    "    AND NOT EXISTS (SELECT 1 FROM records WHERE text = old.prefix)"
    "    AND NOT EXISTS (SELECT 1 FROM texts WHERE prefix = old.prefix);"
    "END;";

static void history_clear(void *data)
{
    PfHistory *history = data;
    pf_unref(history->db);
    pf_unref(history->spool);
    g_hash_table_unref(history->bases);
    g_free(history->trouble);
}

PfHistory *pf_history_new(const char *folder)
{
    PfHistory *history = pf_new(PfHistory, history_clear);
    history->db = pf_db_new(folder, "history.db", schema);
    history->spool = pf_spool_new(folder, "history-1.spool", PF_RECORD_FIELDS);
    history->bases = pf_table_new(NULL);
    history->unchecked = INT64_MAX / 2;
    return history;
}

uint64_t pf_history_era(PfHistory *history)
{
    return 1 + history->losses + pf_db_opening(history->db);
}

void pf_history_problems(PfHistory *history, GPtrArray *problems)
{
    pf_history_settle(history, NULL);
    pf_db_problems(history->db, problems);
    PF_LOCK(&history->lock);
    if (history->trouble)
        pf_strings_add(problems, PF_UNWRITABLE "%s", history->trouble);
}
