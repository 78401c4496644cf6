/* What a change to the rules would do to each prompt. */
#include "engine/state.h"

bool pf_engine_preview(PfEngine *engine, GPtrArray *deltas, PfPreviewFunc *visit, void *data,
                       GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    if (!world)
        return false;
    pf_auto(PfRules) rules = pf_rules_apply(world->book->rules, deltas);
    g_autoptr(GPtrArray) agents = pf_known_agents(engine, world, false);
    g_autoptr(GPtrArray) newcomers = pf_rules_keys(rules, PF_AGENT_ID);
    pf_strings_extend(agents, newcomers);
    pf_strings_sort_unique(agents);

    PF_EACH (char, agent, agents) {
        pf_auto(PfSlot) slot = pf_slot_new(agent, NULL, 0, NULL);
        pf_auto(PfInputs) inputs = pf_inputs_new(engine->sources);
        if (!pf_check_id("agent", agent, NULL))
            continue;
        pf_routing_update(engine, world, slot, g_get_monotonic_time());
        pf_auto(PfBuild) before =
            pf_slot_compose(engine, world, world->book->rules, slot, NULL, inputs, NULL);
        pf_auto(PfBuild) after = pf_slot_compose(engine, world, rules, slot, NULL, inputs, error);
        if (!after)
            return false;
        if (before && !pf_text_equal(before->text, after->text))
            visit(before, after, data);
    }
    return true;
}
