/* The methods that list and call tools. */
#include "mcp/private.h"

cJSON *pf_mcp_list_tools(const PfMcpServer *server, const cJSON *params, GError **error)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddItemToObject(result, "tools", cJSON_Duplicate(server->tools, true));
    return result;
}

static bool check_arguments(const cJSON *schema, const cJSON *arguments, GError **error)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, arguments) {
        const cJSON *type =
            pf_json_get(pf_json_get(pf_json_get(schema, "properties"), item->string), "type");
        if (!type)
            return pf_fail(error, PF_ERROR_USAGE, "unknown argument \"%.64s\"", item->string);
        g_auto(GStrv) strings = pf_json_to_strv(item);
        bool fits = cJSON_IsArray(type)                        ? strings != NULL
                    : g_str_equal(type->valuestring, "string") ? cJSON_IsString(item)
                                                               : cJSON_IsBool(item);
        if (!fits && !cJSON_IsNull(item))
            return pf_fail(error, PF_ERROR_USAGE, "the argument \"%s\" must be a %s", item->string,
                           cJSON_IsArray(type) ? "string or a list of strings" : type->valuestring);
    }
    cJSON_ArrayForEach (item, pf_json_get(schema, "required"))
        if (!pf_json_get(arguments, item->valuestring))
            return pf_fail(error, PF_ERROR_USAGE, "the argument \"%s\" is missing",
                           item->valuestring);
    return true;
}

cJSON *pf_mcp_call_tool(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *name = pf_json_string(params, "name");
    const cJSON *arguments = pf_json_get(params, "arguments");
    const cJSON *tool = server->tools->child;
    while (tool && g_strcmp0(pf_json_string(tool, "name"), name) != 0)
        tool = tool->next;
    if (!tool)
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS, "unknown tool \"%.64s\"",
                             name ? name : "");
    if (arguments && !cJSON_IsObject(arguments))
        return pf_mcp_refuse(error, PF_MCP_INVALID_PARAMS, "\"arguments\" must be an object");

    /* A wrong argument or a refusal is a result, so that the model can read why. */
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = NULL;
    cJSON *structured = check_arguments(pf_json_get(tool, "inputSchema"), arguments, &failure)
                            ? server->call(server->data, name, arguments, &text, &failure)
                            : NULL;
    cJSON *result = cJSON_CreateObject();
    cJSON *content = pf_json_append(cJSON_AddArrayToObject(result, "content"));
    pf_json_put(content, "type", "text");
    pf_json_put(content, "text", failure ? failure->message : text);
    cJSON_AddItemToObject(result, "structuredContent", structured);
    cJSON_AddBoolToObject(result, "isError", failure != NULL);
    return result;
}
