/* Takes records away: past keepDays or keepMiB, and on request. */
#include "history/store.h"

#define LONGEST_LOG ((int64_t)(4 * PF_MIB))
#define LONGEST_BATCH ((int64_t)(8 * PF_MIB))
#define SHARED_MEMORY_BYTES 32768

static int64_t log_bytes(const PfHistory *history)
{
    return MIN(history->keep_bytes / 16, LONGEST_LOG);
}

void pf_history_set_limits(PfHistory *history, int64_t days, int64_t mib)
{
    history->keep_ms = days * PF_DAY_MS;
    history->keep_bytes = mib * (int64_t)PF_MIB;
    pf_db_limit_log(history->db, log_bytes(history));
}

int64_t pf_history_batch_bytes(const PfHistory *history)
{
    return MIN(history->keep_bytes / 16, LONGEST_BATCH);
}

/* What the main file may hold. A batch takes room in the spool, in the log and in the file. */
static int64_t room(const PfHistory *history)
{
    return history->keep_bytes - 2 * log_bytes(history) - 4 * pf_history_batch_bytes(history) -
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

void pf_history_apply_limits(PfHistory *history)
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
    /* The scan ends at the first turn, or else at the first young record. */
    bool aged = pf_db_run(
        db, "SELECT time < ?1 FROM records WHERE session != '' OR time >= ?1 ORDER BY id LIMIT 1",
        "i", g_get_real_time() / PF_MS - history->keep_ms);
    bool readable = pf_db_end(db, NULL);
    pf_db_shed(db);
    if (!readable || !history->keep_bytes || !(oversized || aged))
        return;

    pf_db_begin(db, PF_DB_WRITE);
    pf_history_apply_limits(history);
    bool shrinks = oversized && used_bytes(db) <= room(history);
    if (pf_db_end(db, NULL) && shrinks)
        compact(db, NULL);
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
