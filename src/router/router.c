#include "router/router.h"

#include "base/keys.h"
#include "router/program.h"

#include <prismfacet/router.h>

#define FIRST_BACKOFF (5 * PF_SECOND)
#define LONGEST_BACKOFF (60 * PF_SECOND)
#define MAX_BACKOFFS 10000
/* After this many time-outs in a row, other agents wait only a few times the slowest answer. */
#define MANY_TIMEOUTS 16
#define SHORT_DEADLINE (250 * PF_MS)

/* After the router hung on an agent, it is not asked about that agent for a while. */
typedef struct {
    int64_t until;
    int64_t length;
} Backoff;

struct PfRouter {
    PfRouterSpec spec;
    uint64_t serial;
    GStringChunk *strings; /* holds those of `spec` */

    pthread_mutex_t lock; /* guards all below */
    GHashTable *backoffs; /* by agent */
    unsigned timeouts;    /* in a row */
    bool failing;
    char *last_error;
    int64_t calls, failures, last_time, total_time, longest_time, slowest_answer;
};

static const char *const kind_names[] = {
    [PF_ROUTER_MODULE] = "so",
    [PF_ROUTER_SCRIPT] = "node",
    [PF_ROUTER_EXECUTABLE] = "executable",
};

static void router_clear(void *data)
{
    PfRouter *router = data;
    pf_unref(router->spec.program);
    g_string_chunk_free(router->strings);
    g_hash_table_unref(router->backoffs);
    g_free(router->last_error);
}

PfRouter *pf_router_new(const PfRouterSpec *spec)
{
    PfRouter *router = pf_new(PfRouter, router_clear);
    router->serial = pf_serial();
    GStringChunk *strings = router->strings = g_string_chunk_new(256);
    router->spec = *spec;
    router->spec.name = g_string_chunk_insert(strings, spec->name);
    router->spec.file = g_string_chunk_insert(strings, spec->file);
    router->spec.ego = g_string_chunk_insert(strings, spec->ego);
    router->spec.fault = spec->fault ? g_string_chunk_insert(strings, spec->fault) : NULL;
    router->spec.program = pf_ref(spec->program);
    router->backoffs = pf_table_new(g_free);
    return router;
}

const PfRouterSpec *pf_router_spec(const PfRouter *router)
{
    return &router->spec;
}

uint64_t pf_router_serial(const PfRouter *router)
{
    return router->serial;
}

bool pf_router_runs_code(const PfRouter *router)
{
    return router->spec.program;
}

static bool has_flag(const PfRouter *router, unsigned flag)
{
    return router->spec.program && (pf_program_flags(router->spec.program) & flag);
}

bool pf_router_wants_turn(const PfRouter *router)
{
    return router->spec.program ? has_flag(router, PF_ROUTER_WANTS_TURN) : router->spec.for_turns;
}

bool pf_router_declares_inputs(const PfRouter *router)
{
    return !router->spec.program || has_flag(router, PF_ROUTER_DECLARES_INPUTS);
}

static void frame_question(const PfRouter *router, const PfQuestion *question, PfFrame *frame)
{
    const char *agent = question->agent ? question->agent : "";
    g_autoptr(GString) context = g_string_new("{\"agentId\":");
    pf_json_quote(context, agent);
    pf_json_quote(g_string_append(context, ",\"router\":"), router->spec.name);
    if (question->turn)
        g_string_append(g_string_append(context, ",\"turn\":"), question->turn);

    pf_frame_start(frame, question->agent ? PF_WIRE_ASK : PF_WIRE_AGENTS);
    pf_frame_add(frame, router->spec.name);
    pf_frame_add(frame, agent);
    pf_frame_add(frame, router->spec.ego);
    pf_frame_add(frame, g_string_append(context, "}\n")->str);
    if (question->turn)
        pf_frame_add(frame, question->message);
}

/* How long to wait for an answer about `agent`: 0 during its backoff. */
static int64_t timeout_for(PfRouter *router, const char *agent, int64_t now)
{
    PF_LOCK(&router->lock);
    const Backoff *backoff = g_hash_table_lookup(router->backoffs, agent);
    if (backoff && now < backoff->until)
        return 0;
    if (router->timeouts < MANY_TIMEOUTS || backoff)
        return PF_ROUTER_DEADLINE;
    return CLAMP(4 * router->slowest_answer, SHORT_DEADLINE, PF_ROUTER_DEADLINE);
}

static void back_off(PfRouter *router, const char *agent, int64_t now)
{
    const Backoff *last = g_hash_table_lookup(router->backoffs, agent);
    int64_t length = last ? MIN(2 * last->length, LONGEST_BACKOFF) : FIRST_BACKOFF;
    if (g_hash_table_size(router->backoffs) == MAX_BACKOFFS)
        g_hash_table_remove_all(router->backoffs);
    g_hash_table_insert(router->backoffs, g_strdup(agent),
                        g_memdup2(&(Backoff){now + length, length}, sizeof(Backoff)));
}

static void count_call(PfRouter *router, const char *agent, int64_t started, const GError *failure)
{
    int64_t now = pf_now();
    PF_LOCK(&router->lock);
    router->calls++;
    router->last_time = now - started;
    router->total_time += router->last_time;
    router->longest_time = MAX(router->longest_time, router->last_time);
    router->failing = failure;
    if (failure) {
        router->failures++;
        pf_set(&router->last_error, g_strdup(failure->message), g_free);
    }
    if (failure && failure->code == PF_ERROR_BUSY) {
        router->timeouts++;
        back_off(router, agent, now);
    } else {
        router->timeouts = 0;
        router->slowest_answer = MAX(router->slowest_answer, router->last_time);
        g_hash_table_remove(router->backoffs, agent);
    }
}

static char **run(PfRouter *router, const PfQuestion *question, GError **error)
{
    const char *agent = question->agent ? question->agent : "";
    int64_t started = pf_now();
    int64_t timeout = timeout_for(router, agent, started);
    if (!router->spec.program)
        return pf_fail_null(error, PF_ERROR_INVALID, "%s", router->spec.fault);
    if (!timeout)
        return pf_fail_null(error, PF_ERROR_BUSY, PF_HELPER_TIMED_OUT);

    g_auto(PfFrame) frame = {0};
    frame_question(router, question, &frame);
    char **keys = pf_program_ask(router->spec.program, &frame, question, timeout, error);
    if (keys && question->agent && !pf_check_keys(keys, error)) {
        g_prefix_error(error, "gave ");
        g_clear_pointer(&keys, g_strfreev);
    }
    if (!question->quiet && (question->agent || !keys))
        count_call(router, agent, started, *error);
    return keys;
}

char **pf_router_ask(PfRouter *router, const PfQuestion *question, GError **error)
{
    GError *failure = NULL;
    char **keys = run(router, question, &failure);
    if (failure)
        g_propagate_prefixed_error(error, failure, "%s: ", router->spec.file);
    return keys;
}

void pf_router_report(PfRouter *router, cJSON *report)
{
    const PfRouterSpec *spec = &router->spec;
    g_autofree char *log = spec->program ? pf_program_log(spec->program) : NULL;
    PF_LOCK(&router->lock);
    pf_json_put(report, "name", spec->name);
    pf_json_put(report, "kind", kind_names[spec->kind]);
    pf_json_put(report, "file", spec->file);
    pf_json_put(report, "state", !spec->program ? "broken" : router->failing ? "failing" : "ok");
    pf_json_put(report, "lastError", spec->fault ? spec->fault : router->last_error);
    pf_json_put(report, "log", log);
    cJSON_AddBoolToObject(report, "declaresInputs", has_flag(router, PF_ROUTER_DECLARES_INPUTS));
    cJSON_AddBoolToObject(report, "wantsTurn", pf_router_wants_turn(router));
    pf_json_put_int(report, "calls", router->calls);
    pf_json_put_int(report, "failures", router->failures);
    pf_json_put_int(report, "lastUs", router->last_time);
    pf_json_put_int(report, "meanUs", router->calls ? router->total_time / router->calls : 0);
    pf_json_put_int(report, "maxUs", router->longest_time);
}
