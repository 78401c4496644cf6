/* Writing the journal, and erasing its old changes. */
#include "journal/private.h"
#include "state/journaldb.h"
#include "state/limits.h"

#define MIN_CHANGES INT64_C(1000) /* so many stay, however old they are */
#define PRUNE_EVERY (3600 * PF_SECOND)

static void journal_clear(void *data)
{
    PfJournal *journal = data;
    pf_unref(journal->db);
    g_free(journal->folder);
}

PfJournal *pf_journal_new(const char *folder)
{
    PfJournal *journal = pf_new(PfJournal, journal_clear);
    journal->db = pf_journal_db_new(folder);
    journal->folder = g_strdup(folder);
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

void pf_journal_insert(PfDb *db, const PfJournalEntry *entry)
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

bool pf_journal_add(PfJournal *journal, const PfJournalEntry *entry, GError **error)
{
    if (!pf_journal_migrate(journal, error))
        return false;
    pf_db_begin(journal->db, PF_DB_WRITE);
    pf_journal_insert(journal->db, entry);
    return pf_db_end(journal->db, error);
}

bool pf_journal_erase(PfJournal *journal, const PfNeedle *needle, int64_t *count, GError **error)
{
    PfDb *db = journal->db;
    if (!pf_journal_migrate(journal, error))
        return false;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db,
              "DELETE FROM deltas WHERE holds(name, ?1) OR holds(before, ?1) OR holds(after, ?1)",
              "n", needle);
    *count = pf_db_changed(db);
    pf_db_run(db, "UPDATE changes SET who = NULL WHERE holds(who, ?)", "n", needle);
    *count += pf_db_changed(db);
    pf_db_run(db, "DELETE FROM rules WHERE holds(name, ?1) OR holds(value, ?1)", "n", needle);
    int64_t rules = pf_db_changed(db);
    if (rules)
        pf_db_run(db, "UPDATE seen SET fingerprint = ?", "i", (int64_t)PF_JOURNAL_BEHIND);
    *count += rules;
    return pf_db_end(db, error) && pf_db_scrub(db, error);
}

/* Reads first, so that an idle journal is neither locked nor written. */
void pf_journal_tidy(PfJournal *journal, int64_t days)
{
    PfDb *db = journal->db;
    pf_db_begin(db, PF_DB_READ);
    bool changed = pf_limits_update(db, days * PF_DAY_MS, INT64_MAX).unsaved;
    pf_db_end(db, NULL);
    pf_db_free_cache(db);
    if (!changed && pf_now() < journal->prune_at)
        return;
    journal->prune_at = pf_now() + PRUNE_EVERY;

    pf_db_begin(db, PF_DB_WRITE);
    PfLimits limits = pf_limits_update(db, days * PF_DAY_MS, INT64_MAX);
    int64_t expired = pf_limits_last_expired(db, "changes", limits);
    int64_t newest = pf_db_run(db, "SELECT max(id) FROM changes", "");
    int64_t last = MIN(expired, newest - MIN_CHANGES);
    pf_db_run(db, "DELETE FROM changes WHERE id <= ?", "i", last);
    pf_db_run(db, "DELETE FROM deltas WHERE change <= ?", "i", last);
    pf_db_end(db, NULL);
}

void pf_journal_problems(PfJournal *journal, GPtrArray *problems)
{
    pf_journal_migrate(journal, NULL);
    pf_journal_db_problems(journal->db, problems);
}
