/* What a change to the rules would do to each prompt. */
#include "service/state.h"

bool pf_service_preview(PfService *service, GPtrArray *deltas, PfPreviewFunc *visit, void *data,
                        GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(service, error);
    if (!world)
        return false;
    pf_auto(PfRules) rules = pf_rules_apply(world->book->rules, deltas);
    g_autoptr(GPtrArray) agents = pf_known_agents(service, world, false);
    g_autoptr(GPtrArray) newcomers = pf_rules_keys(rules, PF_AGENT_ID);
    pf_strings_extend(agents, newcomers);
    pf_strings_sort_unique(agents);

    PF_EACH (char, agent, agents) {
        pf_auto(PfSlot) slot = pf_slot_new(agent, NULL, 0, NULL);
        pf_auto(PfInputs) inputs = pf_inputs_new(service->sources);
        if (!pf_check_id("agent", agent, NULL))
            continue;
        pf_routing_update(service, world, slot, pf_now());
        pf_auto(PfBuild) before =
            pf_slot_compose(service, world, world->book->rules, slot, NULL, inputs, NULL);
        pf_auto(PfBuild) after = pf_slot_compose(service, world, rules, slot, NULL, inputs, error);
        if (!after)
            return false;
        if (before && !pf_text_equal(before->text, after->text))
            visit(before, after, data);
    }
    return true;
}
