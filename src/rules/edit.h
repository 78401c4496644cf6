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

/* A new array with an edit for each PfDelta, to its `after`. It borrows from `deltas`. */
PfEdit *pf_edits_new(PfEditKind kind, const GPtrArray *deltas);

/* The PfDeltas that `edits` come to, leaving out those that change nothing. */
GPtrArray *pf_edits_resolve(const PfRules *rules, const PfEdit *edits, size_t count,
                            GError **error);
