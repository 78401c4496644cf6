#include "snapshot/dropins.h"

#include "base/path.h"
#include "rules/lines.h"

#define IN_FORCE "routers"

static bool has_rules(const char *router, const void *rules)
{
    return rules && pf_rules_use_router(rules, router);
}

/* Erases what is kept under "KIND ROUTER ..." for each router that is not in force. */
static void drop_unused(PfHome *home, const PfRouters *routers, const char *kind)
{
    g_autoptr(GPtrArray) keys = pf_last_good_keys(home->last_good, kind);
    g_autofree char *prefix = NULL;
    PF_EACH (char, key, keys) {
        if (prefix && g_str_has_prefix(key, prefix))
            continue;
        g_autofree char *name = g_strndup(key + strlen(kind), strcspn(key + strlen(kind), " "));
        pf_set(&prefix, g_strconcat(kind, name, " ", NULL), g_free);
        if (!g_hash_table_contains(routers->by_name, name))
            pf_last_good_drop(home->last_good, prefix);
    }
}

static void remember(PfHome *home, const PfRouters *routers, char **earlier)
{
    pf_auto(PfText) now = pf_lines_join((char **)routers->in_force->pdata);
    pf_auto(PfText) before = earlier ? pf_lines_join(earlier) : NULL;
    if (pf_text_equal(before, now))
        return;
    /* New code may read other files, and is asked for its own before they are needed. */
    PF_EACH_STRING (line, earlier) {
        g_autofree char *prefix = g_strdup_printf("input %.*s ", (int)strcspn(line, " "), line);
        if (!g_ptr_array_find_with_equal_func(routers->in_force, line, g_str_equal, NULL))
            pf_last_good_drop(home->last_good, prefix);
    }
    drop_unused(home, routers, "input ");
    drop_unused(home, routers, "keys ");
    pf_last_good_keep(home->last_good, IN_FORCE, now);
}

PfRouters *pf_dropins_load(PfHome *home, const PfSettings *settings, const PfRules *rules,
                           const PfRouters *previous, bool reload)
{
    g_autofree char *folder = pf_path_expand(home->folder, settings->routers_dir);
    g_autofree char *ego = pf_path_expand(home->folder, settings->ego);
    g_autoptr(GPtrArray) shipped = pf_settings_shipped_routers(settings);
    g_autoptr(GPtrArray) reserved = pf_strings_new();
    pf_strings_add(reserved, PF_MENTION);
    pf_strings_add(reserved, "agent"); /* a variable */
    pf_strings_extend_strv(reserved, settings->context_fields);
    pf_auto(PfText) kept = NULL;
    pf_last_good_recall(home->last_good, IN_FORCE, &kept);
    g_auto(GStrv) earlier = kept ? pf_lines_split(kept->str, kept->len) : NULL;

    PfRouterPlan plan = {
        .home = home->folder,
        .folder = folder,
        .folder_named = pf_settings_give(settings, "routersDir"),
        .ego = ego,
        .shipped = (char **)shipped->pdata,
        .reserved = (char **)reserved->pdata,
        .listed = pf_settings_give(settings, "order") ? settings->order : (char *[]){NULL},
        .earlier = earlier,
        .has_rules = has_rules,
        .data = rules,
        .reload = reload,
    };
    PfRouters *routers = pf_routers_load(&plan, previous, home->sources);
    if (rules)
        remember(home, routers, earlier);
    return routers;
}
