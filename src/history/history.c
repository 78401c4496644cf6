#include "history/store.h"

#define DAY_MS INT64_C(86400000)
#define LONGEST_LOG ((int64_t)(4 * PF_MIB))
#define LONGEST_BATCH ((int64_t)(8 * PF_MIB))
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
    "CREATE TABLE spooled (id INTEGER PRIMARY KEY CHECK (id = 1), last TEXT NOT NULL);"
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
    g_free(history->trouble);
}

PfHistory *pf_history_new(const char *folder)
{
    PfHistory *history = pf_new(PfHistory, history_clear);
    history->db = pf_db_new(folder, "history.db", schema);
    history->spool = pf_spool_new(folder);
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
    return MIN(history->keep_bytes / 16, LONGEST_LOG);
}

static int64_t batch_bytes(const PfHistory *history)
{
    return MIN(history->keep_bytes / 16, LONGEST_BATCH);
}

/* What the main file may hold. A batch takes room in the spool, in the log and in the file. */
static int64_t room(const PfHistory *history)
{
    return history->keep_bytes - 2 * log_bytes(history) - 4 * batch_bytes(history) -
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

/* Stores `text` from `shared` on, unless its hash is there already. */
static int64_t store_text(PfHistory *history, const char *hash, const char *text, int64_t prefix,
                          size_t shared)
{
    int64_t id = find_text(history->db, hash);
    size_t len = strlen(text);
    if (id)
        return id;
    pf_db_run(history->db,
              "INSERT INTO texts (hash, prefix, size, body) VALUES (?, nullif(?, 0), ?, ?)", "siib",
              hash, prefix, (int64_t)len, text + shared, len - shared);
    history->unchecked += (int64_t)(len - shared) + ROW_BYTES;
    return pf_db_inserted(history->db);
}

static int64_t store_prompt(PfHistory *history, const PfRecord *record)
{
    if (g_str_equal(record->hash, record->base_hash) || !record->base_len ||
        find_text(history->db, record->hash))
        return store_text(history, record->hash, record->text, 0, 0);
    g_autofree char *base = g_strndup(record->text, record->base_len);
    base[record->base_len - 1] = '\n';
    return store_text(history, record->hash, record->text,
                      store_text(history, record->base_hash, base, 0, 0), record->base_len - 1);
}

static bool is_latest(PfDb *db, const PfRecord *record)
{
    return pf_db_run(db,
                     "SELECT hash = ? FROM texts WHERE id = (SELECT text FROM records"
                     "  WHERE agent = ? AND session = '' ORDER BY id DESC)",
                     "ss", record->hash, record->agent);
}

typedef struct {
    PfHistory *history;
    const char *last; /* the id of the last that made a record */
} Batch;

static void store(const PfRecord *record, const char *id, void *data)
{
    Batch *batch = data;
    PfHistory *history = batch->history;
    PfDb *db = history->db;
    pf_db_run(db,
              "INSERT INTO served VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
              "  SET hash = ?2, time = ?3, changed = ?4 WHERE hash != ?2",
              "ssii", record->agent, record->base_hash, record->time_ms, record->base_changed);
    if (!*record->session && is_latest(db, record))
        return;

    PfDigest key = pf_digest(record->sources, strlen(record->sources));
    key.hex[0] = 's';
    int64_t text = store_prompt(history, record);
    int64_t sources = store_text(history, key.hex, record->sources, 0, 0);
    pf_db_run(db, "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?)", "issiii", record->time_ms,
              record->agent, record->session, (int64_t)record->uid, text, sources);
    history->unchecked += ROW_BYTES;
    /* A command that has not read the settings leaves the limits to the next that has. */
    if (history->keep_bytes && history->unchecked > batch_bytes(history) / 2)
        apply_limits(history);
    batch->last = id;
}

/* A crash can come between the commit and the emptying of the spool, so the place is stored too. */
static void store_batch(PfHistory *history, const PfText *bytes)
{
    PfDb *db = history->db;
    sqlite3_stmt *row = pf_db_query(db, "SELECT last FROM spooled", "");
    g_autofree char *stored = pf_db_step(db, row) ? g_strdup(pf_db_string(row, 0)) : NULL;
    Batch batch = {history, NULL};
    pf_spool_read(bytes, stored, store, &batch);
    if (batch.last)
        pf_db_run(db, "REPLACE INTO spooled VALUES (1, ?)", "s", batch.last);
}

static bool settle(PfHistory *history, GError **error)
{
    PfDb *db = history->db;
    pf_auto(PfText) batch = NULL;
    if (pf_db_begin(db, PF_DB_WRITE) && !(batch = pf_spool_take(history->spool, error))) {
        pf_db_end(db, NULL);
        return false;
    }
    if (history->keep_bytes)
        pf_db_limit_log(db, log_bytes(history));
    if (batch)
        store_batch(history, batch);
    bool stored = pf_db_end(db, error);
    if (batch)
        pf_spool_release(history->spool, stored);
    return stored;
}

bool pf_history_settle(PfHistory *history, GError **error)
{
    g_autoptr(GError) first = NULL;
    if (pf_spool_is_empty(history->spool) || settle(history, &first))
        return true;
    /* A corrupt file has just been set aside, so a second try gets a new one. */
    if (first->code == PF_ERROR_INVALID)
        return settle(history, error);
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}

bool pf_history_add(PfHistory *history, const PfRecord *record)
{
    size_t size = 0;
    size_t limit = (size_t)history->keep_bytes / 4; /* reached only while the database refuses */
    g_autoptr(GError) error = NULL;
    bool added = pf_spool_append(history->spool, record, limit, &size, &error);
    if (size > (size_t)batch_bytes(history) && pf_history_settle(history, NULL) && !added) {
        g_clear_error(&error);
        added = pf_spool_append(history->spool, record, limit, &size, &error);
    }
    PF_LOCK(&history->lock);
    pf_set(&history->trouble, added ? NULL : g_strdup(error->message), g_free);
    return added;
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
    pf_history_settle(history, NULL);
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
    pf_history_settle(history, NULL);
    pf_db_problems(history->db, problems);
    PF_LOCK(&history->lock);
    if (history->trouble)
        pf_strings_add(problems, PF_UNWRITABLE "%s", history->trouble);
}

bool pf_history_forget(PfHistory *history, const char *agent, const char *session, int64_t *count,
                       GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return false;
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
