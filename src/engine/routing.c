/* From the routers to the rules that a prompt gets, reusing answers where that is safe. */
#include "engine/state.h"

#define SHORT_WORD 5 /* letters; such words are often one apart by chance, as mode and model are \
                      */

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

PfAnswers pf_routing_update(PfEngine *engine, const PfWorld *world, PfSlot *slot, int64_t arrival)
{
    const GPtrArray *routers = slot->turn ? world->turn_routers : world->base_routers;
    if (all_serve(slot->answers, routers, arrival))
        return PF_ANSWERS_SAME;

    PfAnswers outcome = PF_ANSWERS_SAME;
    g_autoptr(GPtrArray) answers = g_ptr_array_new_full(routers->len, pf_unref);
    PF_EACH (PfRouter, router, routers) {
        PfAnswer *old = find_answer(slot->answers, pf_router_spec(router)->name);
        bool reuse = pf_answer_serves(old, router, arrival);
        if (!reuse && !arrival && pf_router_is_drop_in(router))
            return PF_ANSWERS_UNKNOWN;
        PfAnswer *now =
            reuse ? pf_ref(old) : pf_answer_ask(engine, router, slot->agent, slot->turn, old);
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

static PfRoute *match_keys(const PfRules *rules, const char *router, char *const *keys)
{
    PfRoute *route = pf_route_new(router);
    PF_EACH_STRING (key, keys) {
        PfMatch *match = pf_route_add(route, key);
        match->paths = pf_rules_get(rules, match->rule);
    }
    return route;
}

/*
 * The key of `context` that was meant to be `field`, or NULL. Gateways may send keys that nothing
 * routes on, so only a near miss counts, and of a short field only if that has rules to lose.
 */
static const char *misspelling_of(const PfWorld *world, const PfRules *rules, const char *field,
                                  const cJSON *context)
{
    if (cJSON_GetObjectItemCaseSensitive(context, field))
        return NULL;
    const cJSON *member;
    cJSON_ArrayForEach (member, context) {
        if (!pf_is_near_miss(member->string, field) ||
            g_strv_contains((const char **)world->order->pdata, member->string))
            continue;
        g_autoptr(GPtrArray) keys = pf_rules_keys(rules, field);
        return keys->len || strlen(field) > SHORT_WORD ? member->string : NULL;
    }
    return NULL;
}

/* The route of a router that is no program: mention, or a field of the turn's context. */
static PfRoute *route_turn(const PfWorld *world, const PfRules *rules, const char *name,
                           const PfTurn *turn)
{
    bool is_mention = g_str_equal(name, PF_MENTION);
    g_auto(GStrv) keys = is_mention
                             ? pf_strings_end(pf_rulebook_mentions(world->book, turn->message))
                             : pf_json_to_strv(pf_json_get(turn->context, name));
    PfRoute *route = match_keys(rules, name, keys);
    route->by_message = is_mention;
    const char *typo = is_mention ? NULL : misspelling_of(world, rules, name, turn->context);
    if (typo) {
        route->failure =
            g_strdup_printf("a turn's context has the unknown key \"%s\"; did you mean "
                            "\"%s\"? If not, add it to \"contextFields\"",
                            typo, name);
        route->lost = true;
    }
    return route;
}

GPtrArray *pf_routing_routes(const PfWorld *world, const PfRules *rules, const PfSlot *slot)
{
    GPtrArray *routes = g_ptr_array_new_with_free_func(pf_unref);
    PF_EACH (char, name, world->order) {
        const PfAnswer *answer = find_answer(slot->answers, name);
        if (answer) {
            PfRoute *route = match_keys(rules, name, answer->keys);
            route->failure = g_strdup(answer->failure);
            route->lost = !answer->keys;
            route->by_message = slot->turn;
            g_ptr_array_add(routes, route);
        } else if (slot->turn && !g_hash_table_contains(world->routers->by_name, name)) {
            g_ptr_array_add(routes, route_turn(world, rules, name, slot->turn));
        }
    }
    return routes;
}
