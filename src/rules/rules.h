/*
 * A set of rules: a shared, immutable value.
 *
 * The set is stored as the very text that we write to rules.json, sorted with one rule a line, plus
 * the offset of each line. So a lookup is a binary search, and a change is a splice that needs no
 * serialising however many rules there are.
 */
#pragma once

#include "rules/delta.h"

typedef struct PfRules PfRules;

/* Parses the UTF-8 text of a rules file. `name` is for the error. */
PfRules *pf_rules_parse(const char *name, PfText *text, GError **error);
PfRules *pf_rules_empty(void);

/* The file that holds exactly these rules. Borrowed. */
PfText *pf_rules_text(const PfRules *rules);
/* Equal for equal sets, and kept up to date at the cost of the change alone. */
uint64_t pf_rules_fingerprint(const PfRules *rules);

/* Rules are numbered in the order of their names. The results are new. */
size_t pf_rules_count(const PfRules *rules);
char *pf_rules_name(const PfRules *rules, size_t index);
char **pf_rules_paths(const PfRules *rules, size_t index);

/* The paths of one rule, or NULL if there is none. */
char **pf_rules_get(const PfRules *rules, const char *name);
/* Whether the name of any rule starts with `prefix`. */
bool pf_rules_have_prefix(const PfRules *rules, const char *prefix);
/* The name of a rule that is `prefix`, then `rest` in any letter case; or NULL. */
char *pf_rules_find_any_case(const PfRules *rules, const char *prefix, const char *rest);
/* The keys of the conditions on `router`, sorted. It takes a quick pass over all the rules. */
GPtrArray *pf_rules_condition_keys(const PfRules *rules, const char *router);
/* Whether a rule, or a condition in one, depends on `router`. */
bool pf_rules_use_router(const PfRules *rules, const char *router);
/* The keys that `router` has rules for, sorted. */
GPtrArray *pf_rules_keys(const PfRules *rules, const char *router);

/* The set with each delta's `after` in place. No name may come twice. Sorts `deltas`. */
PfRules *pf_rules_apply(const PfRules *rules, GPtrArray *deltas);
/* The PfDeltas that lead from one set to another, sorted. */
GPtrArray *pf_rules_diff(const PfRules *from, const PfRules *to);

/* Checks that a name, or that of each PfDelta, has the form ROUTER:KEY. */
bool pf_rule_check_name(const char *name, GError **error);
bool pf_rule_check_names(const GPtrArray *deltas, GError **error);
