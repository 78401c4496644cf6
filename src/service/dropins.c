/* Loads the drop-in routers, and remembers which were in force so that none goes unnoticed. */
#include "base/path.h"
#include "rules/lines.h"
#include "service/state.h"

#define IN_FORCE "routers"

static bool has_rules(const char *router, const void *rules)
{
    g_autofree char *prefix = g_strconcat(router, ":", NULL);
    return rules && pf_rules_have_prefix(rules, prefix);
}

/* Erases what is kept under "KIND ROUTER ..." for each router that is not in force. */
static void drop_unused(PfService *service, const PfRouters *routers, const char *kind)
{
    g_autoptr(GPtrArray) keys = pf_last_good_keys(service->last_good, kind);
    g_autofree char *prefix = NULL;
    PF_EACH (char, key, keys) {
        if (prefix && g_str_has_prefix(key, prefix))
            continue;
        g_autofree char *name = g_strndup(key + strlen(kind), strcspn(key + strlen(kind), " "));
        pf_set(&prefix, g_strconcat(kind, name, " ", NULL), g_free);
        if (!g_hash_table_contains(routers->by_name, name))
            pf_last_good_drop(service->last_good, prefix);
    }
}

static void remember(PfService *service, const PfRouters *routers, char **earlier)
{
    pf_auto(PfText) now = pf_lines_join((char **)routers->in_force->pdata);
    pf_auto(PfText) before = earlier ? pf_lines_join(earlier) : NULL;
    if (pf_text_equal(before, now))
        return;
    /* New code may read other files, and is asked for its own before they are needed. */
    PF_EACH_STRING (line, earlier) {
        g_autofree char *prefix = g_strdup_printf("input %.*s ", (int)strcspn(line, " "), line);
        if (!g_ptr_array_find_with_equal_func(routers->in_force, line, g_str_equal, NULL))
            pf_last_good_drop(service->last_good, prefix);
    }
    drop_unused(service, routers, "input ");
    drop_unused(service, routers, "keys ");
    pf_last_good_keep(service->last_good, IN_FORCE, now);
}

PfRouters *pf_dropins_load(PfService *service, const PfWorld *world, const PfWorld *old,
                           bool reload)
{
    if (!reload && old && old->setup == world->setup && pf_routers_hold(old->routers) &&
        (old->book == world->book || !old->routers->depends_on_rules))
        return pf_ref(old->routers);

    const char *home = service->folders.home;
    const PfSettings *settings = world->setup->settings;
    g_autofree char *folder = pf_path_expand(home, settings->routers_dir);
    g_autofree char *ego = pf_path_expand(home, settings->ego);
    g_autoptr(GPtrArray) shipped = pf_shipped_names(settings);
    g_autoptr(GPtrArray) reserved = pf_strings_new();
    pf_strings_add(reserved, PF_MENTION);
    pf_strings_add(reserved, "agent"); /* a variable */
    pf_strings_extend_strv(reserved, settings->context_fields);
    pf_auto(PfText) kept = NULL;
    pf_last_good_recall(service->last_good, IN_FORCE, &kept);
    g_auto(GStrv) earlier = kept ? pf_lines_split(kept->str, kept->len) : NULL;

    PfRouterPlan plan = {
        .home = home,
        .folder = folder,
        .folder_named = pf_settings_give(settings, "routersDir"),
        .ego = ego,
        .shipped = (char **)shipped->pdata,
        .reserved = (char **)reserved->pdata,
        .listed = pf_settings_give(settings, "order") ? settings->order : (char *[]){NULL},
        .earlier = earlier,
        .has_rules = has_rules,
        .data = world->book->rules,
        .reload = reload,
    };
    PfRouters *routers = pf_routers_load(&plan, old ? old->routers : NULL, service->sources);
    if (world->book->rules)
        remember(service, routers, earlier);
    return routers;
}
