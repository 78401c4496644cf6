/* Takes records away once they are past keepDays or keepMiB. */
#include "history/private.h"

#define LONGEST_LOG ((int64_t)(4 * PF_MIB))
#define LONGEST_BATCH ((int64_t)(8 * PF_MIB))
#define SHARED_MEMORY_BYTES 32768

static int64_t log_bytes(int64_t keep_bytes)
{
    return MIN(keep_bytes / 16, LONGEST_LOG);
}

static int64_t batch_bytes(int64_t keep_bytes)
{
    return MIN(keep_bytes / 16, LONGEST_BATCH);
}

void pf_history_set_limits(PfHistory *history, int64_t days, int64_t mib)
{
    history->keep_ms = days * PF_DAY_MS;
    history->keep_bytes = mib * (int64_t)PF_MIB;
    pf_db_limit_log(history->db, log_bytes(history->keep_bytes));
}

int64_t pf_retention_batch_bytes(const PfHistory *history)
{
    return batch_bytes(history->keep_bytes);
}

/* What the main file may hold. A batch takes room in the spool, in the log and in the file. */
static int64_t room(int64_t keep_bytes)
{
    return keep_bytes - 2 * log_bytes(keep_bytes) - 4 * batch_bytes(keep_bytes) -
           SHARED_MEMORY_BYTES;
}

/* The least keepMiB that has room for `bytes`. */
static int64_t mib_for(int64_t bytes)
{
    int64_t mib = 1;
    while (room(mib * (int64_t)PF_MIB) < bytes)
        mib++;
    return mib;
}

static int64_t file_bytes(PfDb *db)
{
    return pf_db_run(db, "PRAGMA page_count", "") * PF_DB_PAGE;
}

static int64_t used_bytes(PfDb *db)
{
    return file_bytes(db) - pf_db_run(db, "PRAGMA freelist_count", "") * PF_DB_PAGE;
}

static int64_t excess_bytes(PfDb *db, PfLimits limits)
{
    return MAX(used_bytes(db) - room(limits.bytes), 0);
}

/* A base prompt was in use until the next one came, so it expires when that one is old enough. */
static void expire(PfDb *db, int64_t last)
{
    pf_db_run(db,
              "DELETE FROM records WHERE id <= ?1 AND (session != '' OR EXISTS (SELECT 1"
              "  FROM records AS next WHERE next.agent = records.agent AND next.session = ''"
              "  AND next.id > records.id AND next.id <= ?1))",
              "i", last);
}

/* Deletes the oldest ?1 records that meet `condition`. ?2 is the cutoff of keepDays. */
#define EVICT(condition)                                                               \
    "DELETE FROM records WHERE id IN (SELECT id FROM records AS this WHERE " condition \
    " ORDER BY id LIMIT ?1)"

/* What goes, in order. That leaves the last prompt and the last turn of each agent in use. */
static const struct {
    const char *sql;
    bool current; /* it takes prompts that a process may believe to be on record */
} evictions[] = {
    {EVICT("session != '' AND id IS NOT (SELECT last_turn FROM served WHERE agent = this.agent)"),
     false},
    {EVICT("session = '' AND EXISTS (SELECT 1 FROM records"
           "  WHERE agent = this.agent AND session = '' AND id > this.id)"),
     false},
    {EVICT("(SELECT last_read FROM served WHERE agent = this.agent) < ?2"), true},
};

static void evict(PfHistory *history, PfLimits limits)
{
    PfDb *db = history->db;
    for (size_t i = 0; i < G_N_ELEMENTS(evictions); i++) {
        for (int64_t count = 1; excess_bytes(db, limits); count += count / 2 + 1) {
            pf_db_run(db, evictions[i].sql, evictions[i].current ? "ii" : "i", count,
                      limits.cutoff_ms);
            if (!pf_db_changed(db))
                break;
            history->losses += evictions[i].current;
        }
    }
}

static PfLimits limits_of(PfHistory *history)
{
    return pf_limits_update(history->db, history->keep_ms, history->keep_bytes);
}

void pf_retention_apply(PfHistory *history)
{
    PfDb *db = history->db;
    PfLimits limits = limits_of(history);
    history->unchecked = 0;
    history->last_expired = pf_limits_last_expired(db, "records", limits);
    expire(db, history->last_expired);
    evict(history, limits);
    history->excess = excess_bytes(db, limits);
    history->needed_mib = history->excess ? mib_for(used_bytes(db)) : 0;
}

/* Whether the file is too big, and enough of it is free for a rewrite to help. */
static bool can_shrink(PfDb *db, PfLimits limits)
{
    return file_bytes(db) > limits.bytes &&
           used_bytes(db) <= MAX(room(limits.bytes), file_bytes(db) / 2);
}

/* Only reads, so that an idle history is neither locked nor written. */
static bool needs_tidying(PfHistory *history)
{
    PfDb *db = history->db;
    PfLimits limits = limits_of(history);
    return limits.unsaved || can_shrink(db, limits) ||
           excess_bytes(db, limits) != history->excess ||
           pf_limits_last_expired(db, "records", limits) != history->last_expired;
}

uint64_t pf_history_era(PfHistory *history)
{
    /* Recording each prompt again twice a day brings its agent's `last_read` up to date. */
    uint64_t half_days = (uint64_t)(pf_now() / (PF_DAY_MS / 2 * PF_MS));
    return 1 + history->losses + pf_db_times_opened(history->db) + half_days;
}

void pf_retention_tidy(PfHistory *history)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_READ);
    int64_t version = pf_db_run(db, "PRAGMA data_version", "");
    history->losses += version != history->data_version;
    history->data_version = version;
    bool needed = history->keep_bytes && needs_tidying(history);
    bool readable = pf_db_end(db, NULL);
    pf_db_free_cache(db);
    if (!readable || !needed)
        return;

    pf_db_begin(db, PF_DB_WRITE);
    pf_retention_apply(history);
    bool shrinks = can_shrink(db, limits_of(history));
    if (pf_db_end(db, NULL) && shrinks && pf_db_vacuum(db, NULL))
        pf_db_empty_log(db, PF_DB_MANY_ATTEMPTS, NULL);
}
