#include "snapshot/compare.h"

#include "base/diff.h"
#include "snapshot/composition.h"
#include "snapshot/turntext.h"

typedef struct {
    const PfSnapshot *snapshot;
    PfBuild *base; /* of the agent at hand; NULL if it cannot be built */
} Side;

typedef struct {
    Side old, new;
    PfCompareOptions options;
    PfRuleFilter *filter;
    bool routed_alike; /* the agent at hand has the same keys and turns on both sides */
    GString *own_diff; /* its diffs so far, if `options` asks for them */

    cJSON *base_changes, *turn_changes;
    GHashTable *by_diff;  /* the list of agents of a change, by its trigger and its diff's digest */
    GHashTable *by_texts; /* the same, by its trigger and both prompts' hashes, to spare a diff */
} Comparison;

/* The text that `build`, which may be NULL, adds to its base, or all if it has none. */
static PfText *text_of(const Side *side, const PfBuild *build, bool public_only)
{
    const char *separator = pf_snapshot_settings(side->snapshot)->separator;
    if (build && public_only)
        return pf_build_public_text(build, separator);
    if (build && !build->base)
        return pf_ref(build->text);
    for (guint i = 0; build && i < build->parts->len; i++) {
        const PfPart *part = build->parts->pdata[i];
        if (part->bytes)
            return pf_text_new(build->text->str + part->offset, build->text->len - part->offset);
    }
    return pf_text_new("", 0);
}

static bool texts_differ(const Comparison *comparison, const PfBuild *before, const PfBuild *after)
{
    pf_auto(PfText) old = text_of(&comparison->old, before, false);
    pf_auto(PfText) new = text_of(&comparison->new, after, false);
    return !pf_text_equal(old, new);
}

/* The list of agents of the change that has this difference. */
static cJSON *find_change(Comparison *comparison, const char *when, const PfBuild *before,
                          const PfBuild *after)
{
    pf_auto(PfText) old = text_of(&comparison->old, before, comparison->options.public_only);
    pf_auto(PfText) new = text_of(&comparison->new, after, comparison->options.public_only);
    pf_auto(PfDiff) diff = pf_diff_new(old, new);
    g_autofree char *key = g_strconcat(pf_diff_digest(diff).hex, when, NULL);
    cJSON *agents = g_hash_table_lookup(comparison->by_diff, key);
    if (agents && !comparison->own_diff)
        return agents;

    g_autofree char *label =
        g_strconcat(comparison->new.base->agent, when ? "/turn" : "/SYSTEM.md", NULL);
    g_autofree char *text = pf_diff_unified(diff, label, label);
    if (comparison->own_diff)
        g_string_append(comparison->own_diff, text);
    if (agents)
        return agents;
    cJSON *change = pf_json_append(when ? comparison->turn_changes : comparison->base_changes);
    agents = cJSON_AddArrayToObject(change, "agents");
    pf_json_put(change, "when", when);
    pf_json_put(change, "diff", text);
    g_hash_table_insert(comparison->by_diff, g_steal_pointer(&key), agents);
    return agents;
}

/* Returns whether the two differ. Either may be NULL. */
static bool compare_builds(Comparison *comparison, const char *when, const PfBuild *before,
                           const PfBuild *after)
{
    if (!texts_differ(comparison, before, after))
        return false;
    /* A turn's hash is that of its base too, so the bases' say where its own text starts. */
    const PfBuild *builds[] = {before, after, comparison->old.base, comparison->new.base};
    g_autoptr(GString) key = g_string_new(when);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
        g_string_append(key, builds[i] ? builds[i]->hash.hex : "-");
    cJSON *agents =
        comparison->own_diff ? NULL : g_hash_table_lookup(comparison->by_texts, key->str);
    if (!agents) {
        agents = find_change(comparison, when, before, after);
        g_hash_table_insert(comparison->by_texts, g_strdup(key->str), agents);
    }
    cJSON_AddItemToArray(agents, cJSON_CreateString(comparison->new.base->agent));
    return true;
}

static bool has_same_keys(const PfRoute *a, const PfRoute *b)
{
    bool same = g_str_equal(a->router, b->router) && a->lost == b->lost &&
                a->matches->len == b->matches->len;
    for (guint i = 0; same && i < a->matches->len; i++)
        same = g_str_equal(((PfMatch *)a->matches->pdata[i])->key,
                           ((PfMatch *)b->matches->pdata[i])->key);
    return same;
}

static bool is_routed_alike(const Side *old, const Side *new)
{
    bool same = old->base &&
                old->base->routes->len == new->base->routes->len &&pf_strv_equal(
                                              (char **)pf_snapshot_router_names(old->snapshot),
                                              (char **)pf_snapshot_router_names(new->snapshot)) &&
                pf_snapshot_turns_get_rules(old->snapshot, old->base) ==
                    pf_snapshot_turns_get_rules(new->snapshot, new->base);
    for (guint i = 0; same && i < old->base->routes->len; i++)
        same = has_same_keys(old->base->routes->pdata[i], new->base->routes->pdata[i]);
    return same;
}

/* Whether two builds of one rule have the same text, also in each part and before variables. */
static bool has_same_parts(const PfBuild *a, const PfBuild *b)
{
    bool same = a && b && pf_text_equal(a->text, b->text) && a->parts->len == b->parts->len;
    for (guint i = 0; same && i < a->parts->len; i++) {
        const GPtrArray *ours = ((PfPart *)a->parts->pdata[i])->files;
        const GPtrArray *theirs = ((PfPart *)b->parts->pdata[i])->files;
        same = ours->len == theirs->len;
        for (guint j = 0; same && j < ours->len; j++)
            same = pf_text_equal(((PfFile *)ours->pdata[j])->bytes,
                                 ((PfFile *)theirs->pdata[j])->bytes);
    }
    return same;
}

/* Whether both sides have the same entries in the rule. */
static bool has_same_entries(const Side *old, const Side *new, const char *rule)
{
    g_auto(GStrv) before = pf_rules_get(pf_snapshot_rules(old->snapshot), rule);
    g_auto(GStrv) after = pf_rules_get(pf_snapshot_rules(new->snapshot), rule);
    return pf_strv_equal(before, after);
}

static bool may_differ(const char *rule, void *data)
{
    const Comparison *comparison = data;
    const Side *old = &comparison->old;
    const Side *new = &comparison->new;
    if (!comparison->routed_alike || !has_same_entries(old, new, rule))
        return true;
    pf_auto(PfBuild) before = pf_snapshot_rule_alone(old->snapshot, old->base, rule);
    pf_auto(PfBuild) after = pf_snapshot_rule_alone(new->snapshot, new->base, rule);
    return !has_same_parts(before, after);
}

static GHashTable *turn_texts(const Side *side, PfRuleFilter *filter, GPtrArray *triggers)
{
    GHashTable *texts = side->base ? pf_snapshot_turn_texts(side->snapshot, side->base, filter)
                                   : pf_table_new(NULL);
    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(texts, NULL);
    pf_strings_extend_strv(triggers, keys);
    return texts;
}

static bool compare_turns(Comparison *comparison)
{
    g_autoptr(GString) kind = g_string_new(NULL);
    if ((comparison->routed_alike = is_routed_alike(&comparison->old, &comparison->new))) {
        pf_snapshot_append_kind(comparison->old.snapshot, comparison->old.base, kind);
        pf_snapshot_append_kind(comparison->new.snapshot, comparison->new.base, kind);
    }
    pf_rule_filter_select(comparison->filter, kind->str);
    g_autoptr(GPtrArray) triggers = pf_strings_new();
    g_autoptr(GHashTable) before = turn_texts(&comparison->old, comparison->filter, triggers);
    g_autoptr(GHashTable) after = turn_texts(&comparison->new, comparison->filter, triggers);
    pf_strings_sort_unique(triggers);
    bool differs = false;
    PF_EACH (char, when, triggers)
        differs |= compare_builds(comparison, when, g_hash_table_lookup(before, when),
                                  g_hash_table_lookup(after, when));
    return differs;
}

static bool compare_agent(Comparison *comparison, const char *agent, GPtrArray *failures)
{
    Side *old = &comparison->old;
    Side *new = &comparison->new;
    g_autoptr(GError) error = NULL;
    PfRequest request = {agent, .arrival = pf_now()};
    pf_auto(PfComposition) before = pf_snapshot_compose(old->snapshot, &request, NULL, NULL);
    /* So a router that both have runs once, and one that now fails has its last good answer. */
    pf_auto(PfComposition) after = pf_snapshot_compose(new->snapshot, &request, before, &error);
    if (!after) {
        pf_strings_add(failures, "%s", error->message);
        return false;
    }
    old->base = before ? pf_composition_build(before) : NULL;
    new->base = pf_composition_build(after);
    bool differs = compare_builds(comparison, NULL, old->base, new->base);
    return compare_turns(comparison) || differs;
}

/* Puts the ids that only `ours` has under `key`. Both lists are sorted. */
static void put_missing(cJSON *report, const char *key, const GPtrArray *ours,
                        const GPtrArray *theirs)
{
    cJSON *list = cJSON_AddArrayToObject(report, key);
    guint at = 0;
    PF_EACH (char, agent, ours) {
        while (at < theirs->len && strcmp(theirs->pdata[at], agent) < 0)
            at++;
        if (at == theirs->len || !g_str_equal(theirs->pdata[at], agent))
            cJSON_AddItemToArray(list, cJSON_CreateString(agent));
    }
}

static GPtrArray *list_agents(const PfSnapshot *from, const PfSnapshot *to, cJSON *report)
{
    GPtrArray *agents = pf_snapshot_agents(from, PF_RUN_ALL);
    g_autoptr(GPtrArray) later = pf_snapshot_agents(to, PF_RUN_ALL);
    put_missing(report, "added", later, agents);
    put_missing(report, "removed", agents, later);
    for (const cJSON *id = pf_json_get(report, "added")->child; id; id = id->next)
        g_ptr_array_add(agents, g_strdup(id->valuestring));
    pf_strings_sort_unique(agents);
    return agents;
}

cJSON *pf_snapshots_compare(const PfSnapshot *from, const PfSnapshot *to, PfCompareOptions options,
                            GPtrArray *failures)
{
    cJSON *report = cJSON_CreateObject();
    cJSON *changes = cJSON_AddArrayToObject(report, "changes");
    g_autoptr(GPtrArray) agents = list_agents(from, to, report);
    cJSON *each = options.each_agent ? cJSON_AddArrayToObject(report, "agents") : NULL;
    g_autoptr(GPtrArray) turn_rules = pf_strings_new();
    pf_snapshot_turn_rules(from, turn_rules);
    pf_snapshot_turn_rules(to, turn_rules);
    pf_strings_sort_unique(turn_rules);

    g_autoptr(cJSON) turn_changes = cJSON_CreateArray();
    g_autoptr(GHashTable) by_diff = pf_table_new(NULL);
    g_autoptr(GHashTable) by_texts = pf_table_new(NULL);
    Comparison comparison = {{from},
                             {to},
                             options,
                             .base_changes = changes,
                             .turn_changes = turn_changes,
                             .by_diff = by_diff,
                             .by_texts = by_texts};
    pf_auto(PfRuleFilter) filter = comparison.filter =
        pf_rule_filter_new(turn_rules, may_differ, &comparison);
    int64_t changed = 0;
    for (guint i = 0; i < agents->len; i++) {
        g_autoptr(GString) own_diff = comparison.own_diff = each ? g_string_new(NULL) : NULL;
        bool differs = compare_agent(&comparison, agents->pdata[i], failures);
        changed += differs;
        if (differs && each) {
            cJSON *item = pf_json_append(each);
            pf_json_put(item, "agent", agents->pdata[i]);
            pf_json_put(item, "diff", own_diff->str);
        }
        if (options.progress)
            options.progress(i + 1, agents->len);
    }
    while (turn_changes->child)
        cJSON_AddItemToArray(changes, cJSON_DetachItemFromArray(turn_changes, 0));
    pf_json_put_int(report, "changed", changed);
    pf_json_put_int(report, "compared", agents->len);
    return report;
}
