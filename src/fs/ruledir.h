/* The folder rules/, where editors' temporary files lie beside the rules. They live in memory. */
#pragma once

#include "fs/place.h"

PfRuleDir *pf_ruledir_new(void); /* a shared value */

/* These fill rows of pf_kinds. */
PfListFunc pf_list_rules;
PfReadFunc pf_tempfile_read;
PfOpenFunc pf_tempfile_open;
PfRemoveFunc pf_tempfile_remove;

bool pf_tempfile_exists(const PfPlace *place);

/* Renaming a temporary file onto a rule writes the rule. The other way round, it copies it. */
bool pf_ruledir_rename(const PfPlace *from, const PfPlace *to, GError **error);
