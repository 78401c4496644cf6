/* init --openclaw: takes over OpenClaw's agents, and works out the settings that it needs. */
#include "base/io.h"
#include "base/path.h"
#include "cli/cli.h"
#include "source/decode.h"

#define LIST_COMMAND "openclaw agents list --json"

/* Its own settings are JSON5 with includes and variables, so only it can say what they come to. */
cJSON *pf_ask_openclaw(GError **error)
{
    g_autofree char *output = NULL;
    int status = 0;
    if (!g_spawn_command_line_sync(LIST_COMMAND, &output, NULL, &status, NULL))
        return pf_fail_null(error, PF_ERROR_FAILED, "cannot run openclaw; is it on the PATH?");
    if (status != 0)
        return pf_fail_null(error, PF_ERROR_FAILED, LIST_COMMAND " failed");

    g_auto(PfJson) json = {0};
    if (!pf_json_parse(&json, "the output of " LIST_COMMAND, output, strlen(output), error))
        return NULL;
    bool ok = cJSON_IsArray(json.root);
    for (const cJSON *agent = json.root->child; ok && agent; agent = agent->next)
        ok = pf_json_string(agent, "id");
    if (!ok)
        return pf_fail_null(error, PF_ERROR_INVALID,
                            LIST_COMMAND " gave no list of agents with ids");
    return g_steal_pointer(&json.root);
}

static cJSON *child(cJSON *object, const char *key)
{
    cJSON *found = pf_json_get(object, key);
    if (!found)
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    return found ? found : cJSON_AddObjectToObject(object, key);
}

/* Returns whether it changed the settings. A workspace that is set already stays. */
static bool merge_agent(cJSON *settings, const cJSON *agent, GPtrArray *notes)
{
    const char *id = pf_json_string(agent, "id");
    const char *theirs = pf_json_string(agent, "workspace");
    g_autoptr(GError) error = NULL;
    if (!pf_check_id("agent", id, &error)) {
        pf_strings_add(notes, "left out: %s", error->message);
        return false;
    }
    bool is_new = !pf_json_get(child(settings, "agents"), id);
    cJSON *entry = child(child(settings, "agents"), id);
    const char *ours = pf_json_string(entry, "workspace");
    if (ours && theirs && !g_str_equal(ours, theirs))
        pf_strings_add(notes, "%s: keeps the workspace %s, though OpenClaw's is %s", id, ours,
                       theirs);
    else
        pf_strings_add(notes, "%s: %s", id, theirs ? theirs : "no workspace");
    if (theirs && !ours) {
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "workspace");
        pf_json_put(entry, "workspace", theirs);
    }
    return is_new || (theirs && !ours);
}

static bool merge_agents(const char *home, const cJSON *agents, GPtrArray *notes, GError **error)
{
    g_autofree char *path = pf_path_expand(home, PF_SETTINGS_FILE);
    pf_auto(PfText) bytes = g_file_test(path, G_FILE_TEST_EXISTS)
                                ? pf_read_argument(path, PF_MAX_DATA, error)
                                : pf_text_new("{}", 2);
    pf_auto(PfText) text = bytes ? pf_decode(bytes, error) : NULL;
    pf_auto(PfSettings) valid = text ? pf_settings_parse(text, error) : NULL;
    g_auto(PfJson) json = {0};
    if (!valid || !pf_json_parse_object(&json, PF_SETTINGS_FILE, text, error))
        return false;

    bool changed = false;
    for (const cJSON *agent = agents->child; agent; agent = agent->next)
        changed |= merge_agent(json.root, agent, notes);
    pf_auto(PfText) merged = pf_json_print(json.root, true);
    return !changed || (pf_io_replace(path, merged, (PfReplace){.durable = true}, error) &&
                        pf_io_sync_name(path, error));
}

/* OpenClaw starts its servers with a bare environment, so every path is spelt out. */
static cJSON *openclaw_settings(const PfCall *call)
{
    char *home = call->folders.home;
    char *state = call->folders.state;
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *plugin = pf_path_shipped("openclaw");
    g_autofree char *mounted = pf_find_mount(call, NULL, NULL);
    g_autofree char *usual = pf_default_mountpoint();

    cJSON *root = cJSON_CreateObject();
    pf_json_put_strv(child(child(root, "plugins"), "load"), "paths", (char *[]){plugin, NULL});
    cJSON *entry = child(child(child(root, "plugins"), "entries"), "prism-facet");
    cJSON_AddTrueToObject(entry, "enabled");
    cJSON_AddTrueToObject(child(entry, "hooks"), "allowConversationAccess");
    cJSON *config = child(entry, "config");
    pf_json_put(config, "mount", mounted ? mounted : usual);
    pf_json_put(config, "command", program);
    pf_json_put(config, "home", home);
    pf_json_put(config, "state", state);

    cJSON *server = child(child(child(root, "mcp"), "servers"), "prompt-rules");
    pf_json_put(server, "command", program);
    pf_json_put_strv(server, "args", (char *[]){"mcp", "--home", home, "--state", state, NULL});
    return root;
}

bool pf_set_up_openclaw(PfCall *call, const cJSON *agents, cJSON *report, GError **error)
{
    g_autoptr(GPtrArray) notes = pf_strings_new();
    if (!merge_agents(call->folders.home, agents, notes, error))
        return false;
    pf_json_put_strings(report, "agents", notes);
    cJSON_AddItemToObject(report, "openclaw", openclaw_settings(call));
    return true;
}
