/* Which files of a folder become rules, and under which keys. */
#pragma once

#include "base/strings.h"

typedef struct {
    GPtrArray *files;   /* paths that start with the folder, in the order of their names */
    GPtrArray *keys;    /* one for each file; they may repeat */
    GPtrArray *skipped; /* "path: why", with paths that start below the folder */
} PfRuleFolder;

/* Fails if any part of the folder cannot be listed. Clear `found` either way. */
bool pf_rule_folder_scan(PfRuleFolder *found, const char *folder, GError **error);
void pf_rule_folder_clear(PfRuleFolder *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfRuleFolder, pf_rule_folder_clear)
