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

/* A shared value. */
struct PfRuleDir {
    pthread_mutex_t lock;  /* guards all below */
    GHashTable *scratches; /* of PfDraft, by name; every descriptor shares the one draft */
    PfRemoval removal;
};

PfRuleDir *pf_rule_dir_new(void);

/* These fill rows of pf_kinds. */
bool pf_is_rule_file(const char *name);
GPtrArray *pf_rules_list(const PfPlace *place, GError **error);
PfVersion *pf_rule_read(const PfPlace *place, GError **error);
PfDraft *pf_rule_open(const PfPlace *place, int flags, GError **error);
bool pf_rule_remove(const PfPlace *place, GError **error);
PfVersion *pf_scratch_read(const PfPlace *place, GError **error);
PfDraft *pf_scratch_open(const PfPlace *place, int flags, GError **error);
bool pf_scratch_remove(const PfPlace *place, GError **error);

bool pf_scratch_exists(const PfPlace *place);
/* Makes or replaces one. */
bool pf_scratch_put(const PfPlace *place, const PfText *bytes, GError **error);
void pf_scratch_list(PfRuleDir *dir, GPtrArray *names);

/* Onto a rule it is a write, and from a rule to a temporary name it is a copy. */
bool pf_rules_rename(const PfPlace *from, const PfPlace *to, GError **error);

/* Whether the caller at `place` may change anything in rules/. */
bool pf_rules_check_writer(const PfPlace *place, GError **error);
