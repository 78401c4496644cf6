/* run: starts an agent program with its prompt and our hook, and leaves all of its own in place. */
#include "cli/run.h"

#include "base/path.h"
#include "cli/run_settings.h"

#define CLAUDE_LIMIT 10000
#define MAX_PARTS 64
#define HOOK_SCRIPT "hook.sh"
#define OPENCODE_CONFIG "OPENCODE_CONFIG_CONTENT"

void pf_launch_add_options(PfLaunch *launch, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        g_ptr_array_insert(launch->argv, i + 1, g_strdup(words[i]));
}

/* Where the program's options end. */
static guint count_options(const PfLaunch *launch)
{
    guint end = launch->argv->len;
    g_ptr_array_find_with_equal_func(launch->argv, "--", g_str_equal, &end);
    return end;
}

static bool has_flag(const PfLaunch *launch, const char *flag)
{
    guint at;
    return g_ptr_array_find_with_equal_func(launch->argv, flag, g_str_equal, &at) &&
           at < count_options(launch);
}

GPtrArray *pf_launch_values(PfLaunch *launch, const char *name, const char *letter, bool take)
{
    GPtrArray *values = pf_strings_new();
    for (guint i = 1; i < count_options(launch);) {
        char **word = (char **)launch->argv->pdata + i;
        const char *rest = NULL;
        if (letter && g_str_has_prefix(*word, letter))
            rest = *word + strlen(letter);
        else if (g_str_has_prefix(*word, name) && strchr("=", (*word)[strlen(name)]))
            rest = *word + strlen(name);
        if (!rest || (!*rest && !word[1])) {
            i++;
            continue;
        }
        pf_strings_add(values, "%s", *rest ? rest + (*rest == '=') : word[1]);
        guint used = *rest ? 1 : 2;
        if (take)
            g_ptr_array_remove_range(launch->argv, i, used);
        else
            i += used;
    }
    return values;
}

char *pf_quoted_self(void)
{
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    return g_shell_quote(path ? path : "prismfacet");
}

/*
 * Ids and paths go in a script, since the programs expand variables of their own in a hook's
 * command and may withhold ours from it. Returns the script's path.
 */
static char *write_hook_script(PfLaunch *launch, GError **error)
{
    g_autofree char *self = pf_quoted_self();
    g_autofree char *program = g_path_get_basename(launch->argv->pdata[0]);
    g_autoptr(GString) script = g_string_new(NULL);
    g_string_printf(script, "exec %s hook \"$@\"", self);
    const char *words[] = {
        "--home", launch->folders->home,  "--state", launch->folders->state, "--program", program,
        "--have", launch->base->hash.hex, "--",      launch->base->agent};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autofree char *quoted = g_shell_quote(words[i]);
        g_string_append_printf(script, " %s", quoted);
    }
    return pf_launch_write(launch, HOOK_SCRIPT, script->str, error)
               ? g_build_filename(launch->folder, HOOK_SCRIPT, NULL)
               : NULL;
}

/* A subagent gets the base only from hooks: enough of them for it to grow while the program runs.
 */
static size_t subagent_hooks(const PfBuild *base)
{
    return MIN(2 * base->chars / CLAUDE_LIMIT + 2, MAX_PARTS);
}

bool pf_launch_write_hooks(PfLaunch *launch, const char *name, const char *const *events,
                           GError **error)
{
    g_autofree char *script = write_hook_script(launch, error);
    if (!script)
        return false;
    g_autofree char *quoted = g_shell_quote(script);
    g_autoptr(cJSON) root = cJSON_CreateObject();
    cJSON *hooks = cJSON_AddObjectToObject(root, "hooks");
    PF_EACH_STRING (event, events) {
        cJSON *group = pf_json_append(cJSON_AddArrayToObject(hooks, event));
        cJSON *list = cJSON_AddArrayToObject(group, "hooks");
        size_t parts = g_str_equal(event, "SubagentStart") ? subagent_hooks(launch->base) : 1;
        for (size_t part = 1; part <= parts; part++) {
            g_autofree char *command =
                parts > 1 ? g_strdup_printf("sh %s --part %zu/%zu", quoted, part, parts)
                          : g_strdup_printf("sh %s", quoted);
            cJSON *hook = pf_json_append(list);
            pf_json_put(hook, "type", "command");
            pf_json_put(hook, "command", command);
        }
    }
    pf_auto(PfText) text = pf_json_print(root, false);
    return pf_launch_write(launch, name, text->str, error);
}

/* Claude Code takes one text to append, so the user's own goes in our file, before the base. */
static bool write_appended_text(PfLaunch *launch, const char *name, GError **error)
{
    g_autoptr(GPtrArray) texts = pf_launch_values(launch, "--append-system-prompt", NULL, true);
    g_autoptr(GPtrArray) files =
        pf_launch_values(launch, "--append-system-prompt-file", NULL, true);
    PF_EACH (char, file, files) {
        pf_auto(PfText) text = pf_read_argument(file, PF_MAX_PROMPT, error);
        if (!text)
            return false;
        pf_strings_add(texts, "%s", text->str);
    }
    pf_strings_add(texts, "%s", launch->base->text->str);
    g_autofree char *joined = g_strjoinv("\n\n", (char **)texts->pdata);
    return pf_launch_write(launch, name, joined, error);
}

/* The hooks come as a plugin, which leaves --settings to the user. */
static bool prepare_claude(PfLaunch *launch, GError **error)
{
    static const char *const events[] = {"SessionStart", "UserPromptSubmit", "SubagentStart", NULL};
    if (!write_appended_text(launch, "appended.md", error) ||
        !pf_launch_write_hooks(launch, "plugin/hooks/hooks.json", events, error) ||
        !pf_launch_write(launch, "plugin/.claude-plugin/plugin.json", "{\"name\": \"prismfacet\"}",
                         error))
        return false;
    if (has_flag(launch, "--bare") || has_flag(launch, "--safe-mode"))
        pf_complain("warning: Claude Code skips hooks in this mode, so it gets the base alone");
    pf_check_claude_settings(launch);
    g_autofree char *appended = g_build_filename(launch->folder, "appended.md", NULL);
    g_autofree char *plugin = g_build_filename(launch->folder, "plugin", NULL);
    pf_launch_add_options(launch,
                          (const char *[]){"--plugin-dir", plugin, "--append-system-prompt-file",
                                           appended, "--system-prompt-snapshot", "off", NULL});
    return true;
}

/* Returns the path of a shipped module, and tells that module how to call the hook. */
static char *prepare_module(PfLaunch *launch, const char *name, GError **error)
{
    g_autofree char *path = pf_path_shipped(name);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "%s is missing; install PrismFacet again",
                            path);
    g_autofree char *script = write_hook_script(launch, error);
    if (!script)
        return NULL;
    pf_launch_set(launch, "PRISMFACET_HOOK", script);
    return g_steal_pointer(&path);
}

static bool prepare_opencode(PfLaunch *launch, GError **error)
{
    g_autoptr(GPtrArray) servers = pf_launch_values(launch, "--attach", NULL, false);
    if (has_flag(launch, "--pure"))
        return pf_fail(error, PF_ERROR_INVALID, "--pure keeps out the plugin with the prompt");
    if (servers->len || g_strcmp0(launch->argv->pdata[1], "attach") == 0)
        return pf_fail(
            error, PF_ERROR_INVALID,
            "opencode's server makes the prompt, so run \"opencode serve\" as the agent");
    g_autofree char *path = prepare_module(launch, "programs/opencode.mjs", error);
    if (!path)
        return false;

    const char *own = g_getenv(OPENCODE_CONFIG);
    pf_auto(PfText) text = pf_text_from(g_strdup(own && *own ? own : "{}"));
    g_auto(PfJson) config = {0};
    if (!pf_json_parse_object(&config, OPENCODE_CONFIG, text, error))
        return false;
    cJSON *plugins = pf_json_get(config.root, "plugin");
    if (plugins && !cJSON_IsArray(plugins))
        return pf_json_fail(&config, plugins, error, "expected a list for \"plugin\"");
    g_autofree char *url = g_filename_to_uri(path, NULL, NULL);
    cJSON_AddItemToArray(plugins ? plugins : cJSON_AddArrayToObject(config.root, "plugin"),
                         cJSON_CreateString(url));
    pf_auto(PfText) merged = pf_json_print(config.root, false);
    pf_launch_set(launch, OPENCODE_CONFIG, merged->str);
    return true;
}

static bool prepare_pi(PfLaunch *launch, GError **error)
{
    g_autofree char *path = prepare_module(launch, "programs/pi.mjs", error);
    if (path)
        pf_launch_add_options(launch, (const char *[]){"--extension", path, NULL});
    return path;
}

static const PfProgram programs[] = {
    {"claude", prepare_claude, .limit = CLAUDE_LIMIT},
    {"codex", pf_prepare_codex},
    {"gemini", pf_prepare_gemini},
    {"opencode", prepare_opencode, .wants_whole = true},
    {"pi", prepare_pi, .wants_whole = true},
};

const PfProgram *pf_program_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        if (g_str_equal(programs[i].name, name))
            return &programs[i];
    return pf_fail_null(error, PF_ERROR_INVALID,
                        "unknown program \"%s\"; expected claude, codex, gemini, opencode or pi. "
                        "For any other, use prismfacet exec",
                        name);
}

cJSON *pf_run_program(PfCall *call, GError **error)
{
    g_autofree char *name = g_path_get_basename(call->args[1]);
    const PfProgram *program = pf_program_find(name, error);
    if (program)
        pf_launch(call, program->prepare, error);
    return NULL;
}
