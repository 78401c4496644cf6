#include "snapshot/private.h"

static void snapshot_clear(void *data)
{
    PfSnapshot *snapshot = data;
    const PfParts *parts = &snapshot->parts;
    g_ptr_array_unref(snapshot->order);
    g_ptr_array_unref(snapshot->turn_names);
    g_ptr_array_unref(snapshot->base_routers);
    g_ptr_array_unref(snapshot->turn_routers);
    void *values[] = {parts->setup,    parts->revision, parts->rules,  parts->mentions,
                      parts->ego_file, parts->routers,  parts->trials, parts->home};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        pf_unref(values[i]);
}

static void add_name(void *name, void *router, void *names)
{
    pf_strings_add(names, "%s", (char *)name);
}

static void arrange_routers(PfSnapshot *snapshot)
{
    const PfSettings *settings = snapshot->parts.setup->settings;
    g_autoptr(GPtrArray) rest = pf_settings_shipped_routers(settings);
    pf_strings_add(rest, PF_MENTION);
    pf_strings_extend_strv(rest, settings->context_fields);
    g_hash_table_foreach(snapshot->parts.routers->by_name, add_name, rest);
    pf_strings_sort_unique(rest);

    guint index;
    PF_EACH_STRING (name, settings->order)
        if (g_ptr_array_find_with_equal_func(rest, name, g_str_equal, &index))
            g_ptr_array_add(snapshot->order, g_ptr_array_steal_index(rest, index));
    pf_strings_extend(snapshot->order, rest);

    PF_EACH (char, name, snapshot->order) {
        PfRouter *router = pf_snapshot_dropin(snapshot, name);
        PfBuiltin kind = pf_settings_builtin(settings, name);
        if (router ? pf_router_wants_turn(router) : kind >= PF_BUILTIN_MENTION)
            pf_strings_add(snapshot->turn_names, "%s", name);
        if (router)
            g_ptr_array_add(pf_router_wants_turn(router) ? snapshot->turn_routers
                                                         : snapshot->base_routers,
                            router);
    }
}

PfSnapshot *pf_snapshot_new(PfParts parts)
{
    PfSnapshot *snapshot = pf_new(PfSnapshot, snapshot_clear);
    *snapshot = (PfSnapshot){
        pf_serial(),
        {pf_ref(parts.home), pf_ref(parts.setup), pf_ref(parts.revision), pf_ref(parts.rules),
         pf_ref(parts.mentions), pf_ref(parts.ego_file), pf_ref(parts.routers),
         pf_ref(parts.trials)},
        pf_strings_new(),
        pf_strings_new(),
        g_ptr_array_new(),
        g_ptr_array_new(),
    };
    if (parts.routers)
        arrange_routers(snapshot);
    return snapshot;
}

PfSnapshot *pf_snapshot_with_rules(const PfSnapshot *snapshot, PfRules *rules)
{
    PfParts parts = snapshot->parts;
    pf_auto(PfMentions) mentions = parts.mentions = pf_mentions_new(rules);
    parts.rules = rules;
    return pf_snapshot_new(parts);
}

const GError *pf_snapshot_error(const PfSnapshot *snapshot)
{
    const PfParts *parts = &snapshot->parts;
    return !parts->revision ? parts->setup->error : parts->rules ? NULL : parts->revision->fault;
}

bool pf_snapshot_holds(const PfSnapshot *snapshot)
{
    const PfParts *parts = &snapshot->parts;
    return pf_inputs_hold(parts->setup->inputs) &&
           (!parts->revision ||
            (pf_revision_holds(parts->revision) && pf_inputs_hold(parts->ego_file->inputs) &&
             pf_routers_hold(parts->routers) && pf_inputs_hold(parts->trials->inputs)));
}

void pf_snapshot_problems(const PfSnapshot *snapshot, GPtrArray *problems)
{
    const PfParts *parts = &snapshot->parts;
    pf_strings_extend(problems, parts->setup->problems);
    if (parts->routers)
        pf_strings_extend(problems, parts->routers->problems);
    if (parts->ego_file && parts->ego_file->fault)
        pf_strings_add(problems, "%s%s", parts->ego_file->fault,
                       parts->ego_file->ego ? PF_LAST_GOOD_ANSWER : "");
    if (pf_snapshot_error(snapshot))
        pf_strings_add(problems, "%s", pf_snapshot_error(snapshot)->message);
    else if (parts->revision->fault)
        pf_strings_add(problems, "%s; the last good rules stay in force%s",
                       parts->revision->fault->message,
                       parts->revision->missing ? " (for none, write {} to the file)" : "");
    if (!pf_snapshot_error(snapshot))
        pf_snapshot_trial_problems(snapshot, problems);
}

void pf_snapshot_warnings(const PfSnapshot *snapshot, GPtrArray *warnings)
{
    pf_strings_extend(warnings, snapshot->parts.routers->warnings);
}

static void describe_builtin(const PfParts *parts, const char *name, cJSON *report)
{
    PfBuiltin kind = pf_settings_builtin(parts->setup->settings, name);
    const char *fault = kind == PF_BUILTIN_EGO ? parts->ego_file->fault : NULL;
    pf_json_put(report, "name", name);
    pf_json_put(report, "kind",
                kind == PF_BUILTIN_MENTION   ? PF_MENTION
                : kind == PF_BUILTIN_CONTEXT ? "context"
                                             : "shipped");
    pf_json_put(report, "state", fault ? "failing" : "ok");
    pf_json_put(report, "lastError", fault);
}

cJSON *pf_snapshot_describe_routers(const PfSnapshot *snapshot)
{
    cJSON *routers = cJSON_CreateArray();
    PF_EACH (char, name, snapshot->order) {
        cJSON *router = pf_json_append(routers);
        if (!pf_snapshot_dropin(snapshot, name))
            describe_builtin(&snapshot->parts, name, router);
        pf_routers_report(snapshot->parts.routers, name, router);
    }
    return routers;
}

const PfSettings *pf_snapshot_settings(const PfSnapshot *snapshot)
{
    return snapshot->parts.setup->settings;
}

PfRules *pf_snapshot_rules(const PfSnapshot *snapshot)
{
    return snapshot->parts.rules;
}

PfRevision *pf_snapshot_revision(const PfSnapshot *snapshot)
{
    return snapshot->parts.revision;
}

const char *const *pf_snapshot_router_names(const PfSnapshot *snapshot)
{
    return (const char **)snapshot->order->pdata;
}

PfRouter *pf_snapshot_dropin(const PfSnapshot *snapshot, const char *name)
{
    return g_hash_table_lookup(snapshot->parts.routers->by_name, name);
}

bool pf_snapshot_is_turn_router(const PfSnapshot *snapshot, const char *name)
{
    return g_ptr_array_find_with_equal_func(snapshot->turn_names, name, g_str_equal, NULL);
}

void pf_snapshot_tidy(const PfSnapshot *snapshot)
{
    pf_routers_tidy(snapshot->parts.routers);
}
