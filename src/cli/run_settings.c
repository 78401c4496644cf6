#include "cli/run_settings.h"

#include "source/decode.h"

#include <glob.h>

#define CLAUDE_MANAGED "/etc/claude-code/managed-settings"
#define GEMINI_SYSTEM "/etc/gemini-cli/settings.json"

/* Takes a file, or the JSON itself. What cannot be read is the program's to complain of. */
static cJSON *load(const char *source)
{
    pf_auto(PfText) bytes = NULL;
    if (source[strspn(source, " \t\r\n")] == '{')
        bytes = pf_text_from(g_strdup(source));
    else if (g_file_test(source, G_FILE_TEST_IS_REGULAR))
        bytes = pf_read_argument(source, PF_MAX_DATA, NULL);
    pf_auto(PfText) text = bytes ? pf_decode(bytes, NULL) : NULL;
    if (!text)
        return NULL;
    g_autoptr(GRegex) comments =
        g_regex_new("(\"(?:[^\"\\\\]++|\\\\.)*+\")|//[^\\n]*|/\\*.*?\\*/", G_REGEX_DOTALL, 0, NULL);
    g_autofree char *plain = g_regex_replace(comments, text->str, -1, 0, "\\1 ", 0, NULL);
    return cJSON_Parse(plain);
}

static bool has_items(const cJSON *list)
{
    return cJSON_IsArray(list) && list->child;
}

static bool is_true(const cJSON *value)
{
    return cJSON_IsTrue(value);
}

static bool is_false(const cJSON *value)
{
    return cJSON_IsFalse(value);
}

/* The last of `sources` that sets `name`, such as "a.b", if its value `harms`. Otherwise NULL. */
static const char *blame(const GPtrArray *sources, const char *name, bool (*harms)(const cJSON *))
{
    g_auto(GStrv) keys = g_strsplit(name, ".", 0);
    for (guint i = sources->len; i--;) {
        g_autoptr(cJSON) root = load(sources->pdata[i]);
        const cJSON *value = root;
        PF_EACH_STRING (key, keys)
            value = pf_json_get(value, key);
        if (value)
            return harms(value) ? sources->pdata[i] : NULL;
    }
    return NULL;
}

static void warn_of_hooks(const GPtrArray *sources, const char *name, bool (*harms)(const cJSON *))
{
    const char *source = blame(sources, name, harms);
    if (source)
        pf_complain("warning: %s in %s turns our hooks off, so the agent gets the base alone: no "
                    "turn's text and no edit",
                    name, *source == '{' ? "--settings" : source);
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = g_getenv(name);
    return value && *value ? value : otherwise;
}

/* Whether --setting-sources, if it is given, names `kind`. */
static bool claude_reads(PfLaunch *launch, const char *kind)
{
    g_autoptr(GPtrArray) lists = pf_launch_values(launch, "--setting-sources", NULL, false);
    return !lists->len || strstr(lists->pdata[lists->len - 1], kind);
}

void pf_check_claude_settings(PfLaunch *launch)
{
    g_autoptr(GPtrArray) managed = pf_strings_new();
    pf_strings_add(managed, CLAUDE_MANAGED ".json");
    glob_t more = {0};
    glob(CLAUDE_MANAGED ".d/*.json", 0, NULL, &more);
    for (size_t i = 0; i < more.gl_pathc; i++)
        pf_strings_add(managed, "%s", more.gl_pathv[i]);
    globfree(&more);

    g_autoptr(GPtrArray) sources = pf_strings_new();
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".claude", NULL);
    if (claude_reads(launch, "user"))
        pf_strings_add(sources, "%s/settings.json", variable_or("CLAUDE_CONFIG_DIR", usual));
    if (claude_reads(launch, "project"))
        pf_strings_add(sources, "./.claude/settings.json");
    if (claude_reads(launch, "local"))
        pf_strings_add(sources, "./.claude/settings.local.json");
    g_autoptr(GPtrArray) given = pf_launch_values(launch, "--settings", NULL, false);
    pf_strings_extend_strv(sources, (char **)given->pdata);
    pf_strings_extend_strv(sources, (char **)managed->pdata);

    warn_of_hooks(sources, "disableAllHooks", is_true);
    warn_of_hooks(managed, "allowManagedHooksOnly", is_true);
}

static GPtrArray *gemini_sources(const char *folder, bool with_project)
{
    GPtrArray *sources = pf_strings_new();
    const char *system = variable_or("GEMINI_CLI_SYSTEM_SETTINGS_PATH", GEMINI_SYSTEM);
    g_autofree char *beside = g_path_get_dirname(system);
    g_autofree char *defaults = g_build_filename(beside, "system-defaults.json", NULL);
    pf_strings_add(sources, "%s", variable_or("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", defaults));
    pf_strings_add(sources, "%s/settings.json", folder);
    if (with_project)
        pf_strings_add(sources, "./.gemini/settings.json");
    pf_strings_add(sources, "%s", system);
    return sources;
}

/* Gemini reads a project's settings only if it trusts the folder, so both cases must be fine. */
bool pf_check_gemini_settings(const char *folder, GError **error)
{
    static const struct {
        const char *name;
        bool (*harms)(const cJSON *);
    } bans[] = {{"security.allowedExtensions", has_items}, {"admin.extensions.enabled", is_false}};
    g_autoptr(GPtrArray) trusted = gemini_sources(folder, true);
    g_autoptr(GPtrArray) untrusted = gemini_sources(folder, false);
    for (size_t i = 0; i < G_N_ELEMENTS(bans); i++) {
        const char *source = blame(trusted, bans[i].name, bans[i].harms);
        if (source || (source = blame(untrusted, bans[i].name, bans[i].harms)))
            return pf_fail(error, PF_ERROR_DENIED,
                           "%s in %s keeps out the extension with the prompt; remove that setting, "
                           "or start gemini yourself with prismfacet hook in its settings",
                           bans[i].name, source);
    }
    bool off = blame(trusted, "hooksConfig.enabled", is_false);
    warn_of_hooks(off ? trusted : untrusted, "hooksConfig.enabled", is_false);
    return true;
}
