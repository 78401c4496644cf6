/* init: makes a home from the shipped example, and overwrites nothing. */
#include "base/io.h"
#include "base/path.h"
#include "cli/cli.h"

#include <sys/stat.h>

/* The example's own agents, and the settings that name them. */
static const char *const example_fleet[] = {"ego.json", PF_SETTINGS_FILE, "workspaces", NULL};

static bool exists(const char *path)
{
    struct stat st;
    return lstat(path, &st) == 0;
}

static bool exists_in(const char *folder, const char *name)
{
    g_autofree char *path = pf_path_expand(folder, name);
    return exists(path);
}

static bool make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0755) == 0 ||
           pf_fail_errno(error, "cannot make the folder %s", path);
}

static bool copy(const char *from, const char *to, const char *const *except, GPtrArray *made,
                 GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(from, 0, NULL);
    if (!folder) {
        pf_auto(PfText) bytes = exists(to) ? NULL : pf_read_argument(from, PF_MAX_SOURCE, error);
        if (bytes)
            pf_strings_add(made, "%s", to);
        return bytes ? pf_io_replace(to, bytes, (PfReplace){0}, error) : exists(to);
    }
    bool ok = make_folder(to, error);
    for (const char *name; ok && (name = g_dir_read_name(folder));) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *target = g_build_filename(to, name, NULL);
        ok = (except && g_strv_contains(except, name)) || copy(source, target, NULL, made, error);
    }
    return ok;
}

/*
 * A home that has rules or settings gets nothing, since the example's would change its prompts.
 * Where there is a real fleet, the example's made-up one stays out.
 */
static bool make_home(const char *home, bool has_fleet, GPtrArray *made, GError **error)
{
    if (exists_in(home, "rules.json") || exists_in(home, PF_SETTINGS_FILE))
        return true;
    g_autofree char *example = pf_path_shipped("example");
    g_autofree char *routers = pf_path_expand(home, "routers");
    return copy(example, home, has_fleet ? example_fleet : NULL, made, error) &&
           make_folder(routers, error);
}

cJSON *pf_run_init(PfCall *call, GError **error)
{
    const char *home = call->folders.home;
    g_autoptr(cJSON) agents = NULL;
    if (pf_call_get(call, PF_OPT_OPENCLAW) && !(agents = pf_ask_openclaw(error)))
        return NULL;
    pf_auto(PfSettings) defaults = pf_settings_parse(NULL, NULL);
    g_autoptr(GPtrArray) made = pf_strings_new();
    if (!make_home(home, agents || exists_in(home, defaults->ego), made, error))
        return NULL;

    g_autoptr(cJSON) report = cJSON_CreateObject();
    pf_strings_sort_unique(made);
    pf_json_put(report, "home", home);
    pf_json_put_strings(report, "created", made);
    return !agents || pf_set_up_openclaw(call, agents, report, error) ? g_steal_pointer(&report)
                                                                      : NULL;
}

void pf_print_init(PfReport *out, const cJSON *report)
{
    const char *home = pf_json_string(report, "home");
    const cJSON *created = pf_json_get(report, "created");
    const cJSON *openclaw = pf_json_get(report, "openclaw");
    const cJSON *path;
    pf_report_line(out, PF_BOLD, created->child ? "Made a home in %s" : "%s is a home already",
                   home);
    cJSON_ArrayForEach (path, created)
        pf_report_line(out, PF_DIM, "  %s", pf_path_shorten(home, path->valuestring));
    pf_report_list(out, PF_BOLD, "OpenClaw's agents", pf_json_get(report, "agents"));
    pf_report_gap(out);
    if (!openclaw) {
        pf_report_line(out, PF_PLAIN, "Next: prismfacet agents, and then prismfacet mount");
        return;
    }
    pf_auto(PfText) settings = pf_json_print(openclaw, true);
    pf_report_line(
        out, PF_PLAIN,
        "Merge this into openclaw.json, restart the gateway, and run prismfacet mount. Without "
        "allowConversationAccess the plugin never runs.");
    pf_report_gap(out);
    pf_report_verbatim(out, PF_PLAIN, settings->str);
}
