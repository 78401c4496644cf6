/* The agents that we know of. */
#include "engine/state.h"

static void add_agents(GPtrArray *agents, const char *const *ids)
{
    PF_EACH_STRING (id, ids)
        if (pf_check_id("agent", id, NULL))
            g_ptr_array_add(agents, g_strdup(id));
}

static void add_roster(PfEngine *engine, PfRouter *router, bool peek, GPtrArray *agents,
                       GPtrArray *problems)
{
    const char *name = pf_router_spec(router)->name;
    pf_auto(PfAnswer) answer = pf_lru_get(engine->rosters, name);
    if (!pf_answer_serves(answer, router, INT64_MAX) && !(peek && pf_router_is_drop_in(router))) {
        pf_set(&answer, pf_answer_ask(engine, router, NULL, NULL, answer), pf_unref);
        pf_lru_put(engine->rosters, name, answer, 1);
    }
    if (answer)
        add_agents(agents, (const char **)answer->keys);
    if (answer && answer->failure && problems && !pf_router_is_drop_in(router))
        pf_strings_add(problems, "%s%s", answer->failure, answer->keys ? PF_LAST_GOOD_ANSWER : "");
}

GPtrArray *pf_known_agents(PfEngine *engine, const PfWorld *world, bool peek, GPtrArray *problems)
{
    GPtrArray *agents = pf_strings_new();
    g_autoptr(GPtrArray) with_rules = pf_rules_keys(world->book->rules, "agent-id");
    g_autofree void **with_settings =
        g_hash_table_get_keys_as_array(world->setup->settings->agents, NULL);
    add_agents(agents, (const char **)with_rules->pdata);
    add_agents(agents, (const char **)with_settings);

    /* The ego file lists agents even where a drop-in has replaced the router that reads it. */
    PF_EACH (char, name, world->order) {
        PfRouter *shipped = g_hash_table_lookup(world->routers->shipped, name);
        PfRouter *router = g_hash_table_lookup(world->routers->by_name, name);
        if (shipped || (router && pf_router_spec(router)->kind == PF_ROUTER_MODULE))
            add_roster(engine, shipped ? shipped : router, peek, agents,
                       shipped == router ? problems : NULL);
    }
    pf_strings_sort_unique(agents);
    return agents;
}

GPtrArray *pf_engine_agents(PfEngine *engine, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    return world ? pf_known_agents(engine, world, false, NULL) : NULL;
}
