/* The journal's schema, and how changes get into it. */
#include "history/store.h"

#include <inttypes.h>

#define CHANGES_ALWAYS_KEPT INT64_C(1000)
#define ANSWERS_KEPT INT64_C(200000)
#define LOG_BYTES (INT64_C(256) * 1024)
#define LONGEST_BATCH (PF_MIB / 16)
#define PRUNE_EVERY (3600 * PF_SECOND)

/* A rule's value is its paths, one a line, or NULL for no rule. */
static const char version_1[] =
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, who TEXT,"
    "  via TEXT NOT NULL, batch INTEGER NOT NULL, resumes INTEGER);"
    "CREATE TABLE deltas (change INTEGER, name TEXT, before TEXT, after TEXT,"
    "  PRIMARY KEY (change, name)) WITHOUT ROWID;"
    "CREATE TABLE rules (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE seen (id INTEGER PRIMARY KEY CHECK (id = 1), fingerprint INTEGER NOT NULL);"
    "CREATE TABLE kept (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value BLOB NOT NULL);";
static const char version_2[] = PF_LIMITS_SCHEMA("changes");

static const PfSchema schema = {
    .steps = (const char *const[]){version_1, version_2, NULL},
    .overwrites = true,
};

/* The fields of an entry in the spool. */
enum {
    NUMBERS,
    WHO,
    VIA,
    DELTAS,
    FIELDS
};

static void journal_clear(void *data)
{
    PfJournal *journal = data;
    pf_journal_scrub(journal);
    pf_unref(journal->db);
    pf_unref(journal->spool);
}

PfJournal *pf_journal_new(const char *folder)
{
    PfJournal *journal = pf_new(PfJournal, journal_clear);
    journal->db = pf_db_new(folder, "journal.db", &schema);
    journal->spool = pf_spool_new(folder, "journal-1.spool", FIELDS);
    pf_db_limit_log(journal->db, LOG_BYTES);
    return journal;
}

static char *pack(char **paths)
{
    return paths ? g_strjoinv("\n", paths) : NULL;
}

static int64_t start_change(PfDb *db, const PfJournalEntry *entry, bool *merged)
{
    int64_t id = pf_db_run(db,
                           "SELECT id FROM changes WHERE id = (SELECT max(id) FROM changes)"
                           "  AND batch = ?1 AND ?1 != 0",
                           "i", entry->batch);
    *merged = id;
    if (id)
        return id;
    pf_db_run(db, "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, nullif(?, -1))", "issii",
              entry->time_ms, entry->who, entry->via, entry->batch, entry->resumes);
    return pf_db_inserted(db);
}

static void add_delta(PfDb *db, int64_t change, const PfDelta *delta)
{
    g_autofree char *before = pack(delta->before);
    g_autofree char *after = pack(delta->after);
    if (after)
        pf_db_run(db, "REPLACE INTO rules VALUES (?, ?)", "ss", delta->name, after);
    else
        pf_db_run(db, "DELETE FROM rules WHERE name = ?", "s", delta->name);
    if (change)
        pf_db_run(db,
                  "INSERT INTO deltas VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET after = ?4",
                  "isss", change, delta->name, before, after);
}

static void store(PfDb *db, const PfJournalEntry *entry)
{
    bool merged = false;
    int64_t change = entry->via && entry->deltas->len ? start_change(db, entry, &merged) : 0;
    PF_EACH (PfDelta, delta, entry->deltas) {
        add_delta(db, change, delta);
        /* A write that was refused halfway and put back is no change. */
        if (merged)
            pf_db_run(db, "DELETE FROM deltas WHERE change = ? AND name = ? AND before IS after",
                      "is", change, delta->name);
    }
    if (merged)
        pf_db_run(db,
                  "DELETE FROM changes WHERE id = ?1"
                  "  AND NOT EXISTS (SELECT 1 FROM deltas WHERE change = ?1)",
                  "i", change);
    if (entry->complete)
        pf_db_run(db, "REPLACE INTO seen VALUES (1, ?)", "i", (int64_t)entry->to);
    else
        pf_db_run(db, "UPDATE seen SET fingerprint = iif(fingerprint = ?, ?, ?)", "iii",
                  (int64_t)entry->from, (int64_t)entry->to, (int64_t)PF_JOURNAL_BEHIND);
}

static bool unspool(const char *const *fields, bool stored, void *db)
{
    g_autoptr(cJSON) list = stored ? NULL : cJSON_Parse(fields[DELTAS]);
    g_autoptr(GPtrArray) deltas = pf_deltas_from_json(list);
    if (!deltas)
        return false;
    PfJournalEntry entry = {.who = fields[WHO], .via = fields[VIA], .deltas = deltas};
    char *number = (char *)fields[NUMBERS];
    entry.time_ms = g_ascii_strtoll(number, &number, 10);
    entry.batch = g_ascii_strtoll(number, &number, 10);
    entry.resumes = g_ascii_strtoll(number, &number, 10);
    entry.from = g_ascii_strtoull(number, &number, 10);
    entry.to = g_ascii_strtoull(number, &number, 10);
    store(db, &entry);
    return true;
}

bool pf_journal_settle(PfJournal *journal, GError **error)
{
    return pf_spool_settle(journal->spool, journal->db, unspool, journal->db, error);
}

bool pf_journal_add(PfJournal *journal, const PfJournalEntry *entry, GError **error)
{
    if (!pf_journal_settle(journal, error))
        return false;
    pf_db_begin(journal->db, PF_DB_WRITE);
    store(journal->db, entry);
    return pf_db_end(journal->db, error);
}

bool pf_journal_post(PfJournal *journal, const PfJournalEntry *entry)
{
    g_autofree char *numbers =
        g_strdup_printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64, entry->time_ms,
                        entry->batch, entry->resumes, entry->from, entry->to);
    g_autofree char *who = g_utf8_make_valid(entry->who, -1);
    g_autofree char *via = g_utf8_make_valid(entry->via, -1);
    g_autoptr(cJSON) list = pf_deltas_to_json(entry->deltas);
    g_autofree char *deltas = cJSON_PrintUnformatted(list);
    PfField fields[FIELDS] = {pf_field(numbers), pf_field(who), pf_field(via), pf_field(deltas)};

    PfSpoolState state;
    if (!pf_spool_lock(journal->spool, &state, NULL))
        return false;
    bool posted = pf_spool_write(journal->spool, fields, &state, NULL);
    pf_spool_unlock(journal->spool);
    if (state.size > LONGEST_BATCH)
        pf_journal_settle(journal, NULL);
    return posted;
}

static PfLimits limits_of(PfDb *db, int64_t days)
{
    return pf_limits_update(db, days * PF_DAY_MS, INT64_MAX);
}

static void prune(PfDb *db, int64_t days)
{
    pf_db_begin(db, PF_DB_WRITE);
    int64_t expired = pf_limits_last_expired(db, "changes", limits_of(db, days));
    int64_t newest = pf_db_run(db, "SELECT max(id) FROM changes", "");
    int64_t last = MIN(expired, newest - CHANGES_ALWAYS_KEPT);
    pf_db_run(db, "DELETE FROM changes WHERE id <= ?", "i", last);
    pf_db_run(db, "DELETE FROM deltas WHERE change <= ?", "i", last);
    pf_db_run(db,
              "DELETE FROM kept WHERE key GLOB 'keys *'"
              "  AND id < (SELECT id FROM kept ORDER BY id DESC LIMIT 1 OFFSET ?)",
              "i", ANSWERS_KEPT);
    pf_db_end(db, NULL);
}

void pf_journal_tidy(PfJournal *journal, int64_t days)
{
    PfDb *db = journal->db;
    int64_t now = pf_now();
    pf_db_begin(db, PF_DB_READ);
    bool due = limits_of(db, days).unsaved || now >= journal->prune_at;
    /* The first time, scrub what a crash or an older version may have left. */
    if (!journal->prune_at) {
        journal->stale_log = true;
        if (pf_db_run(db, "PRAGMA freelist_count", ""))
            journal->stale_file = true;
    }
    pf_db_end(db, NULL);
    if (due) {
        prune(db, days);
        journal->prune_at = now + PRUNE_EVERY;
    }
    pf_journal_scrub(journal);
    pf_db_shed(db);
}

void pf_journal_problems(PfJournal *journal, GPtrArray *problems)
{
    g_autoptr(GPtrArray) before = pf_strings_new();
    pf_journal_settle(journal, NULL);
    pf_journal_scrub(journal);
    pf_db_problems(journal->db, before);
    if (before->len) {
        pf_db_begin(journal->db, PF_DB_WRITE);
        pf_db_run(journal->db, "REPLACE INTO seen SELECT * FROM seen", "");
        pf_db_end(journal->db, NULL);
        pf_db_problems(journal->db, problems);
    }
}
