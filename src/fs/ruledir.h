/* The folder rules/: its rule files (rulefile.c), and editors' temporary ones (scratch.c). */
#pragma once

#include "fs/draft.h"

/* The latest unlink of a rule. */
typedef struct {
    pid_t pid;
    int64_t time;
    int64_t batch;
    char *rule;
    char **paths;
} PfRemoval;

/* The latest rule that was made, which may turn out to be the temporary file of a save. */
typedef struct {
    int64_t time;
    int64_t batch;
    char *rule;
} PfCreation;

/* A shared value. */
struct PfRuleDir {
    pthread_mutex_t lock;  /* guards all below */
    GHashTable *scratches; /* of PfDraft, by name; every descriptor shares the one draft */
    PfRemoval removal;
    PfCreation creation;
};

PfRuleDir *pf_ruledir_new(void);

/* These fill rows of pf_kinds. */
bool pf_is_rule_file(const char *name);
PfListFunc pf_list_rules;
PfReadFunc pf_rulefile_read, pf_scratch_read;
PfOpenFunc pf_rulefile_open, pf_scratch_open;
PfRemoveFunc pf_rulefile_remove, pf_scratch_remove;

bool pf_scratch_exists(const PfPlace *place);
/* Makes or replaces one. */
bool pf_scratch_put(const PfPlace *place, const PfText *bytes, GError **error);
bool pf_scratch_move(const PfPlace *from, const PfPlace *to, GError **error);
void pf_scratch_list(PfRuleDir *dir, GPtrArray *names);

/* Stores a draft that began as a temporary file, if it has since been renamed onto a rule. */
bool pf_rulefile_store_renamed(PfDraft *draft, PfMoment moment, GError **error);

/* Onto a rule it is a write, and from a rule to a temporary name it is a copy. */
bool pf_ruledir_rename(const PfPlace *from, const PfPlace *to, GError **error);

/* Whether the caller at `place` may change anything in rules/. */
bool pf_ruledir_check_writer(const PfPlace *place, GError **error);
