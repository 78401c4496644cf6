#include "mcp/mcp.h"

#include <math.h>

#define MAX_MESSAGE PF_MIB

/* JSON-RPC's error codes, which stand in the code of a GError here. */
enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
};
#define refuse(error, code, ...) pf_fail_null(error, (PfError)(code), __VA_ARGS__)

static const char *const versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05",
                                       NULL};

static cJSON *initialize(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *wanted = pf_json_string(params, "protocolVersion");
    cJSON *result = cJSON_CreateObject();
    pf_json_put(result, "protocolVersion",
                wanted && g_strv_contains(versions, wanted) ? wanted : versions[0]);
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    cJSON *info = cJSON_AddObjectToObject(result, "serverInfo");
    pf_json_put(info, "name", server->name);
    pf_json_put(info, "version", PF_VERSION);
    pf_json_put(result, "instructions", server->instructions);
    return result;
}

static cJSON *ping(const PfMcpServer *server, const cJSON *params, GError **error)
{
    return cJSON_CreateObject();
}

static cJSON *list_tools(const PfMcpServer *server, const cJSON *params, GError **error)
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

static cJSON *call_tool(const PfMcpServer *server, const cJSON *params, GError **error)
{
    const char *name = pf_json_string(params, "name");
    const cJSON *arguments = pf_json_get(params, "arguments");
    const cJSON *tool = server->tools->child;
    while (tool && g_strcmp0(pf_json_string(tool, "name"), name) != 0)
        tool = tool->next;
    if (!tool)
        return refuse(error, INVALID_PARAMS, "unknown tool \"%.64s\"", name ? name : "");
    if (arguments && !cJSON_IsObject(arguments))
        return refuse(error, INVALID_PARAMS, "\"arguments\" must be an object");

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

static const struct {
    const char *name;
    cJSON *(*run)(const PfMcpServer *server, const cJSON *params, GError **error);
} methods[] = {
    {"initialize", initialize},
    {"ping", ping},
    {"tools/list", list_tools},
    {"tools/call", call_tool},
};

static cJSON *dispatch(const PfMcpServer *server, const cJSON *request, GError **error)
{
    const char *method = pf_json_string(request, "method");
    const cJSON *params = pf_json_get(request, "params");
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(methods[i].name, method))
            return params && !cJSON_IsObject(params)
                       ? refuse(error, INVALID_PARAMS, "\"params\" must be an object")
                       : methods[i].run(server, params, error);
    return refuse(error, METHOD_NOT_FOUND, "unknown method \"%.64s\"", method);
}

static bool is_id(const cJSON *id)
{
    return cJSON_IsString(id) || (cJSON_IsNumber(id) && isfinite(id->valuedouble));
}

/* cJSON would print a large number with too few digits. */
static cJSON *echo_id(const cJSON *id)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (cJSON_IsNumber(id))
        return cJSON_CreateRaw(g_ascii_dtostr(digits, sizeof digits, id->valuedouble));
    return cJSON_Duplicate(id, false);
}

/* Takes `result`. Without one, it is an error response. MCP allows no null as an id. */
static cJSON *response(const cJSON *id, cJSON *result, int code, const char *message)
{
    cJSON *reply = cJSON_CreateObject();
    pf_json_put(reply, "jsonrpc", "2.0");
    if (id)
        cJSON_AddItemToObject(reply, "id", echo_id(id));
    if (!cJSON_AddItemToObject(reply, "result", result)) {
        cJSON *error = cJSON_AddObjectToObject(reply, "error");
        pf_json_put_int(error, "code", code);
        pf_json_put(error, "message", message);
    }
    return reply;
}

/* Notifications and responses get no reply, and do nothing. */
static cJSON *answer(const PfMcpServer *server, const cJSON *request)
{
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(request, "id");
    bool has_id = is_id(id);
    const char *method = pf_json_string(request, "method");
    if (!method && (pf_json_get(request, "result") || pf_json_get(request, "error")))
        return NULL;
    if (!method || (id && !has_id) || g_strcmp0(pf_json_string(request, "jsonrpc"), "2.0") != 0)
        return response(has_id ? id : NULL, NULL, INVALID_REQUEST,
                        "expected an object with \"jsonrpc\": \"2.0\", a method, and a string or "
                        "number as its id");
    if (!id)
        return NULL;
    g_autoptr(GError) error = NULL;
    cJSON *result = dispatch(server, request, &error);
    return response(id, result, error ? error->code : 0, error ? error->message : NULL);
}

static cJSON *answer_line(const PfMcpServer *server, const GString *line)
{
    g_auto(PfJson) json = {0};
    g_autoptr(GError) error = NULL;
    size_t mark = g_str_has_prefix(line->str, "\xEF\xBB\xBF") ? 3 : 0;
    if (line->len > MAX_MESSAGE)
        return response(NULL, NULL, INVALID_REQUEST, "a message is over the limit of 1 MiB");
    if (!pf_json_parse(&json, "message", line->str + mark, line->len - mark, &error)) {
        const cJSON *id = pf_json_get(json.root, "id"); /* there if only our strictness failed it */
        return response(is_id(id) ? id : NULL, NULL, PARSE_ERROR, error->message);
    }
    if (!cJSON_IsArray(json.root) || !json.root->child)
        return answer(server, json.root);

    g_autoptr(cJSON) replies = cJSON_CreateArray(); /* revision 2025-03-26 has batches */
    for (const cJSON *request = json.root->child; request; request = request->next)
        cJSON_AddItemToArray(replies, answer(server, request));
    return replies->child ? g_steal_pointer(&replies) : NULL;
}

/* Keeps one byte more than the limit, and skips the rest of a longer line. */
static bool read_line(FILE *in, GString *line)
{
    int c;
    g_string_truncate(line, 0);
    while ((c = getc_unlocked(in)) != EOF && c != '\n')
        if (line->len <= MAX_MESSAGE)
            g_string_append_c(line, (char)c);
    return c != EOF || line->len;
}

void pf_mcp_serve(const PfMcpServer *server, FILE *in, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (read_line(in, line) && !ferror(out)) {
        pf_json_mend_surrogates(line->str);
        bool blank = strspn(line->str, " \t\r") == line->len;
        g_autoptr(cJSON) reply = blank ? NULL : answer_line(server, line);
        if (!reply)
            continue;
        pf_auto(PfText) text = pf_json_print(reply, false);
        fwrite(text->str, 1, text->len, out);
        fflush(out);
    }
}
