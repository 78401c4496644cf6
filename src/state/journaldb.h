/* journal.db, which holds both the rule journal and the last good answers. */
#pragma once

#include "state/db.h"

PfDb *pf_journal_db_new(const char *folder);
/* Like pf_db_problems(), but a failed write is first tried again, as writes here are rare. */
void pf_journal_db_problems(PfDb *db, GPtrArray *problems);
