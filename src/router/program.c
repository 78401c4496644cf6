#include "router/program.h"

#include "base/io.h"
#include "base/log.h"

#include <inttypes.h>

#define MAX_HELPERS 64
#define MAX_ANSWER PF_MIB
#define LOG_INTERVAL PF_SECOND /* between two log lines of one kind */

/* When a router's time is up. It moves back while we read for the router, by `credit` at most. */
typedef struct {
    int64_t at;
    int64_t credit;
} Deadline;

struct PfProgram {
    char *name;
    char **argv;
    char *folder;
    PfText *code;
    int code_fd; /* a private copy: `cp` over the file itself would crash a loaded module */
    PfSources *sources;
    atomic_bool import_raced; /* a file was written while a helper imported it */
    _Atomic unsigned flags;
    _Atomic int64_t entered_at;
    atomic_bool crashed; /* a helper has died or broken the protocol, and none has started since */
    _Atomic int64_t restart_logged_at, timeout_logged_at;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t freed;
    PfInputs *imports; /* replaced, never added to, since other threads may be checking it */
    GPtrArray *idle;   /* of PfHelper, the most recently used last */
    unsigned busy;
    unsigned spare; /* the fewest that were idle since the last trim */
    char *log;
};

static void program_clear(void *data)
{
    PfProgram *program = data;
    g_ptr_array_unref(program->idle);
    g_free(program->name);
    g_strfreev(program->argv);
    g_free(program->folder);
    g_free(program->log);
    pf_close(&program->code_fd);
    pf_unref(program->code);
    pf_unref(program->sources);
    pf_unref(program->imports);
}

PfProgram *pf_program_new(const char *name, char **argv, const char *folder, PfText *code,
                          PfSources *sources)
{
    PfProgram *program = pf_new(PfProgram, program_clear);
    program->name = g_strdup(name);
    program->argv = argv;
    program->folder = g_strdup(folder);
    program->code = pf_ref(code);
    program->code_fd = -1;
    program->sources = pf_ref(sources);
    program->imports = pf_inputs_new(sources);
    program->idle = g_ptr_array_new_with_free_func(pf_unref);
    return program;
}

unsigned pf_program_flags(const PfProgram *program)
{
    return program->flags;
}

int64_t pf_program_entered_at(const PfProgram *program)
{
    return program->entered_at;
}

/* `event` is never the router's own text, which may quote a chat. */
static void log_event(const PfProgram *program, _Atomic int64_t *logged_at, const char *event)
{
    int64_t now = pf_now(), last = *logged_at;
    if (now - last >= LOG_INTERVAL && atomic_compare_exchange_strong(logged_at, &last, now))
        pf_log("router %s: %s", program->name, event);
}

static Deadline deadline_in(int64_t timeout)
{
    return (Deadline){pf_now() + timeout, PF_TIME_TO_READ};
}

static void exclude_time_since(Deadline *deadline, int64_t since)
{
    int64_t spent = pf_now() - since;
    spent = MIN(spent, deadline->credit);
    deadline->at += spent;
    deadline->credit -= spent;
}

static bool expect(const PfFrame *frame, PfWireType type, GError **error)
{
    if (!frame || pf_frame_type(frame) == type)
        return frame;
    const char *reason = pf_frame_next(frame, NULL);
    if (pf_frame_type(frame) != PF_WIRE_FAILED || !reason)
        return pf_fail(error, PF_ERROR_FAILED, "sent a malformed answer");
    return pf_fail(error, PF_ERROR_INVALID, "%.1000s", reason);
}

bool pf_program_imports_hold(PfProgram *program)
{
    pthread_mutex_lock(&program->lock);
    pf_auto(PfInputs) imports = pf_ref(program->imports);
    pthread_mutex_unlock(&program->lock);
    return pf_inputs_hold(imports);
}

/* Takes in a PF_WIRE_IMPORTS frame. Fails if the helper read other bytes than we do. */
static bool add_imports(PfProgram *program, const PfFrame *frame, GError **error)
{
    pf_auto(PfInputs) inputs = pf_inputs_new(program->sources);
    const char *changed = NULL;
    pf_sources_sync(program->sources);
    for (const char *path, *digest = NULL;
         (path = pf_frame_next(frame, digest)) && (digest = pf_frame_next(frame, path));) {
        PfFile *file = *path == '/' ? pf_inputs_read(inputs, path, PF_READ_DATA) : NULL;
        if (file && !g_str_equal(digest, file->bytes ? pf_file_digest(file)->hex : ""))
            changed = path;
    }
    PF_LOCK(&program->lock);
    pf_set(&program->imports, pf_inputs_union(program->imports, inputs), pf_unref);
    if (!changed)
        return true;
    program->import_raced = true;
    return pf_fail(error, PF_ERROR_FAILED, "%s was being written as it was imported", changed);
}

/* The next frame that is not about imports. */
static const PfFrame *receive(PfProgram *program, PfHelper *helper, size_t limit,
                              Deadline *deadline, GError **error)
{
    const PfFrame *frame;
    while ((frame = pf_helper_receive(helper, limit, deadline->at, error)) &&
           pf_frame_type(frame) == PF_WIRE_IMPORTS) {
        int64_t since = pf_now();
        if (!add_imports(program, frame, error))
            return NULL;
        exclude_time_since(deadline, since);
    }
    return frame;
}

static const PfFrame *receive_within(PfProgram *program, PfHelper *helper, int64_t timeout,
                                     GError **error)
{
    Deadline deadline = deadline_in(timeout);
    return receive(program, helper, MAX_ANSWER, &deadline, error);
}

/* Fills `*helper` even if the router does not load, so that its output can be shown. */
static bool start(PfProgram *program, PfHelper **helper, GError **error)
{
    *helper = pf_helper_start(program->argv, program->folder, program->code_fd, error);
    if (!*helper ||
        !expect(receive_within(program, *helper, PF_TIME_TO_START, error), PF_WIRE_HELLO, error))
        return false;
    if (!program->entered_at)
        program->entered_at = pf_now();
    const PfFrame *ready = receive_within(program, *helper, PF_ROUTER_DEADLINE, error);
    if (!expect(ready, PF_WIRE_READY, error))
        return false;
    const char *flags = pf_frame_next(ready, NULL);
    program->flags = flags ? (unsigned)g_ascii_strtoull(flags, NULL, 10) : 0;
    return true;
}

/* Waits until under MAX_HELPERS are busy. `*helper` is an idle one, or NULL: start one. */
static bool claim(PfProgram *program, PfHelper **helper, int64_t timeout, GError **error)
{
    int64_t deadline = pf_now() + timeout;
    PF_LOCK(&program->lock);
    while (program->busy == MAX_HELPERS) {
        int64_t left = deadline - pf_now();
        if (left <= 0)
            return pf_fail(error, PF_ERROR_BUSY, "timed out: all %d of its helpers are busy",
                           MAX_HELPERS);
        pf_cond_wait_for(&program->freed, &program->lock, left);
    }
    program->busy++;
    *helper =
        program->idle->len ? g_ptr_array_steal_index(program->idle, program->idle->len - 1) : NULL;
    program->spare = MIN(program->spare, program->idle->len);
    return true;
}

static void release(PfProgram *program, PfHelper *helper, bool reusable)
{
    char *log = helper ? pf_helper_take_log(helper) : NULL;
    if (!reusable)
        pf_unref(helper);
    PF_LOCK(&program->lock);
    if (log)
        pf_set(&program->log, log, g_free);
    if (reusable)
        g_ptr_array_add(program->idle, helper);
    program->busy--;
    pthread_cond_signal(&program->freed);
}

static bool start_first(PfProgram *program, GError **error)
{
    PfHelper *helper = NULL;
    claim(program, &helper, 0, NULL);
    bool ok = start(program, &helper, error);
    release(program, helper, ok);
    return ok;
}

bool pf_program_load(PfProgram *program, GError **error)
{
    if (program->code && (program->code_fd = pf_io_memory_file(program->code, error)) < 0)
        return false;
    bool ok = start_first(program, error);
    if (!ok && program->import_raced) {
        g_clear_error(error);
        ok = start_first(program, error);
    }
    if (!ok)
        pf_close(&program->code_fd);
    return ok;
}

static void answer_get(const PfFrame *get, const PfQuestion *question, PfFrame *reply)
{
    const char *path = pf_frame_next(get, NULL);
    const char *held = path ? pf_frame_next(get, path) : NULL;
    g_autoptr(GError) error = NULL;
    pf_auto(PfText) text = held ? question->read(question->reader, path, &error) : NULL;

    pf_frame_start(reply, text ? PF_WIRE_FILE : error ? PF_WIRE_FAILED : PF_WIRE_MISSING);
    if (error)
        pf_frame_add(reply, error->message);
    if (!text)
        return;
    char version[24];
    g_snprintf(version, sizeof version, "%" PRIu64, text->serial);
    pf_frame_add(reply, version);
    if (!g_str_equal(version, held))
        pf_frame_add(reply, text->str);
}

static char **run_question(PfProgram *program, PfHelper *helper, const PfFrame *frame,
                           const PfQuestion *question, int64_t timeout, GError **error)
{
    size_t limit = pf_frame_type(frame) == PF_WIRE_AGENTS ? PF_MAX_DATA : MAX_ANSWER;
    Deadline deadline = deadline_in(timeout);
    g_auto(PfFrame) reply = {0};
    const PfFrame *received = NULL;
    while (pf_helper_send(helper, frame, deadline.at, error) &&
           (received = receive(program, helper, limit, &deadline, error)) &&
           pf_frame_type(received) == PF_WIRE_GET) {
        int64_t since = pf_now();
        answer_get(g_steal_pointer(&received), question, &reply);
        exclude_time_since(&deadline, since);
        frame = &reply;
    }
    if (!expect(received, PF_WIRE_KEYS, error))
        return NULL;
    GPtrArray *keys = pf_strings_new();
    for (const char *key = NULL; (key = pf_frame_next(received, key));)
        if (*key)
            g_ptr_array_add(keys, g_strdup(key));
    return pf_strings_end(keys);
}

char **pf_program_ask(PfProgram *program, const PfFrame *frame, const PfQuestion *question,
                      int64_t timeout, GError **error)
{
    PfHelper *helper = NULL;
    if (!claim(program, &helper, timeout, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    char **keys = helper ? run_question(program, helper, frame, question, timeout, &failure) : NULL;

    /* An idle helper may have been killed from outside, so a new one is asked again. */
    bool loaded = helper && (keys || failure->code != PF_ERROR_FAILED);
    if (!loaded) {
        g_clear_error(&failure);
        if (atomic_exchange(&program->crashed, false) || helper)
            log_event(program, &program->restart_logged_at, "starting again after a crash");
        pf_unref(helper);
        loaded = start(program, &helper, &failure);
        keys = loaded ? run_question(program, helper, frame, question, timeout, &failure) : NULL;
    }
    release(program, helper, keys || (loaded && failure->code == PF_ERROR_INVALID));
    if (g_error_matches(failure, PF_ERROR, PF_ERROR_FAILED))
        program->crashed = true;
    if (g_error_matches(failure, PF_ERROR, PF_ERROR_BUSY))
        log_event(program, &program->timeout_logged_at, "timed out, and was stopped");
    if (!loaded && failure->code == PF_ERROR_INVALID)
        failure->code = PF_ERROR_FAILED;
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return keys;
}

char *pf_program_log(PfProgram *program)
{
    PF_LOCK(&program->lock);
    return g_strdup(program->log);
}

void pf_program_trim(PfProgram *program)
{
    /* Declared before the lock, so that these helpers are stopped after it is released. */
    g_autoptr(GPtrArray) unneeded = g_ptr_array_new_with_free_func(pf_unref);
    PF_LOCK(&program->lock);
    while (unneeded->len < program->spare && program->idle->len + program->busy > 1)
        g_ptr_array_add(unneeded, g_ptr_array_steal_index(program->idle, 0));
    program->spare = program->idle->len;
}
