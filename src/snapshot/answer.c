#include "snapshot/answer.h"

#include "base/path.h"
#include "rules/lines.h"

/* Serves a router's reads: live, or else each file as it was when the router last succeeded. */
typedef struct {
    PfHome *home;
    const char *router;
    PfInputs *inputs;
    bool recall;
    bool incomplete; /* a file had no last good form */
} Reader;

static char *input_key(const Reader *reader, const char *path)
{
    return g_strjoin(" ", "input", reader->router, path, NULL);
}

static PfText *read_for_router(void *data, const char *written, GError **error)
{
    Reader *reader = data;
    g_autofree char *path = pf_path_expand(reader->home->folder, written);
    if (reader->recall) {
        g_autofree char *key = input_key(reader, path);
        PfText *good;
        reader->incomplete |= !pf_last_good_recall(reader->home->last_good, key, &good);
        return good;
    }
    PfFile *file = pf_inputs_read(reader->inputs, path, PF_READ_DATA);
    PfText *text = pf_file_is_missing(file) ? NULL : pf_file_decoded(file, error);
    g_prefix_error(error, "%s: ", written);
    return pf_ref(text);
}

static void keep_inputs(const Reader *reader)
{
    PF_EACH (PfFile, file, pf_inputs_files(reader->inputs)) {
        g_autofree char *key = input_key(reader, file->path);
        PfText *text = pf_file_decoded(file, NULL);
        if (text || pf_file_is_missing(file))
            pf_last_good_keep(reader->home->last_good, key, text);
    }
}

static char *keys_key(const Reader *reader, const char *agent)
{
    return g_strjoin(" ", "keys", reader->router, agent, NULL);
}

static void keep_keys(const Reader *reader, const char *agent, char **keys)
{
    g_autofree char *key = keys_key(reader, agent);
    pf_auto(PfText) lines = pf_lines_join(keys);
    pf_last_good_keep(reader->home->last_good, key, lines);
}

static char **last_good(Reader *reader, PfRouter *router, const PfQuestion *question,
                        const PfAnswer *previous, const GError *failure)
{
    /* A broken input: the same router still knows what the last good one said of any agent. */
    if (failure->code == PF_ERROR_INVALID && pf_inputs_files(reader->inputs)->len) {
        PfQuestion again = *question;
        again.quiet = reader->recall = true;
        g_auto(GStrv) keys = pf_router_ask(router, &again, NULL);
        if (keys && !reader->incomplete)
            return g_steal_pointer(&keys);
    }
    if (previous && previous->keys)
        return g_strdupv(previous->keys);
    g_autofree char *key = question->agent ? keys_key(reader, question->agent) : NULL;
    pf_auto(PfText) lines = NULL;
    if (key)
        pf_last_good_recall(reader->home->last_good, key, &lines);
    return lines ? pf_lines_split(lines->str, lines->len) : NULL;
}

static void answer_clear(void *data)
{
    PfAnswer *answer = data;
    g_free(answer->name);
    g_strfreev(answer->keys);
    g_free(answer->failure);
    pf_unref(answer->inputs);
}

/* An answer about a turn has no last good form. */
PfAnswer *pf_answer_ask(PfHome *home, PfRouter *router, const char *agent, const PfTurn *turn,
                        const PfAnswer *previous)
{
    PfAnswer *answer = pf_new(PfAnswer, answer_clear);
    answer->router = pf_router_serial(router);
    answer->name = g_strdup(pf_router_spec(router)->name);
    answer->asked = pf_now();
    answer->inputs = pf_inputs_new(home->sources);

    g_autofree char *json = turn ? cJSON_PrintUnformatted(turn->root) : NULL;
    Reader reader = {.home = home, .router = answer->name, .inputs = answer->inputs};
    PfQuestion question = {
        .agent = agent,
        .turn = json,
        .message = turn ? turn->message : NULL,
        .read = read_for_router,
        .reader = &reader,
    };
    g_autoptr(GError) failure = NULL;
    answer->keys = pf_router_ask(router, &question, &failure);
    answer->reusable = (!agent || pf_router_declares_inputs(router)) &&
                       (!failure || failure->code == PF_ERROR_INVALID);
    answer->failure =
        failure && !pf_router_spec(router)->unused ? g_strdup(failure->message) : NULL;
    if (turn)
        return answer;

    if (failure)
        answer->keys = last_good(&reader, router, &question, previous, failure);
    else
        keep_inputs(&reader);
    if (!failure && agent && !(previous && pf_strv_equal(previous->keys, answer->keys)))
        keep_keys(&reader, agent, answer->keys);
    return answer;
}

/* An answer that was asked for after this request came is as fresh as a new one. */
bool pf_answer_serves(const PfAnswer *answer, const PfRouter *router, int64_t arrival)
{
    return answer && answer->router == pf_router_serial(router) &&
           (answer->reusable || answer->asked >= arrival) && pf_inputs_hold(answer->inputs);
}
