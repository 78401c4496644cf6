/* The agents that we know of. */
#include "snapshot/answer.h"
#include "snapshot/private.h"

/* An id that another file has given already, in any letter case, is the same agent. */
static void add_agents(PfIdTable *known, const char *const *ids)
{
    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    g_autoptr(GHashTable) here = g_hash_table_new(g_str_hash, g_str_equal);
    PF_EACH_STRING (id, ids)
        g_hash_table_add(here, (char *)id);
    PF_EACH_STRING (id, ids) {
        const char *spelling =
            pf_check_id("agent", id, NULL) ? pf_id_table_spelling(known, id) : id;
        if (!spelling || (!g_str_equal(spelling, id) && g_hash_table_contains(here, spelling)))
            g_ptr_array_add(newcomers, (char *)id);
    }
    PF_EACH (char, id, newcomers)
        pf_id_table_add(known, id, NULL);
}

static void add_roster(PfHome *home, PfRouter *router, PfRunPolicy run, PfIdTable *known)
{
    const char *name = pf_router_spec(router)->name;
    pf_auto(PfAnswer) answer = pf_lru_get(home->rosters, name);
    if (!pf_answer_serves(answer, router, INT64_MAX) &&
        (run == PF_RUN_ALL || !pf_router_runs_code(router))) {
        pf_set(&answer, pf_answer_ask(home, router, NULL, NULL, answer), pf_unref);
        pf_lru_put(home->rosters, name, answer, 1);
    }
    if (answer)
        add_agents(known, (const char **)answer->keys);
}

static void add_table(PfIdTable *known, const PfIdTable *table)
{
    add_agents(known, (const char **)pf_id_table_ids(table)->pdata);
}

GPtrArray *pf_snapshot_agents(const PfSnapshot *snapshot, PfRunPolicy run)
{
    pf_auto(PfIdTable) known = pf_id_table_new();
    g_autoptr(GPtrArray) with_rules = pf_rules_keys(snapshot->parts.rules, PF_AGENT_ID);
    add_table(known, snapshot->parts.setup->settings->agents);
    if (snapshot->parts.ego_file->ego)
        add_table(known, pf_ego_agents(snapshot->parts.ego_file->ego));
    add_agents(known, (const char **)with_rules->pdata);
    PF_EACH (char, name, snapshot->order) {
        PfRouter *router = pf_snapshot_dropin(snapshot, name);
        if (router && pf_router_spec(router)->kind == PF_ROUTER_MODULE)
            add_roster(snapshot->parts.home, router, run, known);
    }
    GPtrArray *agents = pf_strings_new();
    pf_strings_extend(agents, pf_id_table_ids(known));
    pf_strings_sort_unique(agents);
    return agents;
}

void pf_agent_warnings(const PfSnapshot *snapshot, GPtrArray *warnings)
{
    const PfSettings *settings = snapshot->parts.setup->settings;
    pf_auto(PfIdTable) with_rules = pf_id_table_new();
    g_autoptr(GPtrArray) keys = pf_rules_keys(snapshot->parts.rules, PF_AGENT_ID);
    PF_EACH (char, key, keys)
        pf_id_table_add(with_rules, key, NULL);
    pf_id_table_warn(with_rules, settings->rules_file, warnings);
    pf_id_table_warn(settings->agents, PF_SETTINGS_FILE, warnings);
    if (snapshot->parts.ego_file->ego)
        pf_strings_extend(warnings, pf_ego_warnings(snapshot->parts.ego_file->ego));
}
