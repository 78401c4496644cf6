#include "rules/choice.h"

#include "base/ids.h"
#include "base/keys.h"

bool pf_condition_fits(const PfCondition *condition, const char *key)
{
    if (!g_str_equal(condition->router, PF_AGENT_ID))
        return pf_fits_pattern(condition->key, key);
    return pf_id_fits_pattern(condition->key, key);
}

static bool holds(const PfCondition *condition, const PfRoute *route)
{
    PF_EACH (PfMatch, match, route->matches)
        if (pf_condition_fits(condition, match->key))
            return !condition->unless;
    return condition->unless;
}

static bool is_on_turn(const PfKeys *keys, const PfCondition *condition)
{
    return keys->turn_routers && g_strv_contains(keys->turn_routers, condition->router);
}

/* What one condition alone makes of its entry. */
static PfVerdict judge(const PfKeys *keys, const PfCondition *condition, bool *by_message)
{
    bool on_turn = is_on_turn(keys, condition);
    if (on_turn && !keys->turn)
        return PF_FOR_TURNS;
    const PfRoute *route = pf_routes_find(on_turn ? keys->turn : keys->base, condition->router);
    if (!route)
        return PF_MALFORMED;
    *by_message |= route->by_message;
    return route->lost ? PF_UNDECIDED : holds(condition, route) ? PF_TAKEN : PF_LEFT_OUT;
}

static PfChoice decide(const PfKeys *keys, const PfRoute *route, const PfMatch *match,
                       const PfEntry *entry)
{
    /* Of the conditions' verdicts, the weightiest counts. */
    static const int weights[] = {[PF_TAKEN] = 0,
                                  [PF_UNDECIDED] = 1,
                                  [PF_FOR_TURNS] = 2,
                                  [PF_LEFT_OUT] = 3,
                                  [PF_MALFORMED] = 4};
    PfChoice choice = {entry->fault ? PF_MALFORMED : PF_TAKEN, route, match->rule, entry,
                       .by_message = route->by_message};
    PF_EACH (PfCondition, condition, entry->conditions) {
        PfVerdict verdict = judge(keys, condition, &choice.by_message);
        if (weights[verdict] > weights[choice.verdict]) {
            choice.verdict = verdict;
            choice.condition = condition;
        }
    }
    return choice;
}

/* With `deferred`, only the entries that the base left for the turn. */
static void add_choices(GArray *choices, const PfKeys *keys, const PfRoute *route, bool deferred)
{
    PfKeys base_alone = {keys->base, NULL, keys->turn_routers};
    if (route->failure && !deferred)
        g_array_append_vals(choices, &(PfChoice){PF_ROUTE_FAILED, route}, 1);
    PF_EACH (PfMatch, match, route->matches) {
        for (guint i = 0; match->entries && i < match->entries->len; i++) {
            const PfEntry *entry = match->entries->pdata[i];
            if (deferred && decide(&base_alone, route, match, entry).verdict != PF_FOR_TURNS)
                continue;
            PfChoice choice = decide(keys, route, match, entry);
            g_array_append_val(choices, choice);
        }
    }
}

GArray *pf_choose(const PfKeys *keys)
{
    GArray *choices = g_array_new(false, false, sizeof(PfChoice));
    PF_EACH (PfRoute, route, keys->base)
        add_choices(choices, keys, route, keys->turn != NULL);
    for (guint i = 0; keys->turn && i < keys->turn->len; i++)
        add_choices(choices, keys, keys->turn->pdata[i], false);
    return choices;
}

GArray *pf_choose_all(const GPtrArray *routes)
{
    GArray *choices = g_array_new(false, false, sizeof(PfChoice));
    PF_EACH (PfRoute, route, routes)
        PF_EACH (PfMatch, match, route->matches)
            for (guint i = 0; match->entries && i < match->entries->len; i++)
                g_array_append_vals(
                    choices, &(PfChoice){PF_TAKEN, route, match->rule, match->entries->pdata[i]},
                    1);
    return choices;
}
