/* What a caller wants done to the rules, said before it is known what they are by then. */
#pragma once

#include "rules/rules.h"

typedef enum {
    PF_EDIT_SET,      /* to `paths` */
    PF_EDIT_APPEND,   /* `paths`, making the rule if need be */
    PF_EDIT_REMOVE,   /* the rule, which must exist */
    PF_EDIT_MOVE,     /* the rule named `from` to this name */
    PF_EDIT_RESTORE,  /* to `paths`, or to no rule; if `expected` is given, only from that value */
    PF_EDIT_WITHDRAW, /* `paths` that were appended, leaving what others added since */
} PfEditKind;

/* All is borrowed. */
typedef struct {
    PfEditKind kind;
    const char *name;
    char *const *paths;
    char *const *expected;
    const char *from;
} PfEdit;

/* The PfDeltas that `edits` come to, leaving out those that change nothing. */
GPtrArray *pf_edits_resolve(const PfRules *rules, const PfEdit *edits, size_t count,
                            GError **error);

/* The paths in the UTF-8 text of a rule's file: one a line, trimmed, blank lines aside. */
char **pf_rule_parse_lines(const char *text, size_t len);
/* The same, from its bytes. Unless they are `whole`, a last line with no newline is left out. */
char **pf_rule_parse_bytes(const char *bytes, size_t len, bool whole, GError **error);
/* That text, from the paths. */
PfText *pf_rule_format_lines(char *const *paths);
