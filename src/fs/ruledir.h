/* The folder rules/, where editors' temporary files lie beside the rules. They live in memory. */
#pragma once

#include "fs/draft.h"

/* A shared value. It starts with the files that the last daemon left, made of `drafts`. */
PfRuleDir *pf_ruledir_new(PfVault *vault, GHashTable *drafts);

/* These fill rows of pf_kinds. */
PfListFunc pf_list_rules;
PfReadFunc pf_tempfile_read;
PfOpenFunc pf_tempfile_open;
PfRemoveFunc pf_tempfile_remove;

bool pf_tempfile_exists(const PfPlace *place);

/* Renaming a temporary file onto a rule writes the rule. The other way round, it copies it. */
bool pf_ruledir_rename(const PfPlace *from, const PfPlace *to, GError **error);

extern const PfDraftType pf_temp_draft;
