/* Who asks for a change to the rules, and what they may do. */
#pragma once

#include "rules/edit.h"
#include "snapshot/snapshot.h"

#include <sys/types.h>

typedef struct {
    uid_t uid;
    const char *via; /* for the journal */
    pid_t pid;       /* of the program to name there, or 0 */
    int64_t batch;   /* consecutive changes with the same one undo together; 0 for a new one */
    bool dry_run;

    bool confined;   /* an agent: it sees no workspace text, and points rules only into the roots */
    char **prefixes; /* if confined, it changes only rules whose names start with one of these */
} PfCaller;

int64_t pf_batch_new(void);

/* Whether `name` is a rule's name, with a router that exists. */
bool pf_check_rule_name(const PfSnapshot *snapshot, const char *name, GError **error);
/* Whether `caller` may make each edit, and its names and files are sound. */
bool pf_authorize_edits(const PfSnapshot *snapshot, const PfCaller *caller, const PfEdit *edits,
                        size_t count, GError **error);
