/* JSON-RPC, one message a line. */
#include "mcp/private.h"

#include <math.h>

#define MAX_MESSAGE PF_MIB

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
        return response(has_id ? id : NULL, NULL, PF_MCP_INVALID_REQUEST,
                        "expected an object with \"jsonrpc\": \"2.0\", a method, and a string or "
                        "number as its id");
    if (!id)
        return NULL;
    g_autoptr(GError) error = NULL;
    cJSON *details = NULL;
    cJSON *result =
        pf_mcp_dispatch(server, method, pf_json_get(request, "params"), &details, &error);
    cJSON *reply = response(id, result, error ? error->code : 0, error ? error->message : NULL);
    cJSON_AddItemToObject(pf_json_get(reply, "error"), "data", details);
    return reply;
}

static cJSON *answer_line(const PfMcpServer *server, const GString *line)
{
    g_auto(PfJson) json = {0};
    g_autoptr(GError) error = NULL;
    size_t mark = g_str_has_prefix(line->str, "\xEF\xBB\xBF") ? 3 : 0;
    if (line->len > MAX_MESSAGE)
        return response(NULL, NULL, PF_MCP_INVALID_REQUEST, "a message is over the limit of 1 MiB");
    if (!pf_json_parse(&json, "message", line->str + mark, line->len - mark, &error)) {
        const cJSON *id = pf_json_get(json.root, "id"); /* there if only our strictness failed it */
        return response(is_id(id) ? id : NULL, NULL, PF_MCP_PARSE_ERROR, error->message);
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
