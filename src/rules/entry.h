/* One entry of a rule: a line of its file on the mount, and a string in rules.json. */
#pragma once

#include "base/strings.h"

/* A shared, immutable value. */
typedef struct {
    char *text; /* as written */
    char *path; /* as written */
} PfEntry;

PfEntry *pf_entry_parse(const char *text);
/* A PfEntry for each of `lines`. */
GPtrArray *pf_entries_parse(char *const *lines);
/* The entries as written. `entries` may be NULL, for none. */
char **pf_entries_lines(const GPtrArray *entries);
