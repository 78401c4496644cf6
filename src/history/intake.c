/* A record's way in: through the spool, and from there into the tables. */
#include "base/users.h"
#include "history/line.h"
#include "history/private.h"

#include <assert.h>
#include <inttypes.h>

#define ROW_BYTES 512 /* about what a record takes, with its index entries */

/*
 * The fields in the spool. The prompt is BASE, which lacks its last newline, and then TEXT. BASE is
 * left empty when an earlier record has it.
 */
enum {
    NUMBERS,
    AGENT,
    SESSION,
    HASH,
    BASE_HASH,
    SOURCES,
    BASE,
    TEXT,
    DETAILS
};
static_assert(DETAILS + 1 == PF_RECORD_FIELDS, "the spool must know how many there are");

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

#define TRIALS_IN(json) "iif(json_valid(" json "), json_extract(" json ", '$.trials'), NULL)"
#define OTHER_TRIALS TRIALS_IN("details") " IS NOT " TRIALS_IN("?3")
#define IN_SERIES " WHERE agent = ?1 AND session = '' AND " PF_SAME_SERIES("details", "?3")

/* Counts the user's records since the agent's prompt, or its trials, became those of `record`. */
static int64_t count_readers(PfDb *db, const PfRecord *record, bool *has_this_one)
{
    sqlite3_stmt *row =
        pf_db_query(db,
                    "SELECT count(*), total(details IS ?3) FROM records" IN_SERIES
                    " AND uid = ?4 AND id > coalesce(("
                    "  SELECT records.id FROM records JOIN texts ON texts.id = text" IN_SERIES
                    "  AND (hash != ?2 OR " OTHER_TRIALS ") ORDER BY records.id DESC LIMIT 1), 0)",
                    "sssi", record->agent, record->hash, record->details, (int64_t)record->uid);
    if (!pf_db_step(db, row))
        return 0;
    *has_this_one = sqlite3_column_int(row, 1);
    return sqlite3_column_int64(row, 0);
}

static void insert(PfHistory *history, const PfRecord *record)
{
    PfDigest key = pf_digest(record->sources, strlen(record->sources));
    key.hex[0] = 's';
    int64_t before = history->unchecked;
    int64_t text = store_prompt(history, record);
    int64_t sources = store_text(history, key.hex, record->sources, 0, 0);
    /* A turn pays for its own text even if that was there already, or repeating it would be free.
     */
    int64_t own_text = (int64_t)(strlen(record->text) - record->base_len);
    int64_t charge = ROW_BYTES + MAX(history->unchecked - before, own_text);
    int64_t member = pf_is_owner(record->uid) ? PF_OWNER : record->uid;
    history->unchecked += ROW_BYTES;
    pf_db_run(history->db,
              "INSERT INTO charges VALUES (?, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2",
              "ii", member, charge);
    pf_db_run(history->db, "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "issiiiiiis", record->time_ms, record->agent, record->session, (int64_t)record->uid,
              text, sources, (int64_t)pf_record_line_bytes(record), member, charge,
              record->details);
}

static char *mark_partial(const char *details)
{
    g_autoptr(cJSON) object = cJSON_Parse(details ? details : "{}");
    cJSON_AddTrueToObject(object, "partial");
    return cJSON_PrintUnformatted(object);
}

static bool store_base(PfHistory *history, PfRecord record)
{
    g_autofree char *marked = NULL;
    if (record.base_changed == PF_PARTIAL_BASE)
        record.details = marked = mark_partial(record.details);
    bool is_there = false;
    int64_t readers = count_readers(history->db, &record, &is_there);
    if (is_there || readers > PF_MAX_READERS)
        return false;
    g_autoptr(cJSON) details = readers == PF_MAX_READERS ? cJSON_Parse(record.details) : NULL;
    if (pf_json_get(details, "program"))
        cJSON_ReplaceItemInObjectCaseSensitive(details, "program", cJSON_CreateString("(others)"));
    g_autofree char *of_others = cJSON_PrintUnformatted(details);
    record.details = of_others ? of_others : record.details;
    insert(history, &record);
    return true;
}

/*
 * Neither a conversation's earlier base nor a partial one replaces the one that the agent was last
 * served. An agent that has had only partial ones has an empty hash and no time.
 */
static void note_served(PfDb *db, const PfRecord *record)
{
    if (record->base_changed == PF_PARTIAL_BASE)
        pf_db_run(db,
                  "INSERT INTO served VALUES (?1, '', 0, 0, ?2, NULL)"
                  "  ON CONFLICT DO UPDATE SET last_read = max(last_read, ?2)",
                  "si", record->agent, record->time_ms);
    else if (record->base_changed == PF_EARLIER_BASE)
        pf_db_run(db,
                  "INSERT INTO served VALUES (?1, ?2, ?3, ?3 * 1000, ?3, NULL)"
                  "  ON CONFLICT DO UPDATE SET last_read = max(last_read, ?3)",
                  "ssi", record->agent, record->base_hash, record->time_ms);
    else
        pf_db_run(db,
                  "INSERT INTO served VALUES (?1, ?2, ?3, ?4, ?3, NULL) ON CONFLICT DO UPDATE"
                  "  SET hash = ?2, time = iif(hash = ?2, time, ?3),"
                  "  changed = iif(hash = ?2, changed, ?4), last_read = max(last_read, ?3)"
                  "  WHERE hash != ?2 OR last_read < ?3 - 3600000",
                  "ssii", record->agent, record->base_hash, record->time_ms, record->base_changed);
}

static bool store(PfHistory *history, const PfRecord *record)
{
    PfDb *db = history->db;
    note_served(db, record);
    if (!*record->session)
        return store_base(history, *record);
    insert(history, record);
    pf_db_run(db, "UPDATE served SET last_turn = ? WHERE agent = ?", "is", pf_db_inserted(db),
              record->agent);
    return true;
}

typedef struct {
    PfHistory *history;
    GHashTable *bases; /* by hash */
    bool has_details;
} Batch;

static bool unspool(const char *const *fields, bool stored, void *data)
{
    Batch *batch = data;
    if (*fields[BASE] && !g_hash_table_contains(batch->bases, fields[BASE_HASH]))
        g_hash_table_insert(batch->bases, g_strdup(fields[BASE_HASH]), g_strdup(fields[BASE]));
    if (stored)
        return false;
    const char *base =
        *fields[BASE] ? fields[BASE] : g_hash_table_lookup(batch->bases, fields[BASE_HASH]);
    g_autofree char *text = g_strconcat(base ? base : "", fields[TEXT], NULL);
    PfRecord record = {
        .agent = fields[AGENT],
        .session = fields[SESSION],
        .hash = fields[HASH],
        .base_hash = fields[BASE_HASH],
        .sources = fields[SOURCES],
        .details = batch->has_details && *fields[DETAILS] ? fields[DETAILS] : NULL,
        .text = text,
    };
    char *number = (char *)fields[NUMBERS];
    record.time_ms = g_ascii_strtoll(number, &number, 10);
    record.base_changed = g_ascii_strtoll(number, &number, 10);
    record.uid = (uid_t)g_ascii_strtoull(number, &number, 10);
    record.base_len = g_ascii_strtoull(number, &number, 10);
    size_t len = strlen(text);
    PfHistory *history = batch->history;
    bool added = record.base_len <= len && g_str_equal(pf_digest(text, len).hex, record.hash) &&
                 store(history, &record);
    pf_retention_keep_up(history);
    return added;
}

bool pf_history_settle(PfHistory *history, GError **error)
{
    g_autoptr(GHashTable) bases = pf_table_new(g_free);
    if (!pf_spool_settle(history->old_spool, unspool, &(Batch){history, bases, false}, error))
        return false;
    pf_spool_remove_if_empty(history->old_spool);
    return pf_spool_settle(history->spool, unspool, &(Batch){history, bases, true}, error) &&
           pf_versions_settle(history, error);
}

static bool write_record(PfHistory *history, const PfRecord *record, PfSpoolState *state,
                         GError **error)
{
    char numbers[96];
    g_snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64 " %u %zu", record->time_ms,
               record->base_changed, record->uid, record->base_len);
    if (!state->intact)
        g_hash_table_remove_all(history->bases);
    bool known = g_hash_table_contains(history->bases, record->base_hash);
    size_t shared = record->base_len - (record->base_len > 0);
    PfField fields[] = {
        [NUMBERS] = pf_field(numbers),
        [AGENT] = pf_field(record->agent),
        [SESSION] = pf_field(record->session),
        [HASH] = pf_field(record->hash),
        [BASE_HASH] = pf_field(record->base_hash),
        [SOURCES] = pf_field(record->sources),
        [BASE] = {record->text, known ? 0 : shared},
        [TEXT] = pf_field(record->text + shared),
        [DETAILS] = pf_field(record->details ? record->details : ""),
    };
    if (!pf_spool_write(history->spool, fields, state, error))
        return false;
    if (!known)
        g_hash_table_add(history->bases, g_strdup(record->base_hash));
    return true;
}

static bool spool(PfHistory *history, const PfRecord *record, PfSpoolState *state, GError **error)
{
    if (!pf_spool_lock(history->spool, state, error))
        return false;
    bool full = pf_retention_spool_is_full(history, *state);
    bool done = pf_forgotten_has(history, record) ||
                (full ? pf_fail(error, PF_ERROR_FULL, "its spool is full")
                      : write_record(history, record, state, error));
    pf_spool_unlock(history->spool);
    return done;
}

static bool add(PfHistory *history, const PfRecord *record)
{
    PfSpoolState state;
    g_autoptr(GError) error = NULL;
    bool added = spool(history, record, &state, &error);
    if (state.size > (size_t)pf_retention_batch_bytes(history) &&
        pf_history_settle(history, NULL) && !added) {
        g_clear_error(&error);
        added = spool(history, record, &state, &error);
    }
    PF_LOCK(&history->lock);
    pf_set(&history->trouble, added ? NULL : g_strdup(error->message), g_free);
    return added;
}

/* Skips an agent's unchanged prompt, which comes again each time that it has left the cache. */
bool pf_history_add(PfHistory *history, const PfRecord *record)
{
    if (*record->session) {
        pf_lru_remove(history->recorded, record->agent);
        return add(history, record);
    }
    pf_auto(PfText) version = pf_text_from(
        g_strdup_printf("%s %" PRId64 " %" PRIu64 " %s", record->hash, record->base_changed,
                        pf_history_generation(history), record->details ? record->details : ""));
    pf_auto(PfText) last = pf_lru_get(history->recorded, record->agent);
    if (pf_text_equal(last, version))
        return true;
    bool added = add(history, record);
    if (added)
        pf_lru_put(history->recorded, record->agent, version, 1);
    return added;
}
