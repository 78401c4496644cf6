#include "snapshot/builtin.h"

/* Words of so few letters are often one apart by chance, as mode and model are. */
#define SHORT_WORD 5

static PfRoute *route_id(const PfRules *rules, const char *agent)
{
    g_autofree char *rule = pf_rules_find_any_case(rules, PF_AGENT_ID ":", agent);
    const char *key = rule ? rule + strlen(PF_AGENT_ID ":") : agent;
    return pf_route_new(PF_AGENT_ID, (char *[]){(char *)key, NULL});
}

static PfRoute *route_ego(const PfEgoFile *file, const char *field, const char *agent)
{
    PfEgoValue value = file->ego ? pf_ego_get(file->ego, agent, field) : (PfEgoValue){.lost = true};
    PfRoute *route = pf_route_new(field, value.keys);
    route->failure = g_strdup(file->fault ? file->fault : value.fault);
    route->lost = value.lost;
    return route;
}

static PfRoute *route_mentions(PfMentions *mentions, const PfTurn *turn, PfTopics *topics)
{
    g_auto(GStrv) phrases = pf_mentions_find(mentions, turn->message, topics);
    PfRoute *route = pf_route_new(PF_MENTION, phrases);
    route->by_message = true;
    return route;
}

/*
 * The key of `context` that was meant to be `field`, or NULL. Gateways may send keys that nothing
 * routes on, so only a near miss counts, and of a short field only if that has rules to lose.
 */
static const char *misspelling_of(const PfSnapshot *snapshot, const char *field,
                                  const cJSON *context)
{
    if (cJSON_GetObjectItemCaseSensitive(context, field))
        return NULL;
    const cJSON *member;
    cJSON_ArrayForEach (member, context) {
        if (!pf_is_near_miss(member->string, field) ||
            g_strv_contains(pf_snapshot_router_names(snapshot), member->string))
            continue;
        bool counts =
            strlen(field) > SHORT_WORD || pf_rules_use_router(snapshot->parts.rules, field);
        return counts ? member->string : NULL;
    }
    return NULL;
}

static PfRoute *route_context(const PfSnapshot *snapshot, const char *field, const PfTurn *turn)
{
    g_auto(GStrv) keys = pf_json_to_strv(pf_json_get(turn->context, field));
    PfRoute *route = pf_route_new(field, keys);
    const char *typo = misspelling_of(snapshot, field, turn->context);
    route->lost = typo;
    if (typo)
        route->failure = g_strdup_printf("a turn's context has the unknown key \"%s\"; did you "
                                         "mean \"%s\"? If not, add it to \"contextFields\"",
                                         typo, field);
    return route;
}

PfRoute *pf_builtin_route(const PfSnapshot *snapshot, const char *name, const char *agent,
                          const PfTurn *turn, PfTopics *topics)
{
    switch (pf_settings_builtin(pf_snapshot_settings(snapshot), name)) {
    case PF_BUILTIN_AGENT_ID:
        return route_id(snapshot->parts.rules, agent);
    case PF_BUILTIN_EGO:
        return route_ego(snapshot->parts.ego_file, name, agent);
    case PF_BUILTIN_MENTION:
        return route_mentions(snapshot->parts.mentions, turn, topics);
    case PF_BUILTIN_CONTEXT:
        return route_context(snapshot, name, turn);
    default:
        return pf_route_new(name, (char *[]){PF_ALWAYS, NULL});
    }
}
