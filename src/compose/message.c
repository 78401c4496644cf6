#include "compose/message.h"

/* The members that may stand in for a message's content. */
static const char *const other_contents[] = {"refusal", "tool_calls", "function_call", "audio",
                                             NULL};

static const cJSON *first_of(const cJSON *object, const char *const *keys)
{
    PF_EACH_STRING (key, keys)
        if (pf_json_get(object, key))
            return pf_json_get(object, key);
    return NULL;
}

static bool is_content(const cJSON *content)
{
    if (!cJSON_IsArray(content))
        return cJSON_IsString(content) || cJSON_IsNull(content);
    for (const cJSON *block = content->child; block; block = block->next)
        if (!cJSON_IsString(block) && !cJSON_IsObject(block))
            return false;
    return true;
}

cJSON_bool pf_is_message(const cJSON *node)
{
    if (!cJSON_IsObject(node))
        return false;
    if (!pf_json_string(node, "role"))
        return !pf_json_get(node, "role") && pf_json_string(node, "type");
    const cJSON *content = cJSON_GetObjectItemCaseSensitive(node, "content");
    return content ? is_content(content) : first_of(node, other_contents) != NULL;
}

static bool is_result(const char *type)
{
    return g_str_has_suffix(type, "tool_result") || g_str_has_suffix(type, "call_output");
}

const char *pf_message_role(const cJSON *message)
{
    const char *role = pf_json_string(message, "role");
    return role ? role : is_result(pf_json_string(message, "type")) ? "tool" : "assistant";
}

static GString *new_line(GString *out)
{
    return out->len ? g_string_append_c(out, '\n') : out;
}

/* OpenAI's chat API nests a call under its type, as in "function". The others' are flat. */
static bool add_call(GString *out, const cJSON *block, const char *type)
{
    const cJSON *call = cJSON_IsObject(pf_json_get(block, type)) ? pf_json_get(block, type) : block;
    const char *name = pf_json_string(call, "name");
    const cJSON *input = first_of(call, (const char *[]){"input", "arguments", NULL});
    if (!name || !input)
        return false;
    g_autofree char *printed = cJSON_IsString(input) ? NULL : cJSON_PrintUnformatted(input);
    g_string_append_printf(new_line(out), "[tool call: %s] %s", name,
                           printed ? printed : input->valuestring);
    return true;
}

static void add_content(GString *out, const cJSON *content);

static void add_block(GString *out, const cJSON *block)
{
    const char *type = pf_json_string(block, "type") ? pf_json_string(block, "type") : "function";
    if (g_str_has_suffix(type, "thinking") || g_str_has_prefix(type, "reasoning") ||
        (!is_result(type) && add_call(out, block, type)))
        return;
    const cJSON *inner = first_of(
        block, (const char *[]){"text", "refusal", "content", "output", "transcript", NULL});
    if (is_result(type))
        g_string_append(new_line(out),
                        pf_json_flag(block, "is_error") ? "[tool error]" : "[tool result]");
    else if (!inner)
        g_string_append_printf(new_line(out), "[%s]",
                               strstr(type, "image")           ? "image"
                               : pf_json_string(block, "type") ? type
                                                               : "attachment");
    add_content(out, inner);
}

static void add_content(GString *out, const cJSON *content)
{
    if (!content)
        return;
    if (cJSON_IsString(content))
        g_string_append(new_line(out), content->valuestring);
    else if (cJSON_IsObject(content))
        add_block(out, content);
    else
        for (const cJSON *item = content->child; item; item = item->next)
            add_content(out, item);
}

char *pf_message_text(const cJSON *message)
{
    GString *out = g_string_new(NULL);
    bool is_item = !pf_json_string(message, "role");
    add_content(out, is_item ? message : pf_json_get(message, "content"));
    PF_EACH_STRING (key, is_item ? NULL : other_contents)
        add_content(out, pf_json_get(message, key));
    return g_string_free(out, false);
}
