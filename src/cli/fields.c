/* agents set: fixes an agent's ego fields in the settings. */
#include "cli/settingsfile.h"

typedef struct {
    const char *agent;
    cJSON *wanted; /* by field, a list of keys, which is empty to unfix it */
    cJSON *report;
} Request;

static bool add_assignment(cJSON *wanted, const char *word, GError **error)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word)
        return pf_fail(error, PF_ERROR_USAGE,
                       "expected FIELD=KEY, as in role=developer, not \"%.64s\"", word);
    g_autofree char *field = g_strndup(word, (size_t)(equals - word));
    if (pf_json_get(wanted, field))
        return pf_fail(error, PF_ERROR_USAGE, "%s is given twice; for two keys write %s=A,B", field,
                       field);
    g_auto(GStrv) keys = g_strsplit(equals + 1, ",", -1);
    for (char **key = keys; *key; key++)
        if (!*g_strstrip(*key))
            return pf_fail(error, PF_ERROR_INVALID, "\"%.64s\" has an empty key", word);
    if (!pf_check_keys(keys, error)) {
        g_prefix_error(error, "%s: ", field);
        return false;
    }
    pf_json_put_strv(wanted, field, keys);
    return true;
}

static bool check_field(const PfSettings *settings, const char *field, GError **error)
{
    const char *const *known = (const char **)settings->ego_fields;
    if (g_strv_contains(known, field))
        return true;
    g_autofree char *hint = pf_suggest(field, known);
    return pf_fail(error, PF_ERROR_INVALID,
                   "\"%.64s\" is not one of \"egoFields\" in " PF_SETTINGS_FILE "%s", field, hint);
}

/* One key as a string, several as a list, and none as NULL. */
static char *keys_as_json(char **keys)
{
    if (!*keys)
        return NULL;
    GString *json = g_string_new(keys[1] ? "[" : "");
    for (char **key = keys; *key; key++)
        pf_json_quote(g_string_append(json, key > keys ? ", " : ""), *key);
    return g_string_free(g_string_append(json, keys[1] ? "]" : ""), false);
}

static void put_keys(cJSON *change, const char *name, char **keys)
{
    if (keys)
        pf_json_put_strv(change, name, keys);
    else
        cJSON_AddNullToObject(change, name);
}

static bool set_fields(GString *text, const PfSettings *settings, void *data, GError **error)
{
    const Request *request = data;
    const char *spelling = pf_id_table_spelling(settings->agents, request->agent);
    const char *agent = spelling ? spelling : request->agent;
    const PfAgentSettings *own = pf_id_table_get(settings->agents, agent);
    int fixed = own && own->fields ? (int)g_hash_table_size(own->fields) : 0;
    pf_json_put(request->report, "agent", agent);
    cJSON *changes = cJSON_AddArrayToObject(request->report, "changes");

    for (const cJSON *field = request->wanted->child; field; field = field->next) {
        if (!check_field(settings, field->string, error))
            return false;
        g_auto(GStrv) keys = pf_json_to_strv(field);
        char **before = pf_settings_fixed_keys(settings, agent, field->string);
        char **after = *keys ? keys : NULL;
        if (pf_strv_equal(before, after))
            continue;
        g_autofree char *value = keys_as_json(keys);
        pf_json_edit(text, (const char *[]){"agents", agent, "fields", field->string, NULL}, value);
        fixed += (after != NULL) - (before != NULL);
        cJSON *change = pf_json_append(changes);
        pf_json_put(change, "field", field->string);
        put_keys(change, "before", before);
        put_keys(change, "after", after);
    }
    if (changes->child && !fixed)
        pf_json_edit(text, (const char *[]){"agents", agent, "fields", NULL}, NULL);
    return true;
}

/* As the home spells `id`, so that the ego file's "ada" gets no twin "Ada". NULL if it is new. */
static char *known_spelling(const GPtrArray *agents, const char *id)
{
    pf_auto(PfIdTable) table = pf_id_table_new();
    PF_EACH (char, agent, agents)
        pf_id_table_add(table, agent, NULL);
    return g_strdup(pf_id_table_spelling(table, id));
}

cJSON *pf_run_agents_set(PfCall *call, GError **error)
{
    g_autoptr(cJSON) wanted = cJSON_CreateObject();
    PF_EACH_STRING (word, call->args + 1)
        if (!add_assignment(wanted, word, error))
            return NULL;
    const char *id = call->args[0];
    g_autoptr(GPtrArray) agents =
        pf_check_id("agent", id, error) ? pf_service_agents(pf_call_service(call), error) : NULL;
    if (!agents)
        return NULL;
    g_autofree char *known = known_spelling(agents, id);
    g_autoptr(cJSON) report = cJSON_CreateObject();
    if (!pf_edit_settings(call, set_fields, &(Request){known ? known : id, wanted, report}, error))
        return NULL;
    cJSON_AddBoolToObject(report, "newAgent", !known && pf_json_get(report, "changes")->child);
    return g_steal_pointer(&report);
}

void pf_print_agents_set(PfReport *out, const cJSON *report)
{
    const char *agent = pf_json_string(report, "agent");
    const cJSON *changes = pf_json_get(report, "changes");
    if (!changes->child)
        pf_report_line(out, PF_PLAIN, "The fields of %s are like that already.", agent);
    if (pf_json_flag(report, "newAgent"))
        pf_report_line(out, PF_PLAIN, "%s is a new agent.", agent);
    for (const cJSON *change = changes->child; change; change = change->next) {
        const char *field = pf_json_string(change, "field");
        g_autofree char *before = pf_report_join(pf_json_get(change, "before"));
        g_autofree char *after = pf_report_join(pf_json_get(change, "after"));
        g_autofree char *was = *before ? g_strdup_printf(" (was %s)", before) : g_strdup("");
        if (*after)
            pf_report_line(out, PF_GOOD, "%s: %s is fixed to %s%s", agent, field, after, was);
        else
            pf_report_line(out, PF_WARN, "%s: %s is no longer fixed%s", agent, field, was);
    }
}
