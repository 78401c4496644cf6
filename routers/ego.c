/*
 * Routes on one field of the ego file: the one named like the router that it runs as.
 *
 *     {"agent-scope": {"ada": {"role": "developer", "position": ["lead", "mentor"]}}}
 */
#include "base/json.h"

#include <prismfacet/router.h>

#define SCOPE "agent-scope"

/* The last version that was read, which all fields share. */
static struct {
    unsigned long long version;
    PfText *text;
    PfJson json;
    GHashTable *agents; /* of cJSON, by id */
    GError *error;
} ego;

static void parse(const char *name)
{
    if (!pf_json_parse_object(&ego.json, name, ego.text, &ego.error))
        return;
    const cJSON *scope = pf_json_get(ego.json.root, SCOPE);
    if (scope && !cJSON_IsObject(scope))
        pf_json_fail(&ego.json, scope, &ego.error, "expected an object for \"" SCOPE "\"");
    for (const cJSON *key = ego.json.root->child; !scope && key && !ego.error; key = key->next)
        if (g_ascii_strcasecmp(key->string, SCOPE) == 0 && !cJSON_IsNull(key))
            pf_json_fail(&ego.json, key, &ego.error, "write \"" SCOPE "\" in lower case");
    for (cJSON *agent = scope && !ego.error ? scope->child : NULL; agent; agent = agent->next)
        g_hash_table_insert(ego.agents, agent->string, agent);
}

/* Returns as call->read() does. */
static int load(struct pf_call *call)
{
    struct pf_file file;
    int found = call->read(call, call->ego, &file);
    if (found <= 0)
        return found;
    if (file.version != ego.version) {
        g_clear_pointer(&ego.agents, g_hash_table_unref);
        g_clear_error(&ego.error);
        pf_json_clear(&ego.json);
        pf_unref(ego.text);
        ego.version = file.version;
        ego.text = pf_text_new(file.text, file.size);
        ego.agents = g_hash_table_new(g_str_hash, g_str_equal);
        parse(call->ego);
    }
    ego.json.name = call->ego;
    return ego.error ? call->fail(call, "%s", ego.error->message) : 1;
}

static int fail_at(struct pf_call *call, const cJSON *node, const char *expected)
{
    g_autoptr(GError) error = NULL;
    pf_json_fail(&ego.json, node, &error, "expected %s for \"%s\"", expected, node->string);
    return call->fail(call, "%s", error->message);
}

static int resolve(struct pf_call *call)
{
    int found = load(call);
    if (found <= 0)
        return found;
    const cJSON *agent = g_hash_table_lookup(ego.agents, call->agent);
    if (!agent || cJSON_IsNull(agent))
        return 0;
    if (!cJSON_IsObject(agent))
        return fail_at(call, agent, "an object");

    /* "Role" can only mean "role". */
    const cJSON *field = pf_json_get(agent, call->router);
    field = field ? field : cJSON_GetObjectItem(agent, call->router);
    g_auto(GStrv) keys = pf_json_to_strv(field);
    if (field && !keys && !cJSON_IsNull(field))
        return fail_at(call, field, "a string or a list of strings");
    for (char **key = keys; key && *key; key++)
        call->key(call, g_strstrip(*key));
    return 0;
}

static void give_id(void *id, void *agent, void *data)
{
    struct pf_call *call = data;
    call->key(call, id);
}

static int agents(struct pf_call *call)
{
    int found = load(call);
    if (found > 0)
        g_hash_table_foreach(ego.agents, give_id, call);
    return MIN(found, 0);
}

const struct pf_router prismfacet_router = {
    .abi = PF_ROUTER_ABI, .flags = PF_ROUTER_DECLARES_INPUTS, .resolve = resolve, .agents = agents};
