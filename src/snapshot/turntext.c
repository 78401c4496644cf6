#include "snapshot/turntext.h"

#include "compose/compose.h"
#include "snapshot/private.h"

/* What is known for one kind of agent. */
typedef struct {
    GPtrArray *turn_rules; /* the names of those that pass */
    GHashTable *verdicts;  /* by the name of any other rule: itself if it passes, else NULL */
} Kind;

struct PfRuleFilter {
    GPtrArray *turn_rules;
    PfRuleTest *test;
    void *data;
    GHashTable *kinds; /* of Kind */
    Kind *kind;
};

static void kind_clear(void *data)
{
    Kind *kind = data;
    g_ptr_array_unref(kind->turn_rules);
    g_hash_table_unref(kind->verdicts);
}

static void filter_clear(void *data)
{
    PfRuleFilter *filter = data;
    g_ptr_array_unref(filter->turn_rules);
    g_hash_table_unref(filter->kinds);
}

PfRuleFilter *pf_rule_filter_new(GPtrArray *turn_rules, PfRuleTest *test, void *data)
{
    PfRuleFilter *filter = pf_new(PfRuleFilter, filter_clear);
    *filter = (PfRuleFilter){g_ptr_array_ref(turn_rules), test, data, pf_table_new(pf_unref)};
    return filter;
}

void pf_rule_filter_select(PfRuleFilter *filter, const char *kind)
{
    if ((filter->kind = g_hash_table_lookup(filter->kinds, kind)))
        return;
    filter->kind = pf_new(Kind, kind_clear);
    *filter->kind = (Kind){g_ptr_array_new(), pf_table_new(NULL)};
    g_hash_table_insert(filter->kinds, g_strdup(kind), filter->kind);
    PF_EACH (char, rule, filter->turn_rules)
        if (filter->test(rule, filter->data))
            g_ptr_array_add(filter->kind->turn_rules, rule);
}

static bool passes(PfRuleFilter *filter, const char *rule)
{
    void *verdict;
    if (!g_hash_table_lookup_extended(filter->kind->verdicts, rule, NULL, &verdict)) {
        char *name = g_strdup(rule);
        verdict = filter->test(rule, filter->data) ? name : NULL;
        g_hash_table_insert(filter->kind->verdicts, name, verdict);
    }
    return verdict;
}

static bool is_turn_rule(const PfSnapshot *snapshot, const char *rule)
{
    g_autofree char *router = g_strndup(rule, strcspn(rule, ":"));
    return pf_snapshot_is_turn_router(snapshot, router);
}

void pf_snapshot_turn_rules(const PfSnapshot *snapshot, GPtrArray *names)
{
    PF_EACH (char, router, snapshot->turn_names) {
        g_autoptr(GPtrArray) keys = pf_rules_keys(snapshot->parts.rules, router);
        PF_EACH (char, key, keys)
            pf_strings_add(names, "%s:%s", router, key);
    }
}

bool pf_snapshot_turns_get_rules(const PfSnapshot *snapshot, const PfBuild *base)
{
    const PfLayout *layout = g_hash_table_lookup(snapshot->parts.setup->layouts, base->layout);
    for (guint i = 0; layout && i < layout->turn->len; i++)
        if (((PfSection *)layout->turn->pdata[i])->kind == PF_SECTION_RULES)
            return true;
    return false;
}

static GPtrArray *trials_of(const PfSnapshot *snapshot, const char *agent)
{
    g_autoptr(GPtrArray) clashes = pf_strings_new(); /* the base has these as problems */
    return pf_trial_set_choose(snapshot->parts.trials, agent, clashes);
}

void pf_snapshot_append_kind(const PfSnapshot *snapshot, const PfBuild *base, GString *kind)
{
    g_autoptr(GPtrArray) trials = trials_of(snapshot, base->agent);
    PF_EACH (PfTrial, trial, trials)
        g_string_append_printf(kind, "%s/", trial->name);
    g_string_append_c(kind, '\n');
}

static void add_route(GPtrArray *routes, const char *rule)
{
    g_autofree char *router = g_strndup(rule, strcspn(rule, ":"));
    g_ptr_array_add(routes, pf_route_new(router, (char *[]){strchr(rule, ':') + 1, NULL}));
}

/* `choices` alone, for `agent` or else for one in no trial; after `base` unless that is NULL. */
static PfBuild *compose(const PfSnapshot *snapshot, const char *agent, PfBuild *base,
                        GArray *choices, GError **error)
{
    const PfParts *parts = &snapshot->parts;
    g_autoptr(GPtrArray) routes = pf_routes_new();
    g_autoptr(GPtrArray) sections = g_ptr_array_new();
    PfSection section = {.kind = PF_SECTION_RULES};
    g_ptr_array_add(sections, &section);
    pf_auto(PfInputs) inputs = pf_inputs_new(parts->home->sources);
    g_autoptr(GPtrArray) trials = agent ? trials_of(snapshot, agent) : NULL;
    PfRecipe recipe = {
        .agent = agent ? agent : "any",
        .home = parts->home->folder,
        .layout = &(PfLayout){sections, sections},
        .separator = parts->setup->settings->separator,
        .bounds = parts->setup->bounds,
        .inputs = inputs,
        .routes = routes,
        .choices = choices,
        .base = base,
        .trials = trials && trials->len ? trials : NULL,
    };
    return pf_compose(&recipe, error);
}

PfBuild *pf_snapshot_route_alone(const PfSnapshot *snapshot, PfRoute *route, PfBuild *base,
                                 GError **error)
{
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    g_ptr_array_add(routes, route);
    g_autoptr(GArray) choices = pf_choose_all(routes);
    return compose(snapshot, base ? base->agent : NULL, base, choices, error);
}

PfBuild *pf_snapshot_rule_alone(const PfSnapshot *snapshot, const PfBuild *base, const char *rule)
{
    g_autoptr(GPtrArray) routes = pf_routes_new();
    add_route(routes, rule);
    pf_routes_look_up(routes, snapshot->parts.rules);
    g_autoptr(GArray) choices = pf_choose_all(routes);
    return compose(snapshot, base->agent, NULL, choices, NULL);
}

static char *trigger_of(const PfSnapshot *snapshot, const PfChoice *choice, bool of_turn_rule)
{
    GString *when = g_string_new(of_turn_rule ? choice->rule : NULL);
    PF_EACH (PfCondition, condition, choice->entry->conditions)
        if (pf_snapshot_is_turn_router(snapshot, condition->router))
            g_string_append_printf(when, "%s%s%s:%s", when->len ? " and " : "",
                                   condition->unless ? "not " : "", condition->router,
                                   condition->key);
    return g_string_free(when, false);
}

/* Sorts into lists of PfChoice, by their trigger, the entries of `routes` that a turn can get. */
static GHashTable *choose(const PfSnapshot *snapshot, const GPtrArray *routes, PfRuleFilter *filter)
{
    GHashTable *lists = pf_table_new((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) choices =
        pf_choose(&(PfKeys){routes, NULL, (const char **)snapshot->turn_names->pdata});
    for (guint i = 0; i < choices->len; i++) {
        PfChoice choice = g_array_index(choices, PfChoice, i);
        bool of_turn_rule = pf_snapshot_is_turn_router(snapshot, choice.route->router);
        if (of_turn_rule ? choice.verdict == PF_LEFT_OUT
                         : choice.verdict != PF_FOR_TURNS || !passes(filter, choice.rule))
            continue;
        g_autofree char *when = trigger_of(snapshot, &choice, of_turn_rule);
        if (!g_hash_table_contains(lists, when))
            g_hash_table_insert(lists, g_strdup(when), g_array_new(false, false, sizeof choice));
        choice.verdict = choice.verdict == PF_FOR_TURNS ? PF_TAKEN : choice.verdict;
        g_array_append_val(g_hash_table_lookup(lists, when), choice);
    }
    return lists;
}

GHashTable *pf_snapshot_turn_texts(const PfSnapshot *snapshot, PfBuild *base, PfRuleFilter *filter)
{
    GHashTable *texts = pf_table_new(pf_unref);
    if (!pf_snapshot_turns_get_rules(snapshot, base))
        return texts;
    g_autoptr(GPtrArray) routes = pf_routes_new();
    PF_EACH (char, rule, filter->kind->turn_rules)
        if (is_turn_rule(snapshot, rule))
            add_route(routes, rule);
    pf_routes_look_up(routes, snapshot->parts.rules);
    for (guint i = 0; i < base->routes->len; i++)
        g_ptr_array_insert(routes, (int)i, pf_retain(base->routes->pdata[i]));

    g_autoptr(GHashTable) lists = choose(snapshot, routes, filter);
    GHashTableIter iter;
    char *when;
    GArray *choices;
    g_hash_table_iter_init(&iter, lists);
    while (g_hash_table_iter_next(&iter, (void **)&when, (void **)&choices)) {
        PfBuild *build = compose(snapshot, base->agent, base, choices, NULL);
        if (build)
            g_hash_table_insert(texts, g_strdup(when), build);
    }
    return texts;
}
