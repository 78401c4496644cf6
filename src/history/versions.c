#include "history/versions.h"

#include "history/private.h"

#include <assert.h>
#include <inttypes.h>

#define OF_FILE " WHERE (path IN (?1, ?2) OR real IN (?1, ?2))"

/* The fields in the spool, which takes only UTF-8: names are escaped as URIs, and bytes base64. */
enum {
    TIME,
    PATH,
    REAL,
    HASH,
    BYTES
};
static_assert(BYTES + 1 == PF_VERSION_FIELDS, "the spool must know how many there are");

/* Returns the id of the file's latest version, which `bytes` now is. */
static int64_t store(PfHistory *history, PfFileName name, const PfText *bytes, const char *hash,
                     int64_t time_ms)
{
    PfDb *db = history->db;
    int64_t content = pf_db_run(db, "SELECT id FROM contents WHERE hash = ?", "s", hash);
    if (!content) {
        pf_db_run(db, "INSERT INTO contents VALUES (NULL, ?, ?)", "sb", hash, bytes->str,
                  bytes->len);
        content = pf_db_inserted(db);
        history->unchecked += (int64_t)bytes->len;
    }
    int64_t latest = pf_db_run(
        db, "SELECT iif(content = ?3, id, 0) FROM versions" OF_FILE " ORDER BY id DESC LIMIT 1",
        "ssi", name.path, name.real, content);
    if (latest)
        return latest;
    pf_db_run(db, "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, 0)", "issi", time_ms, name.path,
              name.real, content);
    return pf_db_inserted(db);
}

static bool unspool(const char *const *fields, bool stored, void *history)
{
    if (stored)
        return false;
    size_t len = 0;
    g_autofree char *decoded = (char *)g_base64_decode(fields[BYTES], &len);
    pf_auto(PfText) bytes = pf_text_new(decoded, len);
    g_autofree char *path = g_uri_unescape_string(fields[PATH], NULL);
    g_autofree char *real = g_uri_unescape_string(fields[REAL], NULL);
    bool whole = path && real && g_str_equal(pf_digest(bytes->str, len).hex, fields[HASH]);
    if (whole)
        store(history, (PfFileName){path, real}, bytes, fields[HASH],
              g_ascii_strtoll(fields[TIME], NULL, 10));
    pf_retention_keep_up(history);
    return whole;
}

bool pf_versions_settle(PfHistory *history, GError **error)
{
    return pf_spool_settle(history->version_spool, unspool, history, error);
}

bool pf_versions_seen(PfHistory *history, const char *path, const PfText *bytes)
{
    pf_auto(uint64_t) serial = pf_lru_get(history->noted, path);
    if (serial && *serial == bytes->serial)
        return true;
    pf_set(&serial, pf_new(uint64_t, NULL), pf_unref);
    *serial = bytes->serial;
    pf_lru_put(history->noted, path, serial, 1);
    return false;
}

void pf_versions_note(PfHistory *history, PfFileName name, const PfText *bytes)
{
    g_autofree char *time = g_strdup_printf("%" PRId64, pf_wall_time() / PF_MS);
    g_autofree char *path = g_uri_escape_string(name.path, "/", true);
    g_autofree char *real = g_uri_escape_string(name.real, "/", true);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes->str, bytes->len);
    PfDigest hash = pf_digest(bytes->str, bytes->len);
    PfField fields[] = {
        [TIME] = pf_field(time),     [PATH] = pf_field(path),     [REAL] = pf_field(real),
        [HASH] = pf_field(hash.hex), [BYTES] = pf_field(encoded),
    };
    PfSpoolState state;
    if (!pf_spool_lock(history->version_spool, &state, NULL))
        return;
    if (!pf_retention_spool_is_full(history, state))
        pf_spool_write(history->version_spool, fields, &state, NULL);
    pf_spool_unlock(history->version_spool);
    if (state.size > (size_t)pf_retention_batch_bytes(history))
        pf_history_settle(history, NULL);
}

bool pf_versions_rescue(PfHistory *history, PfFileName name, const PfText *bytes, GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return false;
    pf_db_begin(db, PF_DB_WRITE);
    int64_t id =
        store(history, name, bytes, pf_digest(bytes->str, bytes->len).hex, pf_wall_time() / PF_MS);
    pf_db_run(db, "UPDATE versions SET rescued = 1 WHERE id = ?", "i", id);
    return pf_db_end(db, error) && pf_db_sync(db, error);
}

cJSON *pf_versions_list(PfHistory *history, PfFileName name, GError **error)
{
    PfDb *db = history->db;
    g_autoptr(cJSON) list = cJSON_CreateArray();
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row =
        pf_db_query(db,
                    "SELECT time, hash, length(body) FROM versions"
                    " JOIN contents ON contents.id = content" OF_FILE " ORDER BY versions.id",
                    "ss", name.path, name.real);
    while (pf_db_step(db, row)) {
        cJSON *version = pf_json_append(list);
        pf_json_put_int(version, "timestampMs", sqlite3_column_int64(row, 0));
        pf_json_put(version, "sha256", pf_db_string(row, 1));
        pf_json_put_int(version, "bytes", sqlite3_column_int64(row, 2));
    }
    return pf_db_end(db, error) ? g_steal_pointer(&list) : NULL;
}

PfText *pf_versions_bytes(PfHistory *history, const char *hash, GError **error)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT body FROM contents WHERE hash = ?", "s", hash);
    pf_auto(PfText) bytes = pf_db_step(db, row) ? pf_db_bytes(row, 0) : NULL;
    if (!pf_db_end(db, error))
        return NULL;
    if (!bytes || !g_str_equal(pf_digest(bytes->str, bytes->len).hex, hash))
        return pf_fail_null(error, PF_ERROR_FAILED, "the version %.12s is erased or damaged", hash);
    return g_steal_pointer(&bytes);
}

GPtrArray *pf_versions_paths_holding(PfHistory *history, const PfNeedle *needle, GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row =
        pf_db_query(db,
                    "SELECT DISTINCT path FROM versions"
                    " WHERE content IN (SELECT id FROM contents WHERE holds(body, ?))",
                    "n", needle);
    return pf_db_end_with_strings(db, row, error);
}

/* The id of the file's version that came `skipped` + 1 after the row `this`, or NULL. */
#define LATER(skipped)                                                                      \
    "(SELECT id FROM versions WHERE path = this.path AND id > this.id ORDER BY id LIMIT 1 " \
    "OFFSET " #skipped ")"

/* A version was in force until the next one came. A file's last two never expire. */
void pf_versions_expire(PfDb *db, PfLimits limits)
{
    pf_db_run(db,
              "DELETE FROM versions WHERE id IN (SELECT id FROM versions AS this"
              "  WHERE id < ?1 AND " LATER(0) " <= ?1 AND " LATER(1) " NOT NULL)",
              "i", pf_limits_last_expired(db, "versions", limits));
}

/* Those before a file's last two go first, then the rest but for those that were rescued. */
bool pf_versions_evict(PfDb *db, int64_t spared_bytes, int64_t count)
{
    if (pf_db_run(
            db, "SELECT (SELECT total(length(body)) FROM contents) + 256 * count(*) FROM versions",
            "") <= spared_bytes)
        return false;
    pf_db_run(db,
              "DELETE FROM versions WHERE id IN (SELECT id FROM versions AS this"
              "  WHERE " LATER(1) " NOT NULL ORDER BY rescued, id LIMIT ?)",
              "i", count);
    if (!pf_db_changed(db))
        pf_db_run(db,
                  "DELETE FROM versions WHERE id IN (SELECT id FROM versions AS this"
                  "  WHERE NOT rescued ORDER BY " LATER(0) " IS NULL, id LIMIT ?)",
                  "i", count);
    return pf_db_changed(db);
}
