/* build.json. */
#include "service/state.h"

cJSON *pf_prompt_to_json(const PfPrompt *prompt)
{
    cJSON *json = pf_build_to_json(prompt->build);
    pf_json_put(json, "session", prompt->session);
    pf_json_put(json, "home", prompt->build->home);
    pf_json_put_int(json, "timestampMs", prompt->changed / PF_MS);
    return json;
}

/* Escaping is most of the work, so a turn escapes only what it adds to its base. */
static char *quote_turn(const PfPrompt *prompt)
{
    PfPrompt *base = prompt->base;
    size_t shared = base->build->text->len - (base->build->text->len > 0);
    if (!base->quoted) {
        g_autofree char *start = g_strndup(base->build->text->str, shared);
        GString *quoted = g_string_new(NULL);
        pf_json_quote(quoted, start);
        pf_text_keep_once(&base->quoted, pf_text_take(g_string_truncate(quoted, quoted->len - 1)));
    }
    const PfText *start = base->quoted;
    g_autoptr(GString) rest = g_string_new(NULL);
    pf_json_quote(rest, prompt->build->text->str + shared);
    return g_strconcat(start->str, rest->str + 1, NULL);
}

/* A turn's is kept, as the kernel asks for a new file twice. An agent's would double the cache. */
PfText *pf_prompt_json_text(PfPrompt *prompt)
{
    if (prompt->json)
        return pf_retain(prompt->json);
    g_autoptr(cJSON) json = pf_prompt_to_json(prompt);
    if (!prompt->base)
        return pf_json_print(json, true);
    g_autofree char *quoted = quote_turn(prompt);
    cJSON_ReplaceItemInObject(json, "compiledText", cJSON_CreateRaw(quoted));
    return pf_retain(pf_text_keep_once(&prompt->json, pf_json_print(json, false)));
}
