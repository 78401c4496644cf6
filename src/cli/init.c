/* init: makes a home, from the shipped example or for a real fleet, and overwrites nothing. */
#include "base/io.h"
#include "base/path.h"
#include "cli/openclaw.h"

#include <sys/stat.h>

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

static bool copy(const char *from, const char *to, GPtrArray *made, GError **error)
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
        ok = copy(source, target, made, error);
    }
    return ok;
}

static bool make_empty_home(const char *home, GPtrArray *made, GError **error)
{
    g_autofree char *prompts = pf_path_expand(home, "prompts");
    g_autofree char *rules = pf_path_expand(home, "rules.json");
    pf_auto(PfText) none = pf_text_new("{}\n", 3);
    pf_strings_add(made, "%s", rules);
    return make_folder(prompts, error) && pf_io_replace(rules, none, (PfReplace){0}, error);
}

/*
 * The example's rules must not reach real agents. So a home that has rules or settings gets
 * nothing, and one for a real fleet starts with no rules.
 */
static bool make_home(const char *home, bool has_fleet, GPtrArray *made, GError **error)
{
    if (exists_in(home, "rules.json") || exists_in(home, PF_SETTINGS_FILE))
        return true;
    g_autofree char *example = pf_path_shipped("example");
    g_autofree char *routers = pf_path_expand(home, "routers");
    return (has_fleet ? make_empty_home(home, made, error) : copy(example, home, made, error)) &&
           make_folder(routers, error);
}

cJSON *pf_run_init(PfCall *call, GError **error)
{
    const char *home = call->folders.home;
    g_autoptr(cJSON) agents = NULL;
    if (pf_call_get(call, PF_OPT_OPENCLAW) && !(agents = pf_openclaw_agents(error)))
        return NULL;
    pf_auto(PfSettings) defaults = pf_settings_parse(NULL, NULL);
    g_autoptr(GPtrArray) made = pf_strings_new();
    bool has_fleet = agents || exists_in(home, defaults->ego);
    if (!make_home(home, has_fleet, made, error))
        return NULL;

    g_autoptr(cJSON) report = cJSON_CreateObject();
    pf_strings_sort_unique(made);
    pf_json_put(report, "home", home);
    pf_json_put_strings(report, "created", made);
    cJSON_AddBoolToObject(report, "empty", has_fleet && made->len);
    return !agents || pf_openclaw_set_up(call, agents, report, error) ? g_steal_pointer(&report)
                                                                      : NULL;
}

static void print_openclaw(PfReport *out, const cJSON *report)
{
    if (pf_json_flag(report, "applied")) {
        pf_report_line(out, PF_PLAIN,
                       "OpenClaw's settings now have the plugin and the MCP server. Next: "
                       "prismfacet mount, and restart the gateway");
    } else {
        pf_auto(PfText) settings = pf_json_print(pf_json_get(report, "openclaw"), true);
        pf_report_line(out, PF_PLAIN,
                       "OpenClaw's settings are unchanged. Merge this into openclaw.json, and "
                       "then run prismfacet check:");
        pf_report_gap(out);
        pf_report_verbatim(out, PF_PLAIN, settings->str);
    }
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
}

void pf_print_init(PfReport *out, const cJSON *report)
{
    const char *home = pf_json_string(report, "home");
    const cJSON *created = pf_json_get(report, "created");
    const cJSON *path;
    pf_report_line(out, PF_BOLD, created->child ? "Made a home in %s" : "%s is a home already",
                   home);
    cJSON_ArrayForEach (path, created)
        pf_report_line(out, PF_DIM, "  %s", pf_path_shorten(home, path->valuestring));
    pf_report_list(out, PF_BOLD, "OpenClaw's agents", pf_json_get(report, "agents"));
    pf_report_gap(out);
    if (pf_json_flag(report, "empty"))
        pf_report_line(out, PF_PLAIN,
                       "Your agents are real, so the home has no rules yet. Add one with: "
                       "prismfacet rules add --router always --key always --file FILE");
    if (pf_json_get(report, "openclaw"))
        print_openclaw(out, report);
    else
        pf_report_line(out, PF_PLAIN, "Next: prismfacet agents, and then prismfacet mount");
}
