/* Version 0.1 wrote rule changes to a spool first. This takes in what it left there. */
#include "journal/private.h"

/* The fields of an entry in the spool. */
enum {
    NUMBERS,
    WHO,
    VIA,
    DELTAS,
    FIELDS
};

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
    pf_journal_insert(db, &entry);
    return true;
}

bool pf_journal_migrate(PfJournal *journal, GError **error)
{
    pf_auto(PfSpool) spool = pf_spool_new(journal->db, journal->folder, "journal-1.spool", FIELDS);
    bool stored = pf_spool_settle(spool, unspool, journal->db, error);
    pf_spool_remove_if_empty(spool);
    return stored;
}
