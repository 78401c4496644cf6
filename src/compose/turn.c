#include "compose/turn.h"

#include "compose/message.h"
#include "source/decode.h"

static cJSON_bool is_each(const cJSON *parent, cJSON_bool (*fits)(const cJSON *))
{
    for (const cJSON *item = parent->child; item; item = item->next)
        if (!fits(item))
            return false;
    return true;
}

static cJSON_bool is_string_list(const cJSON *node)
{
    return cJSON_IsArray(node) && is_each(node, cJSON_IsString);
}

static cJSON_bool is_history(const cJSON *node)
{
    return cJSON_IsArray(node) && is_each(node, pf_is_message);
}

static cJSON_bool is_context_value(const cJSON *node)
{
    return cJSON_IsString(node) || cJSON_IsNull(node) || is_string_list(node);
}

static cJSON_bool is_context(const cJSON *node)
{
    return cJSON_IsObject(node) && is_each(node, is_context_value);
}

static const struct {
    const char *key;
    cJSON_bool (*fits)(const cJSON *);
    const char *expected;
} fields[] = {
    {"message", cJSON_IsString, "a string"},
    {"history", is_history,
     "a list of messages, each with a \"role\" and a \"content\" that is a string, null or a list "
     "of blocks,"},
    {"summary", cJSON_IsString, "a string"},
    {"memory", is_string_list, "a list of strings"},
    {"workspace", cJSON_IsString, "a path"},
    {"context", is_context, "an object of strings or lists of strings"},
    {"refresh", cJSON_IsBool, "true or false"},
    {"projects", cJSON_IsBool, "true or false"},
};

static bool check_fields(const PfJson *json, const char *const *envelope, GError **error)
{
    size_t more = envelope ? g_strv_length((char **)envelope) : 0;
    g_autofree const char **known = g_new0(const char *, G_N_ELEMENTS(fields) + more + 1);
    for (size_t i = 0; i < more; i++)
        known[G_N_ELEMENTS(fields) + i] = envelope[i];
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const cJSON *node = pf_json_get(json->root, known[i] = fields[i].key);
        if (node && !fields[i].fits(node))
            return pf_json_fail(json, node, error, "expected %s for \"%s\"", fields[i].expected,
                                fields[i].key);
    }
    return pf_json_check_keys(json, json->root, known, error);
}

static void turn_clear(void *data)
{
    PfTurn *turn = data;
    cJSON_Delete(turn->root);
    cJSON_Delete(turn->envelope);
}

static PfTurn *turn_new(cJSON *root)
{
    PfTurn *turn = pf_new(PfTurn, turn_clear);
    const char *message = pf_json_string(root, "message");
    const char *workspace = pf_json_string(root, "workspace");
    *turn = (PfTurn){
        .root = root,
        .message = message ? message : "",
        .history = pf_json_get(root, "history"),
        .summary = pf_json_string(root, "summary"),
        .memory = pf_json_get(root, "memory"),
        .workspace = workspace && *workspace ? workspace : NULL,
        .context = pf_json_get(root, "context"),
        .refresh = pf_json_flag(root, "refresh"),
        .no_projects = cJSON_IsFalse(pf_json_get(root, "projects")),
    };
    return turn;
}

PfTurn *pf_turn_from_json(PfJson *json, const char *const *envelope, GError **error)
{
    if (!check_fields(json, envelope, error))
        return NULL;
    PfTurn *turn = turn_new(g_steal_pointer(&json->root));
    turn->envelope = envelope ? cJSON_CreateObject() : NULL;
    PF_EACH_STRING (key, envelope) /* cJSON links a member that has its key as it does an item */
        cJSON_AddItemToArray(turn->envelope,
                             cJSON_DetachItemFromObjectCaseSensitive(turn->root, key));
    return turn;
}

static PfText *decode(const char *name, PfText *bytes, GError **error)
{
    if (bytes->len > PF_MAX_SOURCE)
        return pf_fail_null(error, PF_ERROR_TOO_BIG, "%s: a turn is over the limit of %zu MiB",
                            name, PF_MAX_SOURCE / PF_MIB);
    PfText *text = pf_decode(bytes, error);
    if (!text)
        g_prefix_error(error, "%s: ", name);
    return text;
}

PfTurn *pf_turn_parse(const char *name, PfText *bytes, GError **error)
{
    pf_auto(PfText) text = decode(name, bytes, error);
    if (text && (strstr(text->str, "\\ud") || strstr(text->str, "\\uD"))) {
        pf_set(&text, pf_text_new(text->str, text->len), pf_unref); /* `bytes` may share it */
        pf_json_mend_surrogates(text->str);
    }
    g_auto(PfJson) json = {0};
    if (!text || !pf_json_parse_object(&json, name, text, error))
        return NULL;
    return pf_turn_from_json(&json, NULL, error);
}

PfTurn *pf_turn_from_message(const char *name, PfText *bytes, GError **error)
{
    pf_auto(PfText) text = decode(name, bytes, error);
    if (!text)
        return NULL;
    pf_auto(PfText) message = pf_tidy(text->str, text->len); /* less the newline from echo */
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "message", message->str);
    return turn_new(root);
}
