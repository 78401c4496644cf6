/*
 * Finds the settings under which OpenClaw runs its turns without our plugin. Under most of them it
 * never loads the plugin, which therefore cannot complain for itself.
 */
#include "base/io.h"
#include "base/path.h"
#include "cli/openclaw.h"

#include <stdlib.h>
#include <unistd.h>

#define ENTRY "plugins.entries." PF_PLUGIN_ID
#define NO_RULES "OpenClaw's agents get no rules: "

/* Where the state notes that init --openclaw was run. */
static char *note_path(const PfCall *call)
{
    return g_build_filename(call->folders.state, "uses-openclaw", NULL);
}

static char *path_in_openclaw(const char *name)
{
    const char *folder = g_getenv("OPENCLAW_STATE_DIR");
    g_autofree char *path =
        g_build_filename(folder && *folder ? folder : "~/.openclaw", name, NULL);
    return pf_path_expand(".", path);
}

bool pf_openclaw_remember(const PfCall *call, GError **error)
{
    g_autofree char *path = note_path(call);
    pf_auto(PfText) nothing = pf_text_new("", 0);
    if (g_mkdir_with_parents(call->folders.state, 0700) != 0)
        return pf_fail_errno(error, "cannot make the folder %s", call->folders.state);
    return pf_io_replace(path, nothing, (PfReplace){0}, error);
}

/* A glance at the text of its settings, which spares other homes the wait for OpenClaw. */
static bool seems_set_up_by_hand(const PfCall *call)
{
    const char *given = g_getenv("OPENCLAW_CONFIG_PATH");
    g_autofree char *path =
        given && *given ? pf_path_expand(".", given) : path_in_openclaw("openclaw.json");
    pf_auto(PfText) text = pf_read_argument(path, PF_MAX_DATA, NULL);
    if (!text || (!strstr(text->str, PF_PLUGIN_ID) && !strstr(text->str, "prismfacet/openclaw")))
        return false;
    bool names_a_home = g_regex_match_simple("\\bhome[\"']?\\s*:", text->str, G_REGEX_RAW, 0);
    if (!names_a_home)
        return !pf_call_get(call, PF_OPT_HOME);
    /* Only the end of the path is sought, since ~ or a variable may stand for its start. */
    g_autofree char *end =
        g_regex_escape_string(pf_path_shorten(g_get_home_dir(), call->folders.home), -1);
    g_autofree char *pattern = g_strconcat(end, "/?[\"']", NULL);
    return g_regex_match_simple(pattern, text->str, G_REGEX_RAW, 0);
}

bool pf_openclaw_is_plugin(const char *folder)
{
    g_autofree char *name = g_build_filename(folder, "openclaw.plugin.json", NULL);
    g_autofree char *path = pf_path_expand(".", name);
    pf_auto(PfText) text = pf_read_argument(path, PF_MAX_SOURCE, NULL);
    g_auto(PfJson) json = {0};
    return text && pf_json_parse_object(&json, path, text, NULL) &&
           g_strcmp0(pf_json_string(json.root, "id"), PF_PLUGIN_ID) == 0;
}

int pf_openclaw_find_id(const cJSON *list)
{
    int index = 0;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next, index++)
        if (cJSON_IsString(item) && g_ascii_strcasecmp(item->valuestring, PF_PLUGIN_ID) == 0)
            return index;
    return -1;
}

void pf_openclaw_problem(cJSON *report, const char *format, ...)
{
    PF_FORMAT(message, format);
    cJSON_AddItemToArray(pf_json_get(report, "problems"), cJSON_CreateString(message));
    cJSON_ReplaceItemInObject(report, "healthy", cJSON_CreateFalse());
}

static void warn(cJSON *report, const char *subject, const char *detail)
{
    g_autofree char *message = g_strdup_printf("%s: %s", subject, detail);
    cJSON_AddItemToArray(pf_json_get(report, "warnings"), cJSON_CreateString(message));
}

void pf_openclaw_check_enabled(const cJSON *plugins, cJSON *report)
{
    if (cJSON_IsFalse(pf_json_get(plugins, "enabled")))
        pf_openclaw_problem(report, NO_RULES "plugins.enabled is false; run openclaw config set "
                                             "plugins.enabled true");
}

static bool is_installed(const cJSON *plugins)
{
    g_auto(GStrv) paths = pf_json_to_strv(pf_json_get(pf_json_get(plugins, "load"), "paths"));
    PF_EACH_STRING (path, paths)
        if (pf_openclaw_is_plugin(path))
            return true;
    g_autofree char *copied = path_in_openclaw("extensions/" PF_PLUGIN_ID);
    return pf_openclaw_is_plugin(copied);
}

static void check_plugin(const cJSON *plugins, const cJSON *entry, cJSON *report)
{
    const cJSON *hooks = pf_json_get(entry, "hooks");
    const cJSON *allow = pf_json_get(plugins, "allow");
    const struct {
        bool found;
        const char *fault;
    } faults[] = {
        {!is_installed(plugins), "plugins.load.paths does not lead to the plugin"},
        {cJSON_GetArraySize(allow) && pf_openclaw_find_id(allow) < 0,
         "plugins.allow lacks " PF_PLUGIN_ID},
        {pf_openclaw_find_id(pf_json_get(plugins, "deny")) >= 0, "plugins.deny has " PF_PLUGIN_ID},
        {cJSON_IsFalse(pf_json_get(entry, "enabled")), ENTRY ".enabled is false"},
        {!pf_json_flag(hooks, "allowConversationAccess"),
         ENTRY ".hooks.allowConversationAccess is not true"},
        {cJSON_IsFalse(pf_json_get(hooks, "allowPromptInjection")),
         ENTRY ".hooks.allowPromptInjection is false"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        if (faults[i].found)
            pf_openclaw_problem(report, NO_RULES "%s; run prismfacet init --openclaw",
                                faults[i].fault);
    pf_openclaw_check_enabled(plugins, report);
}

static bool is_this_home(const PfCall *call, const char *home)
{
    g_autofree char *expanded = pf_path_expand(".", home);
    g_autofree char *theirs = realpath(expanded, NULL);
    g_autofree char *ours = realpath(call->folders.home, NULL);
    return g_strcmp0(theirs, ours) == 0;
}

void pf_openclaw_check(const PfCall *call, cJSON *report)
{
    g_autofree char *note = note_path(call);
    bool noted = access(note, F_OK) == 0;
    if (!noted && !seems_set_up_by_hand(call))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(cJSON) plugins = pf_openclaw_get("plugins", &error);
    const cJSON *entry = pf_json_get(pf_json_get(plugins, "entries"), PF_PLUGIN_ID);
    const char *home = pf_json_string(pf_json_get(entry, "config"), "home");

    if (error && error->code == PF_ERROR_NOT_FOUND)
        warn(report, "OpenClaw's settings are not checked", error->message);
    else if (error)
        pf_openclaw_problem(report, "%s", error->message);
    else if (home && !is_this_home(call, home)) {
        if (noted)
            warn(report, "OpenClaw's plugin is set to another home", home);
    } else if (entry || is_installed(plugins))
        check_plugin(plugins, entry, report);
    else if (noted)
        pf_openclaw_problem(report,
                            NO_RULES "its settings lack the plugin; run prismfacet init "
                                     "--openclaw, or remove %s if this home is not for OpenClaw",
                            note);
}
