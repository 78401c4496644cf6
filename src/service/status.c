/* The health of a running service. */
#include "service/moved.h"
#include "service/private.h"
#include "snapshot/trials.h"

#include <unistd.h>

#define LONGEST_LIST 100
#define RULES_EXAMINED 1000 /* `check` examines them all */

/* Returns how many different strings there are, listed or not. */
static guint put_list(cJSON *status, const char *key, GPtrArray *strings)
{
    pf_strings_sort_unique(strings);
    guint count = strings->len;
    guint more = strings->len > LONGEST_LIST ? strings->len - LONGEST_LIST : 0;
    g_ptr_array_set_size(strings, (int)(strings->len - more));
    if (more)
        pf_strings_add(strings, "(and %u more)", more);
    pf_json_put_strings(status, key, strings);
    return count;
}

static void examine_rules(const PfSnapshot *snapshot, GPtrArray *problems)
{
    const PfRules *rules = pf_snapshot_rules(snapshot);
    g_autoptr(GHashTable) seen = pf_table_new(NULL);
    for (size_t i = 0; i < MIN(pf_rules_count(rules), RULES_EXAMINED); i++) {
        g_auto(GStrv) paths = pf_rules_paths(rules, i);
        PF_EACH_STRING (path, paths) {
            g_autoptr(GError) error = NULL;
            if (g_hash_table_add(seen, g_strdup(path)) &&
                !pf_snapshot_check_entry(snapshot, path, false, &error))
                pf_strings_add(problems, "%s", error->message);
        }
    }
}

/* Each agent that was read is built again if need be, so a problem shows and clears unasked. */
static void examine_agents(PfService *service, const GPtrArray *known, GPtrArray *problems,
                           GPtrArray *unknown)
{
    pf_auto(PfIdTable) is_known = pf_id_table_new();
    PF_EACH (char, agent, known)
        pf_id_table_add(is_known, agent, NULL);
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(pf_unref);
    pf_cache_collect(service->cache, slots);
    guint bases = slots->len;
    pf_sessions_collect(service->sessions, slots);

    for (guint i = 0; i < slots->len; i++) {
        g_autoptr(GError) error = NULL;
        pf_auto(PfPrompt) prompt =
            pf_cache_refresh(service->cache, slots->pdata[i], PF_RUN_NONE, &error);
        /* Anyone in a chat can make a turn too long, and that is no fault of the fleet. */
        if (prompt && i >= bases)
            pf_strings_extend(problems, prompt->build->problems);
        else if (prompt)
            pf_build_problems(prompt->build, problems);
        else if (error && i < bases)
            pf_strings_add(problems, "%s", error->message);
        if (!pf_id_table_spelling(is_known, pf_slot_agent(slots->pdata[i])))
            pf_strings_add(unknown, "%s", pf_slot_agent(slots->pdata[i]));
    }
}

static cJSON *put_counters(PfService *service, const PfSnapshot *snapshot, size_t agents,
                           cJSON *status)
{
    bool is_broken = pf_snapshot_error(snapshot);
    cJSON *counters = cJSON_AddObjectToObject(status, "counters");
    pf_json_put_int(counters, "agents", (int64_t)agents);
    pf_json_put_int(counters, "rules",
                    is_broken ? 0 : (int64_t)pf_rules_count(pf_snapshot_rules(snapshot)));
    pf_json_put_int(counters, "sessions", (int64_t)pf_sessions_count(service->sessions));
    pf_json_put_int(counters, "trials", is_broken ? 0 : pf_snapshot_trials(snapshot)->len);
    pf_json_put_int(counters, "served", service->served);
    pf_json_put_int(counters, "turns", service->turns);
    pf_json_put_int(counters, "builds", pf_cache_builds(service->cache));
    pf_json_put_int(counters, "ruleWrites", pf_store_commits(service->store));
    pf_json_put_int(counters, "refused", pf_refusals_count(service->refusals));
    pf_json_put_int(counters, "unrecorded", service->unrecorded);
    return counters;
}

cJSON *pf_service_status(PfService *service)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_current(service->loader, PF_WAIT_FOR_ROUTERS);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    g_autoptr(GPtrArray) unknown = pf_strings_new();
    g_autoptr(GPtrArray) agents =
        pf_snapshot_error(snapshot) ? pf_strings_new() : pf_snapshot_agents(snapshot, PF_RUN_NONE);
    pf_snapshot_problems(snapshot, problems);
    if (!pf_snapshot_error(snapshot)) {
        pf_snapshot_warnings(snapshot, warnings);
        examine_rules(snapshot, problems);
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
    guint problem_count = put_list(status, "problems", problems);
    guint warning_count = put_list(status, "warnings", warnings);
    put_list(status, "unknownAgents", unknown);
    g_autoptr(GPtrArray) refusals = pf_service_refusals(service, PF_ANY_USER);
    pf_json_put_strings(status, "errors", refusals);
    cJSON_AddItemToObject(status, "routers", pf_snapshot_describe_routers(snapshot));
    cJSON *counters = put_counters(service, snapshot, agents->len, status);
    pf_json_put_int(counters, "problems", problem_count);
    pf_json_put_int(counters, "warnings", warning_count);
    pf_json_put(status, "version", PF_VERSION);
    pf_json_put(status, "home", service->folders.home);
    pf_json_put(status, "state", service->folders.state);
    pf_json_put_int(status, "pid", getpid());
    pf_json_put_int(status, "startedMs", service->started_ms);
    cJSON_AddBoolToObject(status, "readOnly", service->options.read_only);
    return status;
}

/* Only a prompt that had a problem is built again. Turns stay out: theirs may quote the chat. */
static void add_known_problems(PfService *service, GPtrArray *problems)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(pf_unref);
    pf_cache_collect(service->cache, slots);
    PF_EACH (PfSlot, slot, slots) {
        pf_auto(PfPrompt) last = pf_slot_last_prompt(slot);
        if (!last || (!last->build->problems->len && !last->build->over_budget))
            continue;
        pf_auto(PfPrompt) now = pf_cache_refresh(service->cache, slot, PF_RUN_NONE, NULL);
        pf_build_problems((now ? now : last)->build, problems);
    }
}

void pf_service_log_problems(PfService *service)
{
    if (!pf_problem_log_is_due(service->problem_log))
        return;
    pf_auto(PfSnapshot) snapshot = pf_loader_current(service->loader, PF_WAIT_FOR_NOTHING);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_snapshot_problems(snapshot, problems);
    if (!pf_snapshot_error(snapshot)) {
        examine_rules(snapshot, problems);
        add_known_problems(service, problems);
    }
    pf_service_flush(service, problems);
    pf_problem_log_update(service->problem_log, problems);
}

void pf_service_problems(PfService *service, GPtrArray *problems)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_current(service->loader, PF_WAIT_FOR_ROUTERS);
    pf_snapshot_problems(snapshot, problems);
}

cJSON *pf_service_check(PfService *service, PfProgressFunc *progress)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_current(service->loader, PF_WAIT_FOR_ROUTERS);
    pf_service_freeze(service);
    return pf_snapshot_check(snapshot, progress);
}

void pf_service_note_refusal(PfService *service, uid_t uid, const char *what, const GError *why)
{
    pf_refusals_add(service->refusals, uid, what, why);
}

GPtrArray *pf_service_refusals(PfService *service, uid_t uid)
{
    return pf_refusals_list(service->refusals, uid);
}
