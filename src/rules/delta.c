#include "rules/delta.h"

static void delta_free(void *data)
{
    PfDelta *delta = data;
    g_free(delta->name);
    g_strfreev(delta->before);
    g_strfreev(delta->after);
    g_free(delta);
}

GPtrArray *pf_deltas_new(void)
{
    return g_ptr_array_new_with_free_func(delta_free);
}

void pf_deltas_add(GPtrArray *deltas, const char *name, char **before, char **after)
{
    PfDelta *delta = g_new(PfDelta, 1);
    *delta = (PfDelta){g_strdup(name), before, after};
    g_ptr_array_add(deltas, delta);
}

static void put_paths(cJSON *item, const char *key, char **paths)
{
    if (paths)
        pf_json_put_strv(item, key, paths);
    else
        cJSON_AddNullToObject(item, key);
}

cJSON *pf_deltas_to_json(const GPtrArray *deltas)
{
    cJSON *list = cJSON_CreateArray();
    PF_EACH (PfDelta, delta, deltas) {
        cJSON *item = pf_json_append(list);
        pf_json_put(item, "rule", delta->name);
        put_paths(item, "before", delta->before);
        put_paths(item, "after", delta->after);
    }
    return list;
}

GPtrArray *pf_deltas_from_json(const cJSON *list)
{
    if (!cJSON_IsArray(list))
        return NULL;
    g_autoptr(GPtrArray) deltas = pf_deltas_new();
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *name = pf_json_string(item, "rule");
        if (!name)
            return NULL;
        pf_deltas_add(deltas, name, pf_json_to_strv(pf_json_get(item, "before")),
                      pf_json_to_strv(pf_json_get(item, "after")));
    }
    return g_steal_pointer(&deltas);
}
