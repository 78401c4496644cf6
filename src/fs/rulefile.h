/* The files in rules/ that are rules. */
#pragma once

#include "fs/draft.h"

/* A shared value. It remembers recent steps, to tell which of them make up one save. */
PfRuleFiles *pf_rulefiles_new(void);

/* These fill a row of pf_kinds. */
bool pf_is_rule_file(const char *name);
PfListFunc pf_rulefile_list;
PfReadFunc pf_rulefile_read;
PfOpenFunc pf_rulefile_open;
PfRemoveFunc pf_rulefile_remove;

/* Sets the rule that the file `name` stands for to the paths in `bytes`. */
bool pf_rulefile_write(const PfPlace *place, const char *name, const PfText *bytes, GError **error);
bool pf_rulefile_rename(const PfPlace *from, const PfPlace *to, GError **error);

/* Whether the caller at `place` may change anything in rules/. */
bool pf_rulefile_check_writer(const PfPlace *place, GError **error);

extern const PfDraftType pf_rule_draft;
