/* From the routers to the rules that a prompt gets, reusing answers where that is safe. */
#include "service/state.h"

static PfAnswer *find_answer(const GPtrArray *answers, const char *name)
{
    PF_EACH (PfAnswer, answer, answers)
        if (g_str_equal(answer->name, name))
            return answer;
    return NULL;
}

static bool all_serve(const GPtrArray *answers, const GPtrArray *routers, int64_t arrival)
{
    for (guint i = 0; i < routers->len; i++)
        if (i >= answers->len || !pf_answer_serves(answers->pdata[i], routers->pdata[i], arrival))
            return false;
    return answers->len == routers->len;
}

PfAnswers pf_routing_update(PfService *service, const PfWorld *world, PfSlot *slot, int64_t arrival)
{
    const GPtrArray *routers = slot->turn ? world->turn_routers : world->base_routers;
    if (all_serve(slot->answers, routers, arrival))
        return PF_ANSWERS_SAME;

    PfAnswers outcome = PF_ANSWERS_SAME;
    g_autoptr(GPtrArray) answers = g_ptr_array_new_full(routers->len, pf_unref);
    PF_EACH (PfRouter, router, routers) {
        PfAnswer *old = find_answer(slot->answers, pf_router_spec(router)->name);
        bool reuse = pf_answer_serves(old, router, arrival);
        if (!reuse && !arrival && pf_router_runs_code(router))
            return PF_ANSWERS_UNKNOWN;
        PfAnswer *now =
            reuse ? pf_ref(old) : pf_answer_ask(service, router, slot->agent, slot->turn, old);
        g_ptr_array_add(answers, now);
        if (!old || !pf_strv_equal(old->keys, now->keys) || g_strcmp0(old->failure, now->failure))
            outcome = PF_ANSWERS_CHANGED;
    }
    pf_set(&slot->answers, g_steal_pointer(&answers), g_ptr_array_unref);
    return outcome;
}

bool pf_routing_holds(const PfSlot *slot)
{
    PF_EACH (PfAnswer, answer, slot->answers)
        if (!pf_inputs_hold(answer->inputs))
            return false;
    return true;
}

/* So that the last good answer is from the latest good save, whether or not anyone read it. */
void pf_routing_catch_up(PfService *service, const PfWorld *world)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(pf_unref);
    if (world->base_routers->len) {
        pf_lru_collect(service->fleet, slots);
        pf_lru_collect(service->strangers, slots);
    }
    int64_t deadline = pf_now() + PF_SECOND;
    PF_EACH (PfSlot, slot, slots) {
        if (pf_now() > deadline || pthread_mutex_trylock(&slot->lock) != 0)
            continue;
        for (guint i = 0; i < slot->answers->len; i++) {
            PfAnswer *old = slot->answers->pdata[i];
            PfRouter *router = g_hash_table_lookup(world->routers->by_name, old->name);
            if (!router || !old->reusable || !pf_router_declares_inputs(router) ||
                pf_router_wants_turn(router) || pf_answer_serves(old, router, 0))
                continue;
            pf_set(&slot->answers->pdata[i], pf_answer_ask(service, router, slot->agent, NULL, old),
                   pf_unref);
            slot->world = 0;
        }
        pthread_mutex_unlock(&slot->lock);
    }
}

GPtrArray *pf_routing_routes(const PfWorld *world, const PfRules *rules, const PfSlot *slot)
{
    GPtrArray *routes = g_ptr_array_new_with_free_func(pf_unref);
    PF_EACH (char, name, world->order) {
        const PfAnswer *answer = find_answer(slot->answers, name);
        PfRoute *route = NULL;
        if (answer) {
            route = pf_match_keys(rules, name, answer->keys);
            route->failure = g_strdup(answer->failure);
            route->lost = !answer->keys;
            route->by_message = slot->turn;
        } else if (!g_hash_table_contains(world->routers->by_name, name)) {
            route = pf_builtin_route(world, rules, name, slot);
        }
        if (route)
            g_ptr_array_add(routes, route);
    }
    return routes;
}
