/* What the files of journal/ share. */
#pragma once

#include "journal/journal.h"
#include "state/spool.h"

struct PfJournal {
    PfDb *db;
    char *folder;
    int64_t prune_at;
};

/* journal.c. Needs a transaction that writes. */
void pf_journal_insert(PfDb *db, const PfJournalEntry *entry);

/* oldspool.c. Migrate before each use of the database, so that changes stay in order. */
bool pf_journal_migrate(PfJournal *journal, GError **error);
