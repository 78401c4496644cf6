#include "history/store.h"

#define DAY_MS INT64_C(86400000)
#define LONGEST_LOG ((int64_t)(4 * PF_MIB))
#define ROW_BYTES 512 /* about what a record takes, with its index entries */
#define SHARED_MEMORY_BYTES 32768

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
    pf_unref(((PfHistory *)data)->db);
}

PfHistory *pf_history_new(const char *folder)
{
    PfHistory *history = pf_new(PfHistory, history_clear);
    history->db = pf_db_new(folder, "history.db", schema);
    history->unchecked = INT64_MAX / 2;
    return history;
}

void pf_history_set_limits(PfHistory *history, int64_t days, int64_t mib)
{
    history->keep_ms = days * DAY_MS;
    history->keep_bytes = mib * (int64_t)PF_MIB;
}

static int64_t log_bytes(const PfHistory *history)
{
    return MIN(history->keep_bytes / 8, LONGEST_LOG);
}

/* What the main file may hold: the rest is for the log, and for what comes between two checks. */
static int64_t room(const PfHistory *history)
{
    return history->keep_bytes - 2 * log_bytes(history) - history->keep_bytes / 16 -
           SHARED_MEMORY_BYTES;
}

static int64_t file_bytes(PfDb *db)
{
    return pf_db_run(db, "PRAGMA page_count", "") * pf_db_run(db, "PRAGMA page_size", "");
}

static int64_t used_bytes(PfDb *db)
{
    return file_bytes(db) -
           pf_db_run(db, "PRAGMA freelist_count", "") * pf_db_run(db, "PRAGMA page_size", "");
}

/* A prompt's record stands for the whole time it was in use, so it ages from its successor on. */
static void expire(PfHistory *history)
{
    PfDb *db = history->db;
    int64_t young =
        pf_db_run(db,
                  "SELECT coalesce((SELECT id FROM records WHERE time >= ? ORDER BY id),"
                  "  (SELECT max(id) + 1 FROM records))",
                  "i", g_get_real_time() / PF_MS - history->keep_ms);
    pf_db_run(db,
              "DELETE FROM records WHERE id < ?1 AND (session != '' OR EXISTS (SELECT 1"
              "  FROM records AS next WHERE next.agent = records.agent AND next.session = ''"
              "  AND next.id > records.id AND next.id < ?1))",
              "i", young);
}

static bool evict(PfDb *db, int64_t turns, int64_t count)
{
    pf_db_run(db,
              "DELETE FROM records WHERE id IN (SELECT id FROM records WHERE (session != '') = ?"
              "  AND id < (SELECT max(id) FROM records) ORDER BY id LIMIT ?)",
              "ii", turns, count);
    return pf_db_changed(db) > 0;
}

static void apply_limits(PfHistory *history)
{
    PfDb *db = history->db;
    history->unchecked = 0;
    expire(history);
    bool turns_left = true;
    for (int64_t count = 1; used_bytes(db) > room(history); count += count / 2 + 1) {
        turns_left = turns_left && evict(db, true, count);
        if (!turns_left && !evict(db, false, count))
            break;
        history->losses += !turns_left;
    }
}

static int64_t find_text(PfDb *db, const char *hash)
{
    return pf_db_run(db, "SELECT id FROM texts WHERE hash = ?", "s", hash);
}

static int64_t insert_text(PfHistory *history, const char *hash, const PfText *text, int64_t prefix,
                           size_t shared)
{
    pf_db_run(history->db,
              "INSERT INTO texts (hash, prefix, size, body) VALUES (?, nullif(?, 0), ?, ?)", "siib",
              hash, prefix, (int64_t)text->len, text->str + shared, text->len - shared);
    history->unchecked += (int64_t)(text->len - shared) + ROW_BYTES;
    return pf_db_inserted(history->db);
}

static int64_t store_whole(PfHistory *history, const char *hash, const PfText *text)
{
    int64_t id = find_text(history->db, hash);
    return id ? id : insert_text(history, hash, text, 0, 0);
}

static int64_t store_prompt(PfHistory *history, const PfRecord *record)
{
    if (record->text == record->base || !record->base->len)
        return store_whole(history, record->hash, record->text);
    int64_t id = find_text(history->db, record->hash);
    return id ? id
              : insert_text(history, record->hash, record->text,
                            store_whole(history, record->base_hash, record->base),
                            record->base->len - 1);
}

static bool is_latest(PfDb *db, const PfRecord *record)
{
    return pf_db_run(db,
                     "SELECT hash = ? FROM texts WHERE id = (SELECT text FROM records"
                     "  WHERE agent = ? AND session = '' ORDER BY id DESC)",
                     "ss", record->hash, record->agent);
}

bool pf_history_add(PfHistory *history, const PfRecord *record, GError **error)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_limit_log(db, log_bytes(history));
    pf_db_run(db,
              "INSERT INTO served VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
              "  SET hash = ?2, time = ?3, changed = ?4 WHERE hash != ?2 OR changed != ?4",
              "ssii", record->agent, record->base_hash, record->time_ms, record->base_changed);

    if (record->session || !is_latest(db, record)) {
        PfDigest key = pf_digest(record->sources->str, record->sources->len);
        key.hex[0] = 's';
        int64_t text = store_prompt(history, record);
        int64_t sources = store_whole(history, key.hex, record->sources);
        pf_db_run(db, "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?)", "issiii",
                  record->time_ms, record->agent, record->session ? record->session : PF_NO_SESSION,
                  (int64_t)record->uid, text, sources);
        history->unchecked += ROW_BYTES;
        if (history->unchecked > MIN(history->keep_bytes / 64, LONGEST_LOG / 16))
            apply_limits(history);
    }
    return pf_db_end(db, error);
}

uint64_t pf_history_era(PfHistory *history)
{
    return 1 + history->losses + pf_db_opening(history->db);
}

/* Rewrites the file and empties the log, so that nothing deleted lingers in either. */
static bool compact(PfDb *db, GError **error)
{
    pf_db_begin(db, PF_DB_BARE);
    pf_db_run(db, "VACUUM", "");
    bool blocked = true;
    for (int attempt = 0; blocked && attempt < 20; attempt++)
        blocked = pf_db_run(db, "PRAGMA wal_checkpoint(TRUNCATE)", "");
    return pf_db_end(db, error) &&
           (!blocked || pf_fail(error, PF_ERROR_BUSY,
                                "another program holds the history open, so its log still has "
                                "the text; close that program and try again"));
}

void pf_history_tidy(PfHistory *history)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_READ);
    int64_t version = pf_db_run(db, "PRAGMA data_version", "");
    history->losses += version != history->data_version;
    history->data_version = version;
    bool oversized = file_bytes(db) > history->keep_bytes;
    bool aged =
        pf_db_run(db, "SELECT time < ? FROM records WHERE session != '' ORDER BY id LIMIT 1", "i",
                  g_get_real_time() / PF_MS - history->keep_ms);
    if (!pf_db_end(db, NULL) || !history->keep_bytes || !(oversized || aged))
        return;

    pf_db_begin(db, PF_DB_WRITE);
    apply_limits(history);
    bool shrinks = oversized && used_bytes(db) <= room(history);
    if (pf_db_end(db, NULL) && shrinks)
        compact(db, NULL);
}

void pf_history_problems(PfHistory *history, GPtrArray *problems)
{
    pf_db_problems(history->db, problems);
}

bool pf_history_forget(PfHistory *history, const char *agent, const char *session, int64_t *count,
                       GError **error)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "DELETE FROM records WHERE agent = ? AND session = ?", "ss", agent, session);
    *count = pf_db_changed(db);
    /* Even with no record left, since evicted turns can linger in free pages. */
    if (!pf_db_end(db, error) || !compact(db, error))
        return false;
    g_autoptr(GPtrArray) corrupt = pf_db_set_aside(db);
    return !corrupt->len || pf_fail(error, PF_ERROR_FAILED,
                                    "the records are erased, but the corrupt history in %s* may "
                                    "still hold the text; delete it",
                                    (char *)corrupt->pdata[0]);
}
