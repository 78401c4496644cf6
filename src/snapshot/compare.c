#include "snapshot/compare.h"

#include "snapshot/composition.h"

bool pf_snapshots_compare(const PfSnapshot *from, const PfSnapshot *to, PfDifferenceFunc *visit,
                          void *data, GError **error)
{
    g_autoptr(GPtrArray) agents = pf_snapshot_agents(from, PF_RUN_ALL);
    g_autoptr(GPtrArray) later = pf_snapshot_agents(to, PF_RUN_ALL);
    pf_strings_extend(agents, later);
    pf_strings_sort_unique(agents);

    PF_EACH (char, agent, agents) {
        PfRequest request = {agent, .arrival = pf_now()};
        pf_auto(PfComposition) before = pf_snapshot_compose(from, &request, NULL, NULL);
        pf_auto(PfComposition) after = pf_snapshot_compose(to, &request, before, error);
        if (!after)
            return false;
        if (before &&
            !pf_text_equal(pf_composition_build(before)->text, pf_composition_build(after)->text))
            visit(pf_composition_build(before), pf_composition_build(after), data);
    }
    return true;
}
