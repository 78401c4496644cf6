/* init --openclaw: takes over OpenClaw's agents, and gives it the settings that it needs. */
#include "cli/openclaw.h"

#include "base/path.h"
#include "cli/settingsfile.h"

#define SERVER_NAME "prompt-rules"
#define STICKY_TURNS "5"

typedef struct {
    const cJSON *agents;
    GPtrArray *notes;
    bool is_new; /* the home has no settings file yet */
} Merge;

static cJSON *child(cJSON *object, const char *key)
{
    cJSON *found = pf_json_get(object, key);
    if (!found)
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    return found ? found : cJSON_AddObjectToObject(object, key);
}

/* A workspace that is set already stays. */
static void merge_agent(GString *text, const PfSettings *settings, const cJSON *agent,
                        GPtrArray *notes)
{
    const char *id = pf_json_string(agent, "id");
    const char *theirs = pf_json_string(agent, "workspace");
    g_autoptr(GError) error = NULL;
    if (!pf_check_id("agent", id, &error)) {
        pf_strings_add(notes, "left out: %s", error->message);
        return;
    }
    const PfAgentSettings *own = pf_id_table_get(settings->agents, id);
    const char *key = own ? pf_id_table_spelling(settings->agents, id) : id;
    const char *ours = own ? own->workspace : NULL;
    if (ours && theirs && !g_str_equal(ours, theirs))
        pf_strings_add(notes, "%s: keeps the workspace %s, though OpenClaw's is %s", id, ours,
                       theirs);
    else
        pf_strings_add(notes, "%s: %s", id, theirs ? theirs : "no workspace");
    if (!own)
        pf_json_edit(text, (const char *[]){"agents", key, NULL}, "{}");
    if (theirs && !ours) {
        g_autoptr(GString) value = g_string_new(NULL);
        pf_json_quote(value, theirs);
        pf_json_edit(text, (const char *[]){"agents", key, "workspace", NULL}, value->str);
    }
}

static bool merge_agents(GString *text, const PfSettings *settings, void *data, GError **error)
{
    const Merge *merge = data;
    if (merge->is_new)
        pf_json_edit(text, (const char *[]){"stickyTurns", NULL}, STICKY_TURNS);
    for (const cJSON *agent = merge->agents->child; agent; agent = agent->next)
        merge_agent(text, settings, agent, merge->notes);
    return true;
}

/* The user's load paths, with ours in place of any other copy of the plugin, which would hide it.
 */
static void put_load_paths(cJSON *patch, const cJSON *plugins)
{
    g_autofree char *ours = pf_path_shipped("openclaw");
    g_auto(GStrv) old = pf_json_to_strv(pf_json_get(pf_json_get(plugins, "load"), "paths"));
    g_autoptr(GPtrArray) paths = pf_strings_new();
    bool placed = false;
    PF_EACH_STRING (path, old) {
        bool is_copy = pf_openclaw_is_plugin(path);
        if (!is_copy || !placed)
            pf_strings_add(paths, "%s", is_copy ? ours : path);
        placed |= is_copy;
    }
    if (!placed)
        pf_strings_add(paths, "%s", ours);
    pf_json_put_strings(child(patch, "load"), "paths", paths);
}

/* An empty `allow` allows every plugin, so adding ours to it would switch the others off. */
static void put_allow_and_deny(cJSON *patch, const cJSON *plugins)
{
    const cJSON *allow = pf_json_get(plugins, "allow");
    if (cJSON_GetArraySize(allow) && pf_openclaw_find_id(allow) < 0) {
        cJSON *longer = cJSON_Duplicate(allow, true);
        cJSON_AddItemToArray(longer, cJSON_CreateString(PF_PLUGIN_ID));
        cJSON_AddItemToObject(patch, "allow", longer);
    }
    const cJSON *deny = pf_json_get(plugins, "deny");
    if (pf_openclaw_find_id(deny) >= 0) {
        cJSON *shorter = cJSON_Duplicate(deny, true);
        for (int index; (index = pf_openclaw_find_id(shorter)) >= 0;)
            cJSON_DeleteItemFromArray(shorter, index);
        cJSON_AddItemToObject(patch, "deny", shorter);
    }
}

static void put_plugin(cJSON *entry, const cJSON *old, const PfCall *call, const char *program)
{
    cJSON_AddTrueToObject(entry, "enabled");
    cJSON_AddTrueToObject(child(entry, "hooks"), "allowConversationAccess");
    cJSON_AddTrueToObject(child(entry, "hooks"), "allowPromptInjection");

    g_autofree char *mounted = pf_find_mount(call, NULL, NULL);
    g_autofree char *usual = pf_default_mountpoint();
    const cJSON *old_config = pf_json_get(old, "config");
    const char *old_home = pf_json_string(old_config, "home");
    bool keeps_mount = pf_json_get(old_config, "mount") &&
                       (!old_home || g_str_equal(old_home, call->folders.home));
    cJSON *config = child(entry, "config");
    if (!keeps_mount)
        pf_json_put(config, "mount", mounted ? mounted : usual);
    pf_json_put(config, "command", program);
    pf_json_put(config, "home", call->folders.home);
    pf_json_put(config, "state", call->folders.state);
}

/* Any --allow that the user gave the server stays. */
static void put_server(cJSON *server, const cJSON *old, const PfCall *call, const char *program)
{
    g_auto(GStrv) old_args = pf_json_to_strv(pf_json_get(old, "args"));
    g_autoptr(GPtrArray) args = pf_strings_new();
    pf_strings_extend_strv(args, (char *[]){"mcp", "--home", call->folders.home, "--state",
                                            call->folders.state, NULL});
    const char *previous = "";
    PF_EACH_STRING (arg, old_args) {
        if (g_str_has_prefix(arg, "--allow") || g_str_equal(previous, "--allow"))
            pf_strings_add(args, "%s", arg);
        previous = arg;
    }
    pf_json_put(server, "command", program);
    pf_json_put_strings(server, "args", args);
}

/* OpenClaw starts its servers with a bare environment, so every path is spelt out. */
static cJSON *make_patch(const PfCall *call, const cJSON *plugins, const cJSON *mcp)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    cJSON *patch = cJSON_CreateObject();
    put_load_paths(child(patch, "plugins"), plugins);
    put_allow_and_deny(child(patch, "plugins"), plugins);
    put_plugin(child(child(child(patch, "plugins"), "entries"), PF_PLUGIN_ID),
               pf_json_get(pf_json_get(plugins, "entries"), PF_PLUGIN_ID), call, program);
    put_server(child(child(child(patch, "mcp"), "servers"), SERVER_NAME),
               pf_json_get(pf_json_get(mcp, "servers"), SERVER_NAME), call, program);
    return patch;
}

bool pf_openclaw_set_up(PfCall *call, const cJSON *agents, cJSON *report, GError **error)
{
    g_autoptr(GPtrArray) notes = pf_strings_new();
    g_autofree char *path = pf_path_expand(call->folders.home, PF_SETTINGS_FILE);
    Merge merge = {agents, notes, !g_file_test(path, G_FILE_TEST_EXISTS)};
    if (!pf_edit_settings(call, merge_agents, &merge, error) || !pf_openclaw_remember(call, error))
        return false;
    g_autoptr(cJSON) plugins = pf_openclaw_get("plugins", error);
    g_autoptr(cJSON) mcp = plugins ? pf_openclaw_get("mcp", error) : NULL;
    if (!mcp)
        return false;

    /* If OpenClaw refuses, as where its settings are read-only, the user still needs the patch. */
    cJSON *patch = make_patch(call, plugins, mcp);
    g_autoptr(GError) refusal = NULL;
    pf_json_put_strings(report, "agents", notes);
    cJSON_AddItemToObject(report, "openclaw", patch);
    cJSON_AddBoolToObject(report, "applied", pf_openclaw_patch(patch, &refusal));
    cJSON_AddTrueToObject(report, "healthy");
    cJSON_AddArrayToObject(report, "problems");
    if (refusal)
        pf_openclaw_problem(report, "%s", refusal->message);
    pf_openclaw_check_enabled(plugins, report);
    return true;
}
