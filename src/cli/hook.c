/*
 * hook: answers an agent program's command hook. The programs carry on in silence when a hook
 * fails, so trouble is told in the answer, to the model and to the user, and the status is 0.
 */
#include "cli/hook_given.h"
#include "cli/hook_input.h"
#include "cli/run.h"

#include <stdio.h>

#define PART_HEADING_CHARS 64
#define REPLACES                                                                               \
    "[prismfacet: these instructions replace all earlier ones from PrismFacet, in the system " \
    "prompt or in this conversation]"

/* With no --program, the strictest: Claude Code's limit, and about that of Codex in bytes. */
static const PfProgram any_program = {.limit = 10000};

typedef struct {
    PfCall *call;
    const PfProgram *program;
    const PfHookInput *input;
    GString *text;       /* for the model */
    GPtrArray *problems; /* for the user */
    guint64 part, parts; /* as in --part; else both are 1 */
} Answer;

static void add_paragraph(GString *out, const char *text)
{
    g_autofree char *copy = g_strdup(text + strspn(text, "\n"));
    if (*g_strchomp(copy))
        g_string_append_printf(out, "%s%s", out->len ? "\n\n" : "", copy);
}

/* Adds the base if the conversation lacks it or has another. */
static void add_base_if_due(Answer *answer, const PfBuild *base)
{
    const PfHookInput *input = answer->input;
    g_autofree char *path =
        input->session ? pf_given_path(answer->call->folders.state, base->agent, input->session)
                       : NULL;
    g_autofree char *given = path ? pf_given_read(path) : NULL;
    const char *built_in = pf_call_get(answer->call, PF_OPT_HAVE);
    const char *has = given ? given : built_in;
    bool current = g_strcmp0(has, base->hash.hex) == 0;
    bool due = has && !current;
    if (input->moment == PF_AT_SESSION_START) {
        /* Only a resumed conversation is sure to have kept what a hook gave it. */
        bool in_system_prompt = g_strcmp0(built_in, base->hash.hex) == 0;
        due = !current || !(in_system_prompt || (input->resumed && !input->forgets));
    }

    if (due && (has || input->resumed) && (!current || built_in))
        add_paragraph(answer->text, REPLACES);
    if (due)
        add_paragraph(answer->text, base->text->str);
    if (path && (due || !has))
        pf_given_write(path, base->hash.hex);
}

/* How many bytes of `text` the program passes on whole, after `used` characters. */
static size_t fitting_bytes(const PfProgram *program, const char *text, size_t used)
{
    const char *at = text;
    for (; *at; at = g_utf8_next_char(at)) {
        size_t bytes = (size_t)(g_utf8_next_char(at) - at);
        used += program->name ? 1 + (bytes == 4) : bytes;
        if (program->limit && used > program->limit)
            break;
    }
    return (size_t)(at - text);
}

/* The length of the part that `text` starts with. It ends with a line, unless that wastes half. */
static size_t part_bytes(const PfProgram *program, const char *text)
{
    size_t bytes = fitting_bytes(program, text, PART_HEADING_CHARS);
    const char *eol = text[bytes] ? memrchr(text + bytes / 2, '\n', bytes - bytes / 2) : NULL;
    return eol ? (size_t)(eol + 1 - text) : bytes;
}

/* The last hook gets all that is left, for fit() to judge. */
static void add_part(Answer *answer, const char *base)
{
    const char *start = base;
    for (guint64 part = 1; part < answer->part && *start; part++)
        start += part_bytes(answer->program, start);
    size_t bytes =
        answer->part < answer->parts ? part_bytes(answer->program, start) : strlen(start);
    if (bytes && bytes < strlen(base))
        g_string_printf(answer->text, "[prismfacet: part %u of your instructions]",
                        (unsigned)answer->part);
    g_autofree char *text = g_strndup(start, bytes);
    add_paragraph(answer->text, text);
}

/* The program would keep only a little of a text that is too long, and tell the user nothing. */
static void fit(Answer *answer, const PfBuild *build)
{
    GString *text = answer->text;
    if (fitting_bytes(answer->program, text->str, 0) == text->len)
        return;
    g_autofree char *self = pf_quoted_self();
    g_autofree char *state = g_shell_quote(answer->call->folders.state);
    g_autofree char *notice =
        g_strdup_printf("[prismfacet: the text below is too long for a hook, and is cut. Before "
                        "you go on, read all of it with this command, or else tell the user: "
                        "%s show --state %s %s]\n\n",
                        self, state, build->hash.hex);
    g_autofree char *valid = g_utf8_make_valid(notice, -1);
    g_string_prepend(text, valid);
    g_string_truncate(text, fitting_bytes(answer->program, text->str, 0));
    pf_strings_add(answer->problems,
                   "the text for %s is over this program's limit of %s characters for a hook, so "
                   "it is cut; the model is told how to read the rest",
                   build->agent, pf_word_count((int64_t)answer->program->limit).text);
}

/*
 * Puts `build` on record under the conversation's id, and notes its problems. At a start it is the
 * turn's base alone, which does not count as a turn.
 */
static void record(Answer *answer, PfPrompt *turn, PfBuild *build)
{
    pf_auto(PfStamp) stamp = pf_stamp_new(&build->hash, turn->base_changed);
    pf_auto(PfPrompt) prompt = build == turn->build
                                   ? pf_ref(turn)
                                   : pf_prompt_new(build, stamp, turn->session, turn->uid, NULL);
    PfService *service = answer->call->service;
    PfReader reader = pf_reader_parent("hook");
    reader.program = answer->program->name;
    pf_service_serve(service, prompt, reader);
    /* The spool keeps a turn's record safe, so the user need not wait for the database's syncs. */
    if (answer->input->moment != PF_AT_PROMPT ||
        !pf_prompt_record(prompt, &reader, pf_service_history(service)))
        pf_service_flush(service, answer->problems);
    pf_service_problems(service, answer->problems);
    pf_build_problems(build, answer->problems);
    if (!build->chars)
        pf_strings_add(answer->problems, "the prompt of %s is empty", build->agent);
}

static bool compose(Answer *answer, GError **error)
{
    const char *agent = answer->call->args[0];
    const PfHookInput *input = answer->input;
    PfService *service = pf_call_service(answer->call);
    pf_service_freeze(service);
    if (!pf_check_agent_known(service, agent, error))
        return false;
    pf_auto(PfPrompt) turn = pf_service_turn(service, agent, input->session, input->turn, error);
    if (!turn)
        return false;
    PfBuild *base = turn->build->base;
    PfBuild *build = input->moment == PF_AT_PROMPT ? turn->build : base;
    if (answer->part == 1)
        record(answer, turn, build);

    if (input->moment == PF_AT_SUBAGENT_START) {
        add_part(answer, base->text->str);
    } else if (answer->program->wants_whole) {
        add_paragraph(answer->text, build->text->str);
    } else {
        add_base_if_due(answer, base);
        add_paragraph(answer->text, build->text->str + MAX(base->text->len, 1) - 1);
    }
    fit(answer, build);
    return true;
}

static void print_answer(const Answer *answer)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON *output = cJSON_AddObjectToObject(json, "hookSpecificOutput");
    const char *event = answer->input->event;
    pf_json_put(output, "hookEventName", event ? event : "UserPromptSubmit");
    pf_json_put(output, "additionalContext", answer->text->str);
    pf_strings_sort_unique(answer->problems);
    if (answer->problems->len) {
        g_autofree char *list = g_strjoinv("; ", (char **)answer->problems->pdata);
        g_autofree char *shown = pf_printable(list, "");
        g_autofree char *message = g_strconcat("prismfacet: ", shown, NULL);
        pf_json_put(json, "systemMessage", message);
    }
    pf_auto(PfText) line = pf_json_print(json, false);
    fputs(line->str, stdout);
    pf_complain_of(answer->problems);
}

static bool read_options(Answer *answer, GError **error)
{
    const char *name = pf_call_get(answer->call, PF_OPT_PROGRAM);
    const char *part = pf_call_get(answer->call, PF_OPT_PART);
    g_auto(GStrv) numbers = g_strsplit(part ? part : "1/1", "/", 2);
    if (!numbers[1] ||
        !g_ascii_string_to_unsigned(numbers[1], 10, 1, G_MAXINT, &answer->parts, NULL) ||
        !g_ascii_string_to_unsigned(numbers[0], 10, 1, answer->parts, &answer->part, NULL))
        return pf_fail(error, PF_ERROR_USAGE, "--part takes numbers like 2/3, not \"%s\"", part);
    if (answer->parts > 1 && answer->input->moment != PF_AT_SUBAGENT_START)
        return pf_fail(error, PF_ERROR_USAGE, "--part is only for SubagentStart");
    answer->program = name ? pf_program_find(name, error) : &any_program;
    return answer->program;
}

cJSON *pf_run_hook(PfCall *call, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    g_auto(PfHookInput) input = {0};
    Answer answer = {call, NULL, &input, text, problems};
    pf_auto(PfText) bytes = pf_read_argument("-", PF_MAX_DATA, &failure);
    if (!bytes || !pf_hook_input_parse(&input, bytes, &failure) ||
        !read_options(&answer, &failure) || !compose(&answer, &failure)) {
        g_string_printf(text,
                        "[prismfacet: your instructions for this turn are missing. Tell the user "
                        "so before you go on. The cause: %.1000s]",
                        failure->message);
        pf_strings_add(problems, "the model did not get its instructions: %s", failure->message);
    }
    print_answer(&answer);
    return NULL;
}
