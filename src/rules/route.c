#include "rules/route.h"

static void match_free(void *data)
{
    PfMatch *match = data;
    g_free(match->rule);
    g_clear_pointer(&match->entries, g_ptr_array_unref);
    g_free(match);
}

static void route_clear(void *data)
{
    PfRoute *route = data;
    g_free(route->router);
    g_ptr_array_unref(route->matches);
    g_free(route->failure);
}

PfRoute *pf_route_new(const char *router, char *const *keys)
{
    PfRoute *route = pf_new(PfRoute, route_clear);
    route->router = g_strdup(router);
    route->matches = g_ptr_array_new_with_free_func(match_free);
    PF_EACH_STRING (key, keys) {
        PfMatch *match = g_new0(PfMatch, 1);
        match->rule = g_strconcat(router, ":", key, NULL);
        match->key = match->rule + strlen(router) + 1;
        g_ptr_array_add(route->matches, match);
    }
    return route;
}

GPtrArray *pf_routes_new(void)
{
    return g_ptr_array_new_with_free_func(pf_unref);
}

const PfRoute *pf_routes_find(const GPtrArray *routes, const char *name)
{
    PF_EACH (PfRoute, route, routes)
        if (g_str_equal(route->router, name))
            return route;
    return NULL;
}

void pf_routes_look_up(GPtrArray *routes, const PfRules *rules)
{
    PF_EACH (PfRoute, route, routes) {
        g_autofree char *prefix = route->lost ? g_strconcat(route->router, ":", NULL) : NULL;
        route->loses_rules = prefix && pf_rules_have_prefix(rules, prefix);
        PF_EACH (PfMatch, match, route->matches) {
            g_auto(GStrv) lines = pf_rules_get(rules, match->rule);
            match->entries = lines ? pf_entries_parse(lines) : NULL;
        }
    }
}
