#include "service/ask.h"

static const char *const envelope[] = {"agent", "session", "have", NULL};

static bool check_line(const PfText *line, GError **error)
{
    if (line->len > PF_MAX_REQUEST)
        return pf_fail(error, PF_ERROR_TOO_BIG, "the request is over the limit of %zu MiB",
                       PF_MAX_REQUEST / PF_MIB);
    return (line->len && line->str[line->len - 1] == '\n') ||
           pf_fail(error, PF_ERROR_INVALID,
                   "the request does not end in a newline; write all of it before reading");
}

static bool check_envelope(const PfJson *json, GError **error)
{
    PF_EACH_STRING (key, envelope) {
        const cJSON *node = pf_json_get(json->root, key);
        if (node && !cJSON_IsString(node))
            return pf_json_fail(json, node, error, "expected a string for \"%s\"", key);
    }
    return true;
}

static PfTurn *parse_request(PfText *line, GError **error)
{
    if (!check_line(line, error))
        return NULL;
    line->str[--line->len] = '\0';
    pf_json_mend_surrogates(line->str);
    g_auto(PfJson) json = {0};
    if (!pf_json_parse_object(&json, "request", line, error) || !check_envelope(&json, error))
        return NULL;
    return pf_turn_from_json(&json, envelope, error);
}

static PfPrompt *prompt_for(PfService *service, uid_t uid, PfTurn *turn, GError **error)
{
    PfSessionKey key = {pf_json_string(turn->envelope, "agent"),
                        pf_json_string(turn->envelope, "session"), uid};
    if (!key.agent)
        return pf_fail_null(error, PF_ERROR_INVALID, "the request needs an \"agent\"");
    return key.id ? pf_session_ask(pf_service_sessions(service), key, turn, error)
                  : pf_service_prompt(service, key.agent, error);
}

/* The answer is written by hand: a tree and its printing would double the cost of a turn. */
static void put_number(GString *out, const char *before, size_t number)
{
    char digits[20];
    char *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(g_string_append(out, before), at, digits + sizeof digits - at);
}

static void put_string(GString *out, const char *before, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    pf_json_quote(g_string_append(out, before), valid);
}

/* Such a part may be a file that the caller adds by itself, or withholds. */
static bool names_files(const PfPart *part)
{
    return part->in_workspace && part->section != PF_SECTION_WORKSPACE;
}

static bool are_alike(const PfPart *a, const PfPart *b)
{
    return a->section == b->section && a->by_message == b->by_message &&
           a->in_workspace == b->in_workspace && !names_files(a);
}

/* Neighbours that a caller would treat alike, which the answer lists as one part. */
typedef struct {
    const PfPart *first; /* or NULL */
    size_t end;
} Run;

static void put_run(GString *out, Run run)
{
    const PfPart *part = run.first;
    if (!part)
        return;
    g_string_append(out, part->offset ? ",{\"section\":\"" : "{\"section\":\"");
    g_string_append(out, pf_section_name(part->section));
    put_number(out, "\",\"offset\":", part->offset);
    put_number(out, ",\"bytes\":", run.end - part->offset);
    if (part->by_message)
        g_string_append(out, ",\"byMessage\":true");
    if (part->in_workspace)
        g_string_append(out, ",\"inWorkspace\":true");
    if (names_files(part)) {
        g_string_append(out, ",\"files\":[");
        for (guint i = 0; i < part->files->len; i++)
            put_string(out, i ? "," : "", ((const PfFile *)part->files->pdata[i])->path);
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, '}');
}

/* No run reaches from the base into the turn. */
static void put_parts(GString *out, const PfBuild *build)
{
    if (build->base)
        put_parts(out, build->base);
    Run run = {0};
    PF_EACH (PfPart, part, build->parts) {
        if (!part->bytes)
            continue;
        if (!run.first || !are_alike(run.first, part)) {
            put_run(out, run);
            run.first = part;
        }
        run.end = part->offset + part->bytes;
    }
    put_run(out, run);
}

static void put_problems(GString *out, const PfBuild *build)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_build_problems(build, problems);
    for (guint i = 0; i < problems->len; i++)
        put_string(out, i ? "," : "", problems->pdata[i]);
}

static PfText *answer_with(const PfBuild *build, const char *have)
{
    const PfBuild *base = build->base ? build->base : build;
    size_t base_len = base->text->len ? base->text->len - 1 : 0;
    size_t turn_len = build->text->len - base_len;
    GString *out = g_string_sized_new(turn_len + turn_len / 8 + 512);
    g_string_append(g_string_append(out, "{\"promptHash\":\""), build->hash.hex);
    g_string_append(g_string_append(out, "\",\"baseHash\":\""), base->hash.hex);
    g_string_append_c(out, '"');
    if (g_strcmp0(have, base->hash.hex) != 0)
        pf_json_quote_len(g_string_append(out, ",\"base\":"), build->text->str, base_len);
    pf_json_quote_len(g_string_append(out, ",\"turn\":"), build->text->str + base_len, turn_len);
    put_problems(g_string_append(out, ",\"problems\":["), build);
    put_parts(g_string_append(out, "],\"parts\":["), build);
    return pf_text_take(g_string_append(out, "]}\n"));
}

PfText *pf_service_ask(PfService *service, const PfReader *reader, PfText *request, GError **error)
{
    pf_auto(PfTurn) turn = parse_request(request, error);
    pf_auto(PfPrompt) prompt = turn ? prompt_for(service, reader->uid, turn, error) : NULL;
    if (!prompt)
        return NULL;
    pf_service_serve(service, prompt, *reader);
    return answer_with(prompt->build, pf_json_string(turn->envelope, "have"));
}

PfText *pf_service_refuse_ask(PfService *service, const PfReader *reader, const GError *why)
{
    /* A message may quote the request, at any length. */
    g_autoptr(GError) brief = g_error_new(why->domain, why->code, "%.512s", why->message);
    pf_service_note_refusal(service, reader->uid, "ask", brief);
    GString *out = g_string_new(NULL);
    put_string(out, "{\"error\":", brief->message);
    return pf_text_take(g_string_append(out, "}\n"));
}
