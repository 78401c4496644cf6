/* The routers that are no programs: always, agent-id, mention, and the ego and context fields. */
#include "service/state.h"

/* Words of so few letters are often one apart by chance, as mode and model are. */
#define SHORT_WORD 5

GPtrArray *pf_shipped_names(const PfSettings *settings)
{
    GPtrArray *names = pf_strings_new();
    pf_strings_add(names, PF_ALWAYS);
    pf_strings_add(names, PF_AGENT_ID);
    pf_strings_extend_strv(names, settings->ego_fields);
    return names;
}

PfRoute *pf_match_keys(const PfRules *rules, const char *router, char *const *keys)
{
    PfRoute *route = pf_route_new(router);
    PF_EACH_STRING (key, keys) {
        g_autofree char *rule = g_str_equal(router, PF_AGENT_ID)
                                    ? pf_rules_find_any_case(rules, PF_AGENT_ID ":", key)
                                    : NULL;
        PfMatch *match = pf_route_add(route, rule ? rule + strlen(PF_AGENT_ID ":") : key);
        match->paths = pf_rules_get(rules, match->rule);
    }
    return route;
}

static PfRoute *route_ego(const PfEgoFile *file, const PfRules *rules, const char *field,
                          const char *agent)
{
    PfEgoValue value = file->ego ? pf_ego_get(file->ego, agent, field) : (PfEgoValue){.lost = true};
    PfRoute *route = pf_match_keys(rules, field, value.keys);
    route->failure = g_strdup(file->fault ? file->fault : value.fault);
    route->lost = value.lost;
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
        g_autofree char *prefix = g_strconcat(field, ":", NULL);
        return pf_rules_have_prefix(rules, prefix) || strlen(field) > SHORT_WORD ? member->string
                                                                                 : NULL;
    }
    return NULL;
}

static PfRoute *route_turn(const PfWorld *world, const PfRules *rules, const char *name,
                           const PfTurn *turn)
{
    bool is_mention = g_str_equal(name, PF_MENTION);
    g_auto(GStrv) keys = is_mention
                             ? pf_strings_end(pf_rulebook_mentions(world->book, turn->message))
                             : pf_json_to_strv(pf_json_get(turn->context, name));
    PfRoute *route = pf_match_keys(rules, name, keys);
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

static bool is_ego_field(const PfWorld *world, const char *name)
{
    return g_strv_contains((const char **)world->setup->settings->ego_fields, name);
}

static bool is_shipped(const PfWorld *world, const char *name)
{
    return g_str_equal(name, PF_ALWAYS) || g_str_equal(name, PF_AGENT_ID) ||
           is_ego_field(world, name);
}

bool pf_is_turn_router(const PfWorld *world, const char *name)
{
    const PfRouter *router = g_hash_table_lookup(world->routers->by_name, name);
    return router ? pf_router_wants_turn(router)
                  : !is_shipped(world, name) &&
                        g_strv_contains((const char **)world->order->pdata, name);
}

PfRoute *pf_builtin_route(const PfWorld *world, const PfRules *rules, const char *name,
                          const PfSlot *slot)
{
    if (!is_shipped(world, name))
        return slot->turn ? route_turn(world, rules, name, slot->turn) : NULL;
    if (slot->turn)
        return NULL;
    if (is_ego_field(world, name))
        return route_ego(world->ego_file, rules, name, slot->agent);
    char *key = g_str_equal(name, PF_ALWAYS) ? PF_ALWAYS : slot->agent;
    return pf_match_keys(rules, name, (char *[]){key, NULL});
}

void pf_builtin_report(const PfWorld *world, const char *name, cJSON *report)
{
    const char *fault = is_ego_field(world, name) ? world->ego_file->fault : NULL;
    pf_json_put(report, "name", name);
    pf_json_put(report, "kind",
                is_shipped(world, name)         ? "shipped"
                : g_str_equal(name, PF_MENTION) ? PF_MENTION
                                                : "context");
    pf_json_put(report, "state", fault ? "failing" : "ok");
    pf_json_put(report, "lastError", fault);
}
