#include "service/fleet.h"

#include "service/private.h"
#include "snapshot/composition.h"
#include "snapshot/turntext.h"

typedef struct {
    PfFleetPass pass;
    const PfSnapshot *snapshot;
    PfRuleFilter *filter;
    PfBuild *base; /* of the agent at hand */
} Search;

static bool is_wanted_rule(const char *rule, void *data)
{
    const Search *search = data;
    pf_auto(PfBuild) alone = pf_snapshot_rule_alone(search->snapshot, search->base, rule);
    return !alone || search->pass.wants(alone, search->pass.data);
}

static void find_turns(Search *search, GPtrArray *turns)
{
    g_autoptr(GString) kind = g_string_new(NULL);
    pf_snapshot_append_kind(search->snapshot, search->base, kind);
    pf_rule_filter_select(search->filter, kind->str);
    g_autoptr(GHashTable) texts =
        pf_snapshot_turn_texts(search->snapshot, search->base, search->filter);
    g_autofree char **triggers = (char **)g_hash_table_get_keys_as_array(texts, NULL);
    PF_EACH_STRING (when, triggers)
        if (search->pass.wants(g_hash_table_lookup(texts, when), search->pass.data))
            g_ptr_array_add(turns, g_strdup(when));
    pf_strings_sort_unique(turns);
}

static void visit_agent(Search *search, const char *agent, GPtrArray *problems)
{
    const PfFleetPass *pass = &search->pass;
    g_autoptr(GError) error = NULL;
    PfRequest request = {agent, .arrival = pf_now()};
    pf_auto(PfComposition) made = pf_snapshot_compose(search->snapshot, &request, NULL, &error);
    if (!made) {
        pf_strings_add(problems, "%s", error->message);
        return;
    }
    search->base = pf_composition_build(made);
    g_autoptr(GPtrArray) turns = pf_strings_new();
    bool wanted = !pass->wants || pass->wants(search->base, pass->data);
    if (!wanted)
        find_turns(search, turns);
    if (wanted || turns->len)
        pass->visit(search->base, turns, pass->data);
}

bool pf_service_visit_fleet(PfService *service, PfFleetPass pass, GPtrArray *problems,
                            GError **error)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_ROUTERS, error);
    if (!snapshot)
        return false;
    pf_service_freeze(service);
    g_autoptr(GPtrArray) agents = pf_snapshot_agents(snapshot, PF_RUN_ALL);
    g_autoptr(GPtrArray) turn_rules = pf_strings_new();
    pf_snapshot_turn_rules(snapshot, turn_rules);
    Search search = {pass, snapshot};
    pf_auto(PfRuleFilter) filter = search.filter =
        pf_rule_filter_new(turn_rules, is_wanted_rule, &search);
    for (guint i = 0; i < agents->len; i++) {
        visit_agent(&search, agents->pdata[i], problems);
        pass.progress(i + 1, agents->len);
    }
    return true;
}
