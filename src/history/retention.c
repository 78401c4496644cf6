/* Takes records away once they are past keepDays or keepMiB. */
#include "history/private.h"

#define LONGEST_LOG ((int64_t)(4 * PF_MIB))
#define LONGEST_BATCH ((int64_t)(8 * PF_MIB))
#define VERSIONS_SHARE 4 /* within this part of the room, versions outlast old records */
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

#define NEXT_IN_SERIES PF_SAME_SERIES("next.details", "records.details")
#define IN_THIS_SERIES PF_SAME_SERIES("details", "this.details")

/* A base prompt was in use until the next one came, so it expires when that one is old enough. */
static void expire(PfDb *db, int64_t last)
{
    pf_db_run(db,
              "DELETE FROM records WHERE id <= ?1 AND (session != '' OR EXISTS (SELECT 1"
              "  FROM records AS next WHERE next.agent = records.agent AND next.session = ''"
              "  AND next.id > records.id AND next.id <= ?1 AND next.text != records.text"
              " AND " NEXT_IN_SERIES "))",
              "i", last);
}

/* Deletes the oldest ?2 records of user ?1 that meet `condition`. ?3 is the cutoff of keepDays. */
#define EVICT(condition)                                                                 \
    "DELETE FROM records WHERE id IN (SELECT id FROM records AS this WHERE member = ?1 " \
    "AND " condition " ORDER BY id LIMIT ?2)"

/* What a user loses, in order. */
enum {
    OLD_TURNS,
    REPLACED_PROMPTS,
    UNREAD_AGENTS,
    LAST_TURNS,   /* members only, or one could hold any amount under made-up agents */
    LAST_PROMPTS, /* likewise, but only those over their share */
    NOTHING_LEFT
};
static const char *const evictions[] = {
    [OLD_TURNS] = EVICT(
        "session != '' AND id IS NOT (SELECT last_turn FROM served WHERE agent = this.agent)"),
    [REPLACED_PROMPTS] = EVICT("session = '' AND EXISTS (SELECT 1 FROM records"
                               "  WHERE agent = this.agent AND session = '' AND id > this.id"
                               "  AND text != this.text AND " IN_THIS_SERIES ")"),
    [UNREAD_AGENTS] = EVICT("(SELECT last_read FROM served WHERE agent = this.agent) < ?3"),
    [LAST_TURNS] = EVICT("session != ''"),
    [LAST_PROMPTS] = EVICT("true"),
};

/* A user with records, during one eviction. */
typedef struct {
    int64_t member;
    int64_t over;  /* bytes above their share, or below it if negative */
    int stage;     /* which of `evictions` is next */
    int64_t taken; /* records in this stage; each step takes more, so that there are few steps */
} User;

/* The owner's share is half of the room, and the members split the rest. The owner comes first. */
static GArray *load_users(PfDb *db, int64_t room_bytes)
{
    GArray *users = g_array_new(false, false, sizeof(User));
    sqlite3_stmt *row = pf_db_query(
        db,
        "SELECT 0, coalesce((SELECT bytes FROM charges WHERE member = 0), 0) - ?1 UNION ALL"
        " SELECT member, bytes - ?1 / count(*) OVER () FROM charges WHERE member AND bytes > 0",
        "i", room_bytes / 2);
    while (pf_db_step(db, row))
        g_array_append_vals(users,
                            &(User){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)}, 1);
    return users;
}

/* Whoever is most over their share and has something left to lose, or NULL. */
static User *next_to_lose(GArray *users)
{
    User *owner = &g_array_index(users, User, 0);
    User *worst = NULL;
    int64_t members_over = 0;
    for (User *user = owner + 1; user < owner + users->len; user++) {
        int end = user->over > 0 ? NOTHING_LEFT : owner->over <= 0 ? LAST_PROMPTS : LAST_TURNS;
        if (user->stage < end && (!worst || user->over > worst->over))
            worst = user;
        members_over += user->over;
    }
    /* Within their share, the owner never makes room for members. */
    bool owner_loses =
        owner->over > 0 ? !worst || owner->over > worst->over : !worst && members_over <= 0;
    return owner_loses && owner->stage < LAST_TURNS ? owner : worst;
}

static int64_t charged_to(PfDb *db, const User *user)
{
    return pf_db_run(db, "SELECT bytes FROM charges WHERE member = ?", "i", user->member);
}

static void evict(PfHistory *history, PfLimits limits)
{
    PfDb *db = history->db;
    g_autoptr(GArray) users = load_users(db, room(limits.bytes));
    for (User *user; users->len && excess_bytes(db, limits) && (user = next_to_lose(users));) {
        bool unread = user->stage == UNREAD_AGENTS;
        int64_t before = charged_to(db, user);
        pf_db_run(db, evictions[user->stage], unread ? "iii" : "ii", user->member,
                  user->taken / 2 + 1, limits.cutoff_ms);
        int64_t erased = pf_db_changed(db);
        history->losses += (unread || user->stage == LAST_PROMPTS) && erased;
        user->over -= before - charged_to(db, user);
        user->taken = erased ? user->taken + erased : 0;
        user->stage += !erased;
    }
}

static void evict_versions(PfDb *db, PfLimits limits, int64_t spared_bytes)
{
    int64_t count = 1;
    while (excess_bytes(db, limits) && pf_versions_evict(db, spared_bytes, count))
        count += count / 4 + 1;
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
    history->last_expired_version = pf_limits_last_expired(db, "versions", limits);
    pf_versions_expire(db, limits);
    evict_versions(db, limits, room(limits.bytes) / VERSIONS_SHARE);
    evict(history, limits);
    evict_versions(db, limits, 0);
    history->excess = excess_bytes(db, limits);
    history->needed_mib = history->excess ? mib_for(used_bytes(db)) : 0;
}

/* A command that has not read the settings leaves the limits to the next that has. */
void pf_retention_keep_up(PfHistory *history)
{
    if (history->keep_bytes && history->unchecked > pf_retention_batch_bytes(history) / 2)
        pf_retention_apply(history);
}

/* It fills only while the database refuses its records. */
bool pf_retention_spool_is_full(const PfHistory *history, PfSpoolState state)
{
    return state.size > (size_t)history->keep_bytes / 4;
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
           pf_limits_last_expired(db, "records", limits) != history->last_expired ||
           pf_limits_last_expired(db, "versions", limits) != history->last_expired_version;
}

uint64_t pf_history_generation(PfHistory *history)
{
    /* Recording each prompt again twice a day brings its agent's `last_read` up to date. */
    uint64_t half_days = (uint64_t)(pf_now() / (PF_DAY_MS / 2 * PF_MS));
    return 1 + history->losses + pf_db_times_opened(history->db) + half_days;
}

/* Another process that wrote may have erased records. */
void pf_retention_notice_others(PfHistory *history)
{
    int64_t version = pf_db_run(history->db, "PRAGMA data_version", "");
    history->losses += version != history->data_version;
    history->data_version = version;
}

void pf_retention_tidy(PfHistory *history)
{
    PfDb *db = history->db;
    pf_db_begin(db, PF_DB_READ);
    pf_retention_notice_others(history);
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
