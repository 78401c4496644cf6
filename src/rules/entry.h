/*
 * One entry of a rule: a line of its file on the mount, and a string in rules.json. It is a path,
 * and perhaps conditions:
 *
 *     prompts/public code.md if channel:discord unless "mention:ship it"
 *
 * A path that would read as something else stands in double quotes: "what if x:y.md".
 */
#pragma once

#include "base/strings.h"

typedef struct {
    bool unless;
    char *router;
    char *key;  /* in which * stands for any run of characters */
    char *text; /* all of it, for messages */
} PfCondition;

/* A shared, immutable value. */
typedef struct {
    char *text; /* as written */
    char *path;
    GPtrArray *conditions; /* of PfCondition */
    char *fault;           /* why the conditions are malformed, or NULL */
} PfEntry;

PfEntry *pf_entry_parse(const char *text);
/* The text of an entry. Each of `ifs` and `unlesses`, which may be NULL, must be ROUTER:KEY. */
char *pf_entry_format(const char *path, char *const *ifs, char *const *unlesses, GError **error);
/* Whether a path has a word in it that was probably meant to start a condition. */
bool pf_path_hints_at_condition(const char *path);

/* A PfEntry for each of `lines`. */
GPtrArray *pf_entries_parse(char *const *lines);
/* The entries as written. `entries` may be NULL, for none. */
char **pf_entries_lines(const GPtrArray *entries);
