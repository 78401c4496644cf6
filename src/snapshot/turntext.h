/* The text that only a turn gets: turn rules, and entries with a condition on the turn. */
#pragma once

#include "compose/build.h"
#include "snapshot/snapshot.h"

/* Appends the name of each rule whose router routes on the turn. */
void pf_snapshot_turn_rules(const PfSnapshot *snapshot, GPtrArray *names);
/* Whether the layout of `base` gives its turns any rules. */
bool pf_snapshot_turns_get_rules(const PfSnapshot *snapshot, const PfBuild *base);

/* All entries of `route`, whatever their conditions; after `base` unless that is NULL. */
PfBuild *pf_snapshot_route_alone(const PfSnapshot *snapshot, PfRoute *route, PfBuild *base,
                                 GError **error);

/*
 * Finds the rules that are worth composing for each agent, out of what may be thousands. `test` is
 * asked once for each rule and each kind of agent, and must give the same answer for all of a kind.
 */
typedef struct PfRuleFilter PfRuleFilter; /* a shared value */
typedef bool PfRuleTest(const char *rule, void *data);
PfRuleFilter *pf_rule_filter_new(GPtrArray *turn_rules, PfRuleTest *test, void *data);
/* Says what kind of agent comes next. */
void pf_rule_filter_select(PfRuleFilter *filter, const char *kind);

/* Appends what pf_snapshot_rule_alone() depends on in `base`, apart from the agent's id. */
void pf_snapshot_append_kind(const PfSnapshot *snapshot, const PfBuild *base, GString *kind);
/* All entries of a rule, whatever their conditions and what `base` holds. NULL if too long. */
PfBuild *pf_snapshot_rule_alone(const PfSnapshot *snapshot, const PfBuild *base, const char *rule);

/*
 * What turns can add to `base` through the rules that pass `filter`. A table of PfBuild, by what
 * fires it: "channel:discord", or "channel:discord and not model:small-*".
 */
GHashTable *pf_snapshot_turn_texts(const PfSnapshot *snapshot, PfBuild *base, PfRuleFilter *filter);
