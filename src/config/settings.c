#include "config/settings.h"

#include "base/json.h"

#include <assert.h>
#include <stddef.h>

typedef struct Setting Setting;
typedef bool Reader(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                    GError **error);

struct Setting {
    const char *key;
    Reader *read;
    size_t offset;
    const char *fallback; /* as JSON */
    int64_t least;        /* a number's lowest value, or a string's shortest length */
};

static Reader read_string, read_number, read_paths, read_routers, read_agents, read_fields,
    read_session_base;

/* An agent can have the first rows for itself, and only an agent has the very first. */
#define AGENT_SETTINGS 4
#define FIELD(name) offsetof(PfSettings, name)
static const Setting settings_table[] = {
    {"fields", read_fields, FIELD(all.fields), NULL, 0},
    {"workspace", read_string, FIELD(all.workspace), NULL, 1},
    {"layout", read_string, FIELD(all.layout), "\"default\"", 1},
    {"maxChars", read_number, FIELD(all.max_chars), NULL, 1},
    {"agents", read_agents, FIELD(agents), "{}", 0},
    {"rulesFile", read_string, FIELD(rules_file), "\"rules.json\"", 1},
    {"routersDir", read_string, FIELD(routers_dir), "\"routers\"", 1},
    {"ego", read_string, FIELD(ego), "\"~/.openclaw/ego.json\"", 1},
    {"egoFields", read_routers, FIELD(ego_fields), "[\"role\", \"position\"]", 0},
    {"contextFields", read_routers, FIELD(context_fields), "[\"channel\", \"model\"]", 0},
    {"order", read_routers, FIELD(order), "[\"always\", \"role\", \"position\", \"agent-id\"]", 0},
    {"roots", read_paths, FIELD(roots), "[\"prompts\"]", 0},
    {"separator", read_string, FIELD(separator), "\"\\n\\n\"", 0},
    {"maxFileChars", read_number, FIELD(max_file_chars), "20000", 32}, /* a marker must fit */
    {"historyWindow", read_number, FIELD(history_window), "20", 0},
    {"stickyTurns", read_number, FIELD(sticky_turns), "0", 0},
    {"sessionBase", read_session_base, FIELD(keeps_first_base), "\"current\"", 0},
    {"keepDays", read_number, FIELD(keep_days), "30", 1},
    {"keepMiB", read_number, FIELD(keep_mib), "256", 1},
};
static_assert(FIELD(all) == 0, "the agent rows must fit a PfAgentSettings too");

static bool read_string(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                        GError **error)
{
    if (!cJSON_IsString(node) || strlen(node->valuestring) < (size_t)setting->least ||
        strlen(node->valuestring) >= PATH_MAX)
        return pf_json_fail(json, node, error, "expected a string of %d to %d bytes for \"%s\"",
                            (int)setting->least, PATH_MAX - 1, setting->key);
    *(char **)field = g_strdup(node->valuestring);
    return true;
}

static bool read_number(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                        GError **error)
{
    if (!cJSON_IsNumber(node) || node->valuedouble != node->valueint ||
        node->valueint < setting->least)
        return pf_json_fail(json, node, error, "expected a whole number from %d to %d for \"%s\"",
                            (int)setting->least, INT_MAX, setting->key);
    *(int64_t *)field = node->valueint;
    return true;
}

static bool read_session_base(const PfJson *json, const cJSON *node, const Setting *setting,
                              void *field, GError **error)
{
    const char *value = cJSON_IsString(node) ? node->valuestring : "";
    *(bool *)field = g_str_equal(value, "first");
    return *(bool *)field || g_str_equal(value, "current") ||
           pf_json_fail(json, node, error, "expected \"current\" or \"first\" for \"%s\"",
                        setting->key);
}

static bool read_paths(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                       GError **error)
{
    char **list = *(char ***)field = pf_json_to_strv(node);
    return (list && !g_strv_contains((const char **)list, "")) ||
           pf_json_fail(json, node, error, "expected a list of non-empty strings for \"%s\"",
                        setting->key);
}

static bool read_routers(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                         GError **error)
{
    if (!read_paths(json, node, setting, field, error))
        return false;
    if (g_strv_length(*(char ***)field) > 256)
        return pf_json_fail(json, node, error, "\"%s\" is over the limit of 256", setting->key);
    PF_EACH_STRING (name, *(char ***)field)
        if (!pf_is_word(name, "_-"))
            return pf_json_fail(json, node, error,
                                "\"%.64s\" is no router name: use letters, digits, - and _", name);
    return true;
}

static bool read_fields(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                        GError **error)
{
    if (!cJSON_IsObject(node))
        return pf_json_fail(json, node, error, "expected an object for \"%s\"", setting->key);
    GHashTable *fields = *(GHashTable **)field = pf_table_new((GDestroyNotify)g_strfreev);
    for (const cJSON *member = node->child; member; member = member->next) {
        char **keys = pf_json_to_strv(member);
        g_autoptr(GError) bad_key = NULL;
        g_hash_table_insert(fields, g_strdup(member->string), keys);
        if (!keys || g_strv_contains((const char **)keys, ""))
            return pf_json_fail(json, member, error,
                                "expected a string or a list of strings for \"%s\"; [] is no key",
                                member->string);
        if (!pf_check_keys(keys, &bad_key))
            return pf_json_fail(json, member, error, "%s", bad_key->message);
    }
    return true;
}

/* Reads an agent's rows of the table from `object`, or else the whole file's with their defaults.
 */
static bool read_object(const PfJson *json, const cJSON *object, bool of_agent, void *target,
                        GError **error)
{
    const Setting *first = settings_table + !of_agent;
    const Setting *end =
        settings_table + (of_agent ? AGENT_SETTINGS : G_N_ELEMENTS(settings_table));
    const char *known[G_N_ELEMENTS(settings_table) + 1] = {0};
    for (const Setting *setting = first; setting < end; setting++)
        known[setting - first] = setting->key;
    if (object && !pf_json_check_keys(json, object, known, error))
        return false;

    for (const Setting *setting = first; setting < end; setting++) {
        const cJSON *node = pf_json_get(object, setting->key);
        g_autoptr(cJSON) fallback = NULL;
        if (!node && !of_agent && setting->fallback)
            node = fallback = cJSON_Parse(setting->fallback);
        if (node && !setting->read(json, node, setting, (char *)target + setting->offset, error))
            return false;
    }
    return true;
}

static void agent_clear(void *data)
{
    PfAgentSettings *agent = data;
    g_free(agent->workspace);
    g_free(agent->layout);
    g_clear_pointer(&agent->fields, g_hash_table_unref);
}

static bool read_agents(const PfJson *json, const cJSON *node, const Setting *setting, void *field,
                        GError **error)
{
    if (!cJSON_IsObject(node))
        return pf_json_fail(json, node, error, "expected an object for \"%s\"", setting->key);
    for (const cJSON *member = node->child; member; member = member->next) {
        g_autoptr(GError) bad_id = NULL;
        if (!pf_check_id("agent", member->string, &bad_id))
            return pf_json_fail(json, member, error, "%s", bad_id->message);
        if (!cJSON_IsObject(member))
            return pf_json_fail(json, member, error, "expected an object for the agent \"%s\"",
                                member->string);
        PfAgentSettings *agent = pf_new(PfAgentSettings, agent_clear);
        pf_id_table_add(*(PfIdTable **)field, member->string, agent);
        if (!read_object(json, member, true, agent, error))
            return false;
    }
    return true;
}

/* Each router has one name, and "agent" is taken by a variable. */
static bool check_clashes(const PfJson *json, const PfSettings *settings, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    PF_EACH_STRING (name, ((const char *[]){PF_ALWAYS, PF_AGENT_ID, PF_MENTION, "agent", NULL}))
        g_hash_table_add(taken, (char *)name);

    const char *keys[] = {"egoFields", "contextFields"};
    char **lists[] = {settings->ego_fields, settings->context_fields};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const cJSON *node = pf_json_get(json->root, keys[i]);
        PF_EACH_STRING (name, lists[i])
            if (!g_hash_table_add(taken, (char *)name))
                return pf_json_fail(json, node ? node : json->root, error,
                                    "\"%s\" in \"%s\" clashes with another router of that name",
                                    name, keys[i]);
    }
    return true;
}

static bool check_fields(const PfJson *json, const PfSettings *settings, GError **error)
{
    const cJSON *agent;
    const cJSON *field;
    cJSON_ArrayForEach (agent, pf_json_get(json->root, "agents"))
        cJSON_ArrayForEach (field, pf_json_get(agent, "fields"))
            if (!g_strv_contains((const char **)settings->ego_fields, field->string))
                return pf_json_fail(json, field, error, "\"%.64s\" is not one of \"egoFields\"",
                                    field->string);
    return true;
}

static void settings_clear(void *data)
{
    PfSettings *settings = data;
    pf_unref(settings->agents);
    g_ptr_array_unref(settings->given);
    for (size_t i = 0; i < G_N_ELEMENTS(settings_table); i++) {
        void *field = (char *)settings + settings_table[i].offset;
        if (settings_table[i].read == read_string)
            g_free(*(char **)field);
        else if (settings_table[i].read == read_paths || settings_table[i].read == read_routers)
            g_strfreev(*(char ***)field);
    }
}

PfSettings *pf_settings_parse(const PfText *text, GError **error)
{
    g_auto(PfJson) json = {0};
    pf_auto(PfSettings) settings = pf_new(PfSettings, settings_clear);
    settings->agents = pf_id_table_new();
    settings->given = pf_strings_new();
    bool ok = (!text || pf_json_parse_object(&json, PF_SETTINGS_FILE, text, error)) &&
              read_object(&json, json.root, false, settings, error) &&
              check_clashes(&json, settings, error) && check_fields(&json, settings, error);
    for (const cJSON *member = ok && text ? json.root->child : NULL; member; member = member->next)
        if (!cJSON_IsNull(member))
            g_ptr_array_add(settings->given, g_strdup(member->string));
    return ok ? g_steal_pointer(&settings) : NULL;
}

bool pf_settings_give(const PfSettings *settings, const char *key)
{
    return g_ptr_array_find_with_equal_func(settings->given, key, g_str_equal, NULL);
}

PfAgentSettings pf_settings_for(const PfSettings *settings, const char *agent)
{
    const PfAgentSettings *own = pf_id_table_get(settings->agents, agent);
    if (!own)
        return settings->all;
    return (PfAgentSettings){
        own->workspace ? own->workspace : settings->all.workspace,
        own->layout ? own->layout : settings->all.layout,
        own->max_chars ? own->max_chars : settings->all.max_chars,
    };
}

char **pf_settings_fixed_keys(const PfSettings *settings, const char *agent, const char *field)
{
    const PfAgentSettings *own = pf_id_table_get(settings->agents, agent);
    return own && own->fields ? g_hash_table_lookup(own->fields, field) : NULL;
}

PfBuiltin pf_settings_builtin(const PfSettings *settings, const char *router)
{
    return g_str_equal(router, PF_ALWAYS)                                     ? PF_BUILTIN_ALWAYS
           : g_str_equal(router, PF_AGENT_ID)                                 ? PF_BUILTIN_AGENT_ID
           : g_str_equal(router, PF_MENTION)                                  ? PF_BUILTIN_MENTION
           : g_strv_contains((const char **)settings->ego_fields, router)     ? PF_BUILTIN_EGO
           : g_strv_contains((const char **)settings->context_fields, router) ? PF_BUILTIN_CONTEXT
                                                                              : PF_BUILTIN_NONE;
}

GPtrArray *pf_settings_shipped_routers(const PfSettings *settings)
{
    GPtrArray *names = pf_strings_new();
    pf_strings_add(names, PF_ALWAYS);
    pf_strings_add(names, PF_AGENT_ID);
    pf_strings_extend_strv(names, settings->ego_fields);
    return names;
}
