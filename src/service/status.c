/* The health of a running service. */
#include "service/moved.h"
#include "service/state.h"

#include <unistd.h>

#define LONGEST_LIST 100
#define RULES_EXAMINED 1000 /* `check` examines them all */

static void put_list(cJSON *status, const char *key, GPtrArray *strings)
{
    pf_strings_sort_unique(strings);
    guint more = strings->len > LONGEST_LIST ? strings->len - LONGEST_LIST : 0;
    g_ptr_array_set_size(strings, (int)(strings->len - more));
    if (more)
        pf_strings_add(strings, "(and %u more)", more);
    pf_json_put_strings(status, key, strings);
}

static void examine_rules(PfService *service, const PfWorld *world, GPtrArray *problems)
{
    const PfRules *rules = world->book->rules;
    g_autoptr(GHashTable) seen = pf_table_new(NULL);
    for (size_t i = 0; i < MIN(pf_rules_count(rules), RULES_EXAMINED); i++) {
        g_auto(GStrv) paths = pf_rules_paths(rules, i);
        PF_EACH_STRING (path, paths) {
            g_autoptr(GError) error = NULL;
            if (g_hash_table_add(seen, g_strdup(path)) &&
                !pf_check_rule_path(service, world, path, false, &error))
                pf_strings_add(problems, "%s", error->message);
        }
    }
}

/* Each agent that has been read is looked at again, so a problem shows and clears unasked. */
static void examine_agents(PfService *service, const GPtrArray *known, GPtrArray *problems,
                           GPtrArray *unknown)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(pf_unref);
    pf_auto(PfIdTable) is_known = pf_id_table_new();
    PF_EACH (char, agent, known)
        pf_id_table_add(is_known, agent, NULL);
    pf_lru_collect(service->fleet, slots);
    pf_lru_collect(service->strangers, slots);
    pf_lru_collect(service->turns, slots);

    PF_EACH (PfSlot, slot, slots) {
        g_autoptr(GError) error = NULL;
        pf_auto(PfPrompt) prompt = pf_slot_refresh(service, slot, true, &error);
        if (prompt)
            pf_strings_extend(problems, prompt->build->problems);
        /* Anyone in a chat can make a turn too long, and that is no fault of the fleet. */
        if (prompt && slot->turn && prompt->build->over_budget)
            g_ptr_array_remove_index(problems, problems->len - 1);
        if (error && !slot->turn)
            pf_strings_add(problems, "%s", error->message);
        if (!pf_id_table_spelling(is_known, slot->agent))
            pf_strings_add(unknown, "%s", slot->agent);
    }
}

static cJSON *describe_routers(const PfWorld *world)
{
    cJSON *routers = cJSON_CreateArray();
    PF_EACH (char, name, world->order) {
        cJSON *router = pf_json_append(routers);
        if (!g_hash_table_contains(world->routers->by_name, name))
            pf_builtin_report(world, name, router);
        pf_routers_report(world->routers, name, router);
    }
    return routers;
}

static void put_counters(PfService *service, const PfWorld *world, size_t agents, cJSON *status)
{
    cJSON *counters = cJSON_AddObjectToObject(status, "counters");
    pf_json_put_int(counters, "agents", (int64_t)agents);
    pf_json_put_int(counters, "rules",
                    world->error ? 0 : (int64_t)pf_rules_count(world->book->rules));
    pf_json_put_int(counters, "sessions", (int64_t)pf_sessions_count(service->sessions));
    pf_json_put_int(counters, "served", service->served);
    pf_json_put_int(counters, "builds", service->builds);
    pf_json_put_int(counters, "ruleWrites", service->changes);
    pf_json_put_int(counters, "refused", service->refused);
    pf_json_put_int(counters, "unrecorded", service->unrecorded);
}

cJSON *pf_service_status(PfService *service)
{
    pf_auto(PfWorld) world = pf_world_get(service);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    g_autoptr(GPtrArray) unknown = pf_strings_new();
    g_autoptr(GPtrArray) agents =
        world->error ? pf_strings_new() : pf_known_agents(service, world, true);
    pf_world_problems(world, problems);
    if (!world->error) {
        pf_strings_extend(warnings, world->routers->warnings);
        examine_rules(service, world, problems);
        examine_agents(service, agents, problems, unknown);
        pf_history_tidy(service->history);
    }
    pf_service_flush(service, problems);
    pf_moved_warnings(&service->folders, warnings);
    if (service->unrecorded)
        pf_strings_add(warnings, "reads since the start that are not on record: %s",
                       pf_word_count(service->unrecorded).text);

    cJSON *status = cJSON_CreateObject();
    cJSON_AddBoolToObject(status, "healthy", !problems->len);
    put_list(status, "problems", problems);
    put_list(status, "warnings", warnings);
    put_list(status, "unknownAgents", unknown);
    g_autoptr(GPtrArray) refusals = pf_service_refusals(service, PF_ANY_USER);
    pf_json_put_strings(status, "errors", refusals);
    cJSON_AddItemToObject(status, "routers", describe_routers(world));
    put_counters(service, world, agents->len, status);
    pf_json_put(status, "version", PF_VERSION);
    pf_json_put(status, "home", service->folders.home);
    pf_json_put(status, "state", service->folders.state);
    pf_json_put_int(status, "pid", getpid());
    pf_json_put_int(status, "startedMs", service->started_ms);
    cJSON_AddBoolToObject(status, "readOnly", service->options.read_only);
    return status;
}
