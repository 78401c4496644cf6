#include "cli/hook_input.h"

#include "base/digest.h"
#include "base/ids.h"
#include "source/decode.h"

#define NAME "the hook's input"

static const struct {
    const char *name;
    PfHookMoment moment;
} events[] = {
    {"UserPromptSubmit", PF_AT_PROMPT},
    {"BeforeAgent", PF_AT_PROMPT},
    {"SessionStart", PF_AT_SESSION_START},
    {"SubagentStart", PF_AT_SUBAGENT_START},
};

void pf_hook_input_clear(PfHookInput *input)
{
    g_free(input->event);
    g_free(input->session);
    pf_unref(input->turn);
}

/* A pasted message may hold a NUL or half a character, and should get its rules all the same. */
static PfText *mend(const PfText *text)
{
    PfText *copy = pf_text_new(text->str, text->len);
    pf_json_mend_surrogates(copy->str);
    for (char *at = copy->str; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (g_str_has_prefix(at, "\\u0000"))
            at[4] = '2'; /* a space */
    return copy;
}

static bool read_event(PfHookInput *input, const PfJson *json, GError **error)
{
    const char *names[G_N_ELEMENTS(events) + 1] = {0};
    input->event = g_strdup(pf_json_string(json->root, "hook_event_name"));
    if (!input->event)
        return pf_fail(error, PF_ERROR_INVALID, NAME " lacks the string \"hook_event_name\"");
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        input->moment = events[i].moment;
        if (g_str_equal(input->event, names[i] = events[i].name))
            return true;
    }
    g_autofree char *hint = pf_suggest(input->event, names);
    return pf_fail(error, PF_ERROR_INVALID, "the hook is not for the event \"%s\"%s", input->event,
                   hint);
}

/* Gemini CLI puts what SessionStart's hooks gave before the message. A mention there is not one. */
static const char *without_hook_context(const char *message)
{
    static const char close[] = "</hook_context>";
    const char *end = g_str_has_prefix(message, "<hook_context>") ? strstr(message, close) : NULL;
    return end ? end + strlen(close) : message;
}

static PfTurn *make_turn(const char *message, const char *model, GError **error)
{
    if (strlen(message) > PF_MAX_SOURCE)
        return pf_fail_null(error, PF_ERROR_TOO_BIG, "the message is over the limit of %zu MiB",
                            PF_MAX_SOURCE / PF_MIB);
    g_auto(PfJson) turn = {NAME, "", cJSON_CreateObject()};
    pf_json_put(turn.root, "message", message);
    if (model)
        pf_json_put(cJSON_AddObjectToObject(turn.root, "context"), "model", model);
    return pf_turn_from_json(&turn, NULL, error);
}

bool pf_hook_input_parse(PfHookInput *input, PfText *bytes, GError **error)
{
    pf_auto(PfText) decoded = pf_decode(bytes, error);
    if (!decoded) {
        g_prefix_error(error, NAME ": ");
        return false;
    }
    pf_auto(PfText) text = mend(decoded);
    g_auto(PfJson) json = {0};
    if (!pf_json_parse_object(&json, NAME, text, error) || !read_event(input, &json, error))
        return false;

    const char *session = pf_json_string(json.root, "session_id");
    if (session && *session)
        input->session = g_strdup(pf_check_id("session", session, NULL)
                                      ? session
                                      : pf_digest(session, strlen(session)).hex);
    input->resumed = g_strcmp0(pf_json_string(json.root, "source"), "resume") == 0;
    input->forgets = pf_json_get(json.root, "timestamp"); /* only Gemini CLI sends that */
    const char *message = input->moment == PF_AT_PROMPT ? pf_json_string(json.root, "prompt") : "";
    if (!message)
        return pf_fail(error, PF_ERROR_INVALID, NAME " lacks the string \"prompt\"");
    input->turn =
        make_turn(without_hook_context(message), pf_json_string(json.root, "model"), error);
    return input->turn;
}
