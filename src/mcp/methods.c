/*
 * The methods, in each revision of the protocol. The older revisions open with a handshake. From
 * 2026-07-28 there is none: each request names its revision. We keep no state for either kind.
 */
#include "mcp/private.h"

#define META_KEY(name) "io.modelcontextprotocol/" name

typedef enum {
    HANDSHAKE = 1,
    STATELESS = 2,
    BOTH = HANDSHAKE | STATELESS,
} Era;

/* Newest first. Only the first is stateless. */
static const char *const revisions[] = {"2026-07-28", "2025-11-25", "2025-06-18",
                                        "2025-03-26", "2024-11-05", NULL};
static const char *const *const handshake_revisions = revisions + 1;

static void put_identity(cJSON *object, const char *key, const PfMcpServer *server)
{
    cJSON *info = cJSON_AddObjectToObject(object, key);
    pf_json_put(info, "name", server->name);
    pf_json_put(info, "version", PF_VERSION);
}

static cJSON *describe_server(const PfMcpServer *server)
{
    cJSON *result = cJSON_CreateObject();
    cJSON *capabilities = cJSON_AddObjectToObject(result, "capabilities");
    cJSON_AddObjectToObject(capabilities, "tools");
    cJSON_AddObjectToObject(capabilities, "prompts");
    cJSON_AddObjectToObject(capabilities, "resources");
    pf_json_put(result, "instructions", server->instructions);
    return result;
}

static cJSON *initialize(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *wanted = pf_json_string(params, "protocolVersion");
    bool known = wanted && g_strv_contains(handshake_revisions, wanted);
    cJSON *result = describe_server(server);
    pf_json_put(result, "protocolVersion", known ? wanted : handshake_revisions[0]);
    put_identity(result, "serverInfo", server);
    return result;
}

static cJSON *discover(const PfMcpServer *server, const cJSON *params, GError **error)
{
    cJSON *result = describe_server(server);
    pf_json_put_strv(result, "supportedVersions", (char *const *)revisions);
    return result;
}

static cJSON *ping(const PfMcpServer *server, const cJSON *params, GError **error)
{
    return cJSON_CreateObject();
}

typedef struct {
    const char *name;
    PfMcpMethod *run;
    Era eras;
    bool cache_hints; /* a stateless result must say how long a client may keep it */
} Method;

static const Method methods[] = {
    {"initialize", initialize, HANDSHAKE, false},
    {"ping", ping, HANDSHAKE, false},
    {"server/discover", discover, STATELESS, true},
    {"tools/list", pf_mcp_list_tools, BOTH, true},
    {"tools/call", pf_mcp_call_tool, BOTH, false},
    {"prompts/list", pf_mcp_list_prompts, BOTH, true},
    {"prompts/get", pf_mcp_get_prompt, BOTH, false},
    {"resources/list", pf_mcp_list_resources, BOTH, true},
    {"resources/templates/list", pf_mcp_list_templates, BOTH, true},
    {"resources/read", pf_mcp_read_resource, BOTH, true},
};

static const Method *find_method(const char *name, Era era)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (methods[i].eras & era && g_str_equal(methods[i].name, name))
            return &methods[i];
    return NULL;
}

static bool find_era(const cJSON *params, Era *era, cJSON **details, GError **error)
{
    const cJSON *meta = pf_json_get(params, "_meta");
    const cJSON *named = pf_json_get(meta, META_KEY("protocolVersion"));
    const char *revision = cJSON_GetStringValue(named);
    if (revision && !g_strv_contains(revisions, revision)) {
        *details = cJSON_CreateObject();
        pf_json_put_strv(*details, "supported", (char *const *)revisions);
        pf_json_put(*details, "requested", revision);
        return pf_mcp_refuse(error, PF_MCP_UNSUPPORTED_REVISION,
                             "unsupported protocol version \"%.64s\"", revision);
    }
    if (named && (!revision || !cJSON_IsObject(pf_json_get(meta, META_KEY("clientCapabilities")))))
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS,
                             "\"_meta\" needs the string \"%s\" and the object \"%s\"",
                             META_KEY("protocolVersion"), META_KEY("clientCapabilities"));
    *era = g_strcmp0(revision, revisions[0]) == 0 ? STATELESS : HANDSHAKE;
    return true;
}

static cJSON *run_stateless(const PfMcpServer *server, const Method *method, const cJSON *params,
                            GError **error)
{
    cJSON *result = method->run(server, params, error);
    if (!result) {
        if ((*error)->code == PF_MCP_RESOURCE_NOT_FOUND)
            (*error)->code = PF_MCP_INVALID_PARAMS; /* this revision retires that code */
        return NULL;
    }
    pf_json_put(result, "resultType", "complete");
    put_identity(cJSON_AddObjectToObject(result, "_meta"), META_KEY("serverInfo"), server);
    if (method->cache_hints) {
        pf_json_put_int(result, "ttlMs", 0); /* a kept copy would be a stale one */
        pf_json_put(result, "cacheScope", "private");
    }
    return result;
}

cJSON *pf_mcp_dispatch(const PfMcpServer *server, const char *name, const cJSON *params,
                       cJSON **details, GError **error)
{
    Era era = HANDSHAKE;
    if (params && !cJSON_IsObject(params))
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS, "\"params\" must be an object");
    if (!find_era(params, &era, details, error))
        return NULL;
    const Method *method = find_method(name, era);
    if (method)
        return era == STATELESS ? run_stateless(server, method, params, error)
                                : method->run(server, params, error);
    if (find_method(name, STATELESS))
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS, "%s needs \"%s\": \"%s\" in \"_meta\"",
                             name, META_KEY("protocolVersion"), revisions[0]);
    return pf_mcp_refuse(error, PF_MCP_METHOD_NOT_FOUND, "unknown method \"%.64s\"", name);
}
