/* The history's schema, its upkeep and health, and erasing a conversation. */
#include "history/private.h"
#include "state/folder.h"

#include <inttypes.h>

#define AGENTS_REMEMBERED 100000
#define FILES_REMEMBERED 100000
#define BEGUN_LINES_BYTES (32 * PF_MIB)

/*
 * Each text is stored once. That of a turn is its `prefix`, less the last newline, plus its `body`.
 * Source digests are texts too, under hashes that start with "s". The triggers drop a text along
 * with the last thing that needs it.
 */
static const char version_1[] =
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

static const char version_2[] =
    /* The limits, and what tells which records are in use: an agent's last read and last turn. */
    "ALTER TABLE served ADD COLUMN last_read INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE served ADD COLUMN last_turn INTEGER;"
    "UPDATE served SET last_read = strftime('%s') * 1000, last_turn ="
    "  (SELECT max(id) FROM records WHERE agent = served.agent AND session != "
    "'');" PF_LIMITS_SCHEMA("records")

    /* The length of each record's line in a .jsonl file, as line.c works it out for new ones. */
    "ALTER TABLE records ADD COLUMN line_bytes INTEGER NOT NULL DEFAULT 0;"
    "CREATE TEMP TABLE escaped (id INTEGER PRIMARY KEY, bytes INTEGER);"
    "INSERT INTO escaped"
    "  SELECT id, length(CAST(json_quote(CAST(body AS TEXT)) AS BLOB)) - 2 FROM texts;"
    "WITH RECURSIVE whole (id, bytes) AS ("
    "  SELECT id, bytes FROM texts JOIN escaped USING (id) WHERE prefix IS NULL UNION ALL"
    "  SELECT texts.id, whole.bytes - length('\\n') + escaped.bytes FROM whole"
    "    JOIN texts ON prefix = whole.id JOIN escaped ON escaped.id = texts.id)"
    "  REPLACE INTO escaped SELECT * FROM whole;"
    "UPDATE records SET line_bytes = escaped.bytes + digest.size + length(CAST(json_object("
    "    'timestampMs', time, 'agent', agent, 'session', nullif(session, ''),"
    "    'promptHash', texts.hash, 'bytes', texts.size, 'sourceDigest', 0, 'compiledText', '')"
    "  AS BLOB)) FROM texts, escaped, texts AS digest"
    "  WHERE texts.id = text AND escaped.id = text AND digest.id = sources;"
    "DROP TABLE escaped;"

    /* A record is charged to a `member` of the group, or to 0 for the owner, as older ones are. */
    "ALTER TABLE records ADD COLUMN member INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE records ADD COLUMN charge INTEGER NOT NULL DEFAULT 512;"
    "UPDATE records SET charge = charge + (SELECT length(body) FROM texts WHERE id = text)"
    "  WHERE id IN (SELECT min(id) FROM records GROUP BY text);"
    "CREATE INDEX records_by_member ON records (member);"
    "CREATE TABLE charges (member INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
    "INSERT INTO charges SELECT member, sum(charge) FROM records GROUP BY member;"
    "CREATE TRIGGER record_refunded AFTER DELETE ON records BEGIN"
    "  UPDATE charges SET bytes = bytes - old.charge WHERE member = old.member;"
    "END;"
    "ALTER TABLE records ADD COLUMN details TEXT;"

    /* The versions of files. One is `rescued` if a command replaced it, so it is the only copy. */
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, body BLOB NOT NULL);"
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, path TEXT NOT NULL,"
    "  real TEXT NOT NULL, content INTEGER NOT NULL, rescued INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX versions_by_path ON versions (path);"
    "CREATE INDEX versions_by_real ON versions (real);"
    "CREATE INDEX versions_by_content ON versions (content);"
    "CREATE TRIGGER version_gone AFTER DELETE ON versions BEGIN"
    "  DELETE FROM contents WHERE id = old.content"
    "    AND NOT EXISTS (SELECT 1 FROM versions WHERE content = old.content);"
    "END;";

static const PfSchema schema = {
    .steps = (const char *const[]){version_1, version_2, NULL},
};

static void history_clear(void *data)
{
    PfHistory *history = data;
    pf_unref(history->db);
    pf_conversations_close(history);
    g_free(history->conversations_path);
    pf_unref(history->spool);
    pf_unref(history->old_spool);
    pf_unref(history->version_spool);
    pf_unref(history->recorded);
    pf_unref(history->noted);
    pf_unref(history->begun_lines);
    g_hash_table_unref(history->bases);
    g_free(history->trouble);
    g_free(history->folder);
    g_free(history->forgotten);
}

PfHistory *pf_history_new(const char *folder)
{
    PfHistory *history = pf_new(PfHistory, history_clear);
    history->db = pf_db_new(folder, "history.db", &schema);
    history->spool = pf_spool_new(history->db, folder, "history-2.spool", PF_RECORD_FIELDS);
    history->old_spool = pf_spool_new(history->db, folder, "history-1.spool", PF_RECORD_FIELDS - 1);
    history->version_spool =
        pf_spool_new(history->db, folder, "versions-1.spool", PF_VERSION_FIELDS);
    history->noted = pf_lru_new(FILES_REMEMBERED);
    history->folder = g_strdup(folder);
    history->forgotten = g_build_filename(folder, PF_FORGOTTEN_FILE, NULL);
    history->recorded = pf_lru_new(AGENTS_REMEMBERED);
    history->begun_lines = pf_lru_new(BEGUN_LINES_BYTES);
    history->bases = pf_table_new(NULL);
    history->unchecked = INT64_MAX / 2;
    pf_conversations_open(history);
    return history;
}

void pf_history_tidy(PfHistory *history)
{
    pf_history_settle(history, NULL);
    pf_retention_tidy(history);
    pf_conversations_tidy(history);
}

void pf_history_problems(PfHistory *history, GPtrArray *problems)
{
    pf_history_settle(history, NULL);
    pf_db_problems(history->db, problems);
    pf_db_problems(history->conversations, problems);
    int64_t needed = history->needed_mib;
    if (needed)
        pf_strings_add(problems,
                       "the history is over keepMiB: it keeps nothing but what agents are being "
                       "served now, and that alone does not fit; raise keepMiB to %" PRId64
                       " or more",
                       needed);
    PF_LOCK(&history->lock);
    if (history->trouble)
        pf_strings_add(problems, PF_UNWRITABLE "%s", history->trouble);
}

bool pf_history_forget(PfHistory *history, const char *agent, const char *session, int64_t *count,
                       GError **error)
{
    PfDb *db = history->db;
    if (!pf_forgotten_add(history, agent, session, error) || !pf_history_settle(history, error))
        return false;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "DELETE FROM records WHERE agent = ? AND session = ?", "ss", agent, session);
    *count = pf_db_changed(db);
    /* Even with no record left, since evicted turns can linger in free pages. */
    if (!pf_db_end(db, error) || !pf_db_scrub(db, error) ||
        !pf_conversations_forget(history, agent, session, error))
        return false;
    g_autoptr(GPtrArray) corrupt = pf_db_set_aside(db);
    return !corrupt->len || pf_fail(error, PF_ERROR_FAILED,
                                    "the records are erased, but the corrupt history in %s* may "
                                    "still hold the text; delete it",
                                    (char *)corrupt->pdata[0]);
}
