#include "state/limits.h"

/* How long a change must last, in seconds. A time service can take many minutes to mend a clock. */
#define SETTING_DELAY 30
#define CLOCK_DELAY 3600

/* In seconds, by the clock and since the machine started. Nobody can set the second. */
typedef struct {
    int64_t time;
    int64_t uptime;
} Moment;

/* A clock or a setting, as a number: the higher it is, the more gets erased. */
typedef struct {
    int64_t in_force;
    int64_t pending; /* the lowest that was seen from `since` on */
    Moment since;
} Limit;

static bool has_lasted(Moment since, Moment now, int64_t delay)
{
    bool restarted = now.uptime < since.uptime;
    return ABS(now.time - since.time) >= delay && (restarted || now.uptime - since.uptime >= delay);
}

static Limit advance(Limit limit, int64_t seen, Moment now, int64_t delay)
{
    limit.in_force = MIN(limit.in_force, seen);
    limit.pending = MIN(limit.pending, seen);
    if (has_lasted(limit.since, now, delay))
        limit.in_force = limit.pending;
    if (limit.in_force == limit.pending && seen > limit.pending)
        return (Limit){limit.in_force, seen, now};
    return limit;
}

static int64_t update(PfDb *db, const char *name, int64_t seen, int64_t delay, bool *unsaved)
{
    Moment now = {pf_wall_time() / PF_SECOND, pf_now() / PF_SECOND};

    sqlite3_stmt *row = pf_db_query(
        db, "SELECT in_force, pending, time, uptime FROM limits WHERE name = ?", "s", name);
    bool stored = pf_db_step(db, row);
    Limit old = {seen, seen, now};
    if (stored)
        old = (Limit){sqlite3_column_int64(row, 0),
                      sqlite3_column_int64(row, 1),
                      {sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)}};
    Limit new = advance(old, seen, now, delay);
    if (stored && new.in_force == old.in_force && old.pending == new.pending)
        return new.in_force;
    if (pf_db_is_writing(db))
        pf_db_run(db, "REPLACE INTO limits VALUES (?, ?, ?, ?, ?)", "siiii", name, new.in_force,
                  new.pending, new.since.time, new.since.uptime);
    else
        *unsaved = true;
    return new.in_force;
}

PfLimits pf_limits_update(PfDb *db, int64_t keep_ms, int64_t keep_bytes)
{
    bool unsaved = false;
    int64_t now_ms = update(db, "clock", pf_wall_time() / PF_MS, CLOCK_DELAY, &unsaved);
    /* A lower setting erases more, so these two go in negated. */
    int64_t age_ms = -update(db, "age", -keep_ms, SETTING_DELAY, &unsaved);
    int64_t bytes = -update(db, "bytes", -keep_bytes, SETTING_DELAY, &unsaved);
    return (PfLimits){now_ms - age_ms, bytes, unsaved};
}
