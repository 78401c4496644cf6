#include "config/ego.h"

#include "base/json.h"
#include "base/keys.h"

#define SCOPE "agent-scope"
#define DEEPEST_SEARCH 3  /* for agents that lie outside SCOPE */
#define FAULTS_LOCATED 20 /* finding a line and column means reading the file up to there */

struct PfEgo {
    char **fields;
    PfIdTable *agents; /* of Entry */
    GPtrArray *warnings;
    GStringChunk *faults;
    size_t fault_count;
};

/* One agent. A shared value. */
typedef struct {
    size_t count;
    PfEgoValue values[]; /* one for each field */
} Entry;

/* The state of one pf_ego_parse(). */
typedef struct {
    PfJson json;
    PfEgo *ego;
    const PfEgo *last_good;
} Parser;

static void entry_clear(void *data)
{
    Entry *entry = data;
    for (size_t i = 0; i < entry->count; i++)
        g_strfreev(entry->values[i].keys);
}

static void ego_clear(void *data)
{
    PfEgo *ego = data;
    g_strfreev(ego->fields);
    pf_unref(ego->agents);
    g_ptr_array_unref(ego->warnings);
    g_string_chunk_free(ego->faults);
}

static char **read_keys(const cJSON *node, GError **error)
{
    g_auto(GStrv) written = pf_json_to_strv(node);
    if (!written)
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "expected a string or a list of strings for \"%s\"", node->string);
    g_autoptr(GPtrArray) keys = pf_strings_new();
    for (char **key = written; *key; key++)
        if (*g_strstrip(*key))
            g_ptr_array_add(keys, g_strdup(*key));
    if (keys->len && !pf_check_keys((char **)keys->pdata, error))
        return NULL;
    return pf_strings_end(g_steal_pointer(&keys));
}

static const char *add_fault(Parser *parser, const cJSON *node, const char *cause)
{
    g_autoptr(GError) fault = NULL;
    if (parser->ego->fault_count++ < FAULTS_LOCATED)
        pf_json_fail(&parser->json, node, &fault, "%s", cause);
    else
        pf_error_set(&fault, PF_ERROR_INVALID, "%s: %s", parser->json.name, cause);
    return g_string_chunk_insert_const(parser->ego->faults, fault->message);
}

static PfEgoValue read_value(Parser *parser, const cJSON *agent, const char *field)
{
    /* "Role" can only mean "role". */
    const cJSON *node = pf_json_get(agent, field);
    node = node ? node : cJSON_GetObjectItem(agent, field);
    g_autoptr(GError) fault = NULL;
    PfEgoValue value = {0};
    if (!cJSON_IsObject(agent) && !cJSON_IsNull(agent))
        pf_error_set(&fault, PF_ERROR_INVALID, "expected an object for \"%s\"", agent->string);
    else if (node && !cJSON_IsNull(node))
        value.keys = read_keys(node, &fault);
    if (!fault)
        return value;

    const PfEgo *before = parser->last_good;
    value.keys = before ? g_strdupv(pf_ego_get(before, agent->string, field).keys) : NULL;
    value.lost = !value.keys;
    value.fault = add_fault(parser, node ? node : agent, fault->message);
    return value;
}

/* Agents keep notes of their own in their entries, so only a near miss of a field is suspect. */
static void warn_of_misspellings(Parser *parser, const cJSON *agent)
{
    const cJSON *member;
    PF_EACH_STRING (field, parser->ego->fields) {
        if (!cJSON_IsObject(agent) || cJSON_GetObjectItem(agent, field))
            continue;
        cJSON_ArrayForEach (member, agent)
            if (pf_is_near_miss(member->string, field) &&
                !g_strv_contains((const char **)parser->ego->fields, member->string))
                pf_strings_add(parser->ego->warnings,
                               "%s: \"%.64s\" has the field \"%s\", which no router reads; did you "
                               "mean \"%s\"?",
                               parser->json.name, agent->string, member->string, field);
    }
}

static void read_agent(Parser *parser, const cJSON *agent)
{
    PfEgo *ego = parser->ego;
    size_t count = g_strv_length(ego->fields);
    Entry *entry = pf_alloc(sizeof(Entry) + count * sizeof(PfEgoValue), entry_clear);
    bool has_field = false;
    for (; entry->count < count; entry->count++) {
        entry->values[entry->count] = read_value(parser, agent, ego->fields[entry->count]);
        has_field |= cJSON_GetObjectItem(agent, ego->fields[entry->count]) != NULL;
    }
    pf_id_table_add(ego->agents, agent->string, entry);

    guint warned = ego->warnings->len;
    warn_of_misspellings(parser, agent);
    if (!has_field && cJSON_IsObject(agent) && agent->child && warned == ego->warnings->len)
        pf_strings_add(ego->warnings,
                       "%s: \"%.64s\" has fields such as \"%.64s\", but none of \"egoFields\"",
                       parser->json.name, agent->string, agent->child->string);
}

static bool holds_agents(const PfEgo *ego, const cJSON *node, int depth)
{
    PF_EACH_STRING (field, ego->fields)
        if (cJSON_GetObjectItem(node, field))
            return true;
    for (const cJSON *child = node->child; child && depth; child = child->next)
        if (holds_agents(ego, child, depth - 1))
            return true;
    return false;
}

/* Other programs keep their own keys in this file, so it need not have a SCOPE. */
static bool check_scope(const Parser *parser, const cJSON *scope, GError **error)
{
    const PfJson *json = &parser->json;
    if (scope)
        return cJSON_IsObject(scope) ||
               pf_json_fail(json, scope, error, "expected an object for \"" SCOPE "\"");
    for (const cJSON *key = json->root->child; key; key = key->next) {
        if (cJSON_IsNull(key))
            continue;
        if (g_ascii_strcasecmp(key->string, SCOPE) == 0)
            return pf_json_fail(json, key, error, "write \"" SCOPE "\" in lower case");
        if (pf_is_near_miss(key->string, SCOPE) || holds_agents(parser->ego, key, DEEPEST_SEARCH))
            return pf_json_fail(json, key, error,
                                "agents belong under \"" SCOPE "\", not under \"%.64s\"",
                                key->string);
    }
    return true;
}

PfEgo *pf_ego_parse(const char *name, const PfText *text, char *const *fields,
                    const PfEgo *last_good, GError **error)
{
    pf_auto(PfEgo) ego = pf_new(PfEgo, ego_clear);
    *ego = (PfEgo){g_strdupv((char **)fields), pf_id_table_new(), pf_strings_new(),
                   g_string_chunk_new(256)};
    if (!text)
        return g_steal_pointer(&ego);

    Parser parser = {.ego = ego, .last_good = last_good};
    bool ok = pf_json_parse_object(&parser.json, name, text, error);
    const cJSON *scope = pf_json_get(parser.json.root, SCOPE);
    ok = ok && check_scope(&parser, scope, error);
    for (const cJSON *agent = ok && scope ? scope->child : NULL; agent; agent = agent->next)
        read_agent(&parser, agent);
    pf_id_table_warn(ego->agents, name, ego->warnings);
    pf_json_clear(&parser.json);
    return ok ? g_steal_pointer(&ego) : NULL;
}

bool pf_ego_has_faults(const PfEgo *ego)
{
    return ego->fault_count;
}

PfText *pf_ego_print(const PfEgo *ego)
{
    g_autoptr(cJSON) root = cJSON_CreateObject();
    cJSON *scope = cJSON_AddObjectToObject(root, SCOPE);
    PF_EACH (char, id, pf_id_table_ids(ego->agents)) {
        const Entry *entry = pf_id_table_get(ego->agents, id);
        cJSON *agent = cJSON_AddObjectToObject(scope, id);
        for (size_t i = 0; i < entry->count; i++)
            if (entry->values[i].keys)
                pf_json_put_strv(agent, ego->fields[i], entry->values[i].keys);
    }
    return pf_json_print(root, false);
}

PfEgoValue pf_ego_get(const PfEgo *ego, const char *agent, const char *field)
{
    const Entry *entry = pf_id_table_get(ego->agents, agent);
    for (size_t i = 0; entry && i < entry->count; i++)
        if (g_str_equal(ego->fields[i], field))
            return entry->values[i];
    return (PfEgoValue){0};
}

const PfIdTable *pf_ego_agents(const PfEgo *ego)
{
    return ego->agents;
}

const GPtrArray *pf_ego_warnings(const PfEgo *ego)
{
    return ego->warnings;
}
