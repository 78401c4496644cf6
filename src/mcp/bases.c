/* The methods that offer each agent's base prompt: as a prompt of its name, and as a resource. */
#include "mcp/private.h"

#define URI_START "prismfacet://agents/"
#define URI_END "/SYSTEM.md"
#define URI_TEMPLATE URI_START "{agent}" URI_END
#define MIME_TYPE "text/markdown"
#define DESCRIPTION "The agent's base prompt, without the text of its workspace"

/* A cursor is this and the last id of a page, so that agents who come or go displace no other. */
#define CURSOR_START "after:"
#define PAGE_SIZE 1000

static void *fail_internally(GError **error, const GError *cause)
{
    return pf_mcp_refuse(error, PF_MCP_INTERNAL_ERROR, "%s", cause->message);
}

static cJSON *list_page(const PfMcpServer *server, const cJSON *params, const char *key,
                        void (*describe)(cJSON *item, const char *agent), GError **error)
{
    const char *cursor = pf_json_string(params, "cursor");
    if (pf_json_get(params, "cursor") && !(cursor && g_str_has_prefix(cursor, CURSOR_START)))
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS,
                             "\"cursor\" must be the \"nextCursor\" of an earlier page");
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) agents = server->agents(server->data, &failure);
    if (!agents)
        return fail_internally(error, failure);

    guint at = 0;
    while (cursor && at < agents->len &&
           strcmp(agents->pdata[at], cursor + strlen(CURSOR_START)) <= 0)
        at++;
    cJSON *result = cJSON_CreateObject();
    cJSON *items = cJSON_AddArrayToObject(result, key);
    for (guint end = MIN(at + PAGE_SIZE, agents->len); at < end; at++)
        describe(pf_json_append(items), agents->pdata[at]);
    if (at < agents->len) {
        g_autofree char *next = g_strconcat(CURSOR_START, agents->pdata[at - 1], NULL);
        pf_json_put(result, "nextCursor", next);
    }
    return result;
}

static PfText *base_of(const PfMcpServer *server, const char *agent, int code_if_unknown,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) agents = server->agents(server->data, &failure);
    if (!agents)
        return fail_internally(error, failure);
    const char *const *ids = (const char **)agents->pdata;
    if (!g_strv_contains(ids, agent)) {
        g_autofree char *shown = g_strndup(agent, NAME_MAX);
        g_autofree char *hint = pf_suggest(shown, ids);
        return pf_mcp_refuse(error, code_if_unknown, "unknown agent \"%s\"%s", shown, hint);
    }
    PfText *text = server->base(server->data, agent, &failure);
    return text ? text : fail_internally(error, failure);
}

static void describe_prompt(cJSON *item, const char *agent)
{
    pf_json_put(item, "name", agent);
    pf_json_put(item, "description", DESCRIPTION);
}

cJSON *pf_mcp_list_prompts(const PfMcpServer *server, const cJSON *params, GError **error)
{
    return list_page(server, params, "prompts", describe_prompt, error);
}

cJSON *pf_mcp_get_prompt(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *agent = pf_json_string(params, "name");
    if (!agent)
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS, "\"name\" must be an agent's id");
    pf_auto(PfText) text = base_of(server, agent, PF_MCP_INVALID_PARAMS, error);
    if (!text)
        return NULL;
    cJSON *result = cJSON_CreateObject();
    pf_json_put(result, "description", DESCRIPTION);
    cJSON *message = pf_json_append(cJSON_AddArrayToObject(result, "messages"));
    pf_json_put(message, "role", "user"); /* MCP has no system role */
    cJSON *content = cJSON_AddObjectToObject(message, "content");
    pf_json_put(content, "type", "text");
    pf_json_put(content, "text", text->str);
    return result;
}

static void describe_resource(cJSON *item, const char *agent)
{
    g_autofree char *escaped = g_uri_escape_string(agent, NULL, false);
    g_autofree char *uri = g_strconcat(URI_START, escaped, URI_END, NULL);
    describe_prompt(item, agent);
    pf_json_put(item, "uri", uri);
    pf_json_put(item, "mimeType", MIME_TYPE);
}

/* NULL if `uri` does not fit the template. */
static char *agent_in(const char *uri)
{
    if (!uri || !g_str_has_prefix(uri, URI_START))
        return NULL;
    const char *start = uri + strlen(URI_START);
    const char *end = strchr(start, '/');
    return g_strcmp0(end, URI_END) == 0 ? g_uri_unescape_segment(start, end, NULL) : NULL;
}

cJSON *pf_mcp_list_resources(const PfMcpServer *server, const cJSON *params, GError **error)
{
    return list_page(server, params, "resources", describe_resource, error);
}

cJSON *pf_mcp_list_templates(const PfMcpServer *server, const cJSON *params, GError **error)
{
    cJSON *result = cJSON_CreateObject();
    cJSON *item = pf_json_append(cJSON_AddArrayToObject(result, "resourceTemplates"));
    describe_prompt(item, "base");
    pf_json_put(item, "uriTemplate", URI_TEMPLATE);
    pf_json_put(item, "mimeType", MIME_TYPE);
    return result;
}

cJSON *pf_mcp_read_resource(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *uri = pf_json_string(params, "uri");
    g_autofree char *agent = agent_in(uri);
    if (!agent)
        return pf_mcp_refuse(error, uri ? PF_MCP_RESOURCE_NOT_FOUND : PF_MCP_INVALID_PARAMS,
                             "\"uri\" must have the form " URI_TEMPLATE);
    pf_auto(PfText) text = base_of(server, agent, PF_MCP_RESOURCE_NOT_FOUND, error);
    if (!text)
        return NULL;
    cJSON *result = cJSON_CreateObject();
    cJSON *content = pf_json_append(cJSON_AddArrayToObject(result, "contents"));
    pf_json_put(content, "uri", uri);
    pf_json_put(content, "mimeType", MIME_TYPE);
    pf_json_put(content, "text", text->str);
    return result;
}
