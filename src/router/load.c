#include "router/load.h"

#include "base/log.h"
#include "router/program.h"
#include "router/routerfile.h"

#include <errno.h>
#include <signal.h>

#define UNFIT_NODE "needs Node" /* how runner.mjs starts its refusal when this Node is too old */

struct PfLoad {
    PfFile *file;
    PfProgram *program;
    PfRouter *router; /* handed out only once `program` has loaded */
    int64_t started;

    pthread_mutex_t lock; /* for waiting on `has_ended` */
    pthread_cond_t has_ended;
    atomic_bool ended;
    PfLoadResult result; /* written once, before `ended` */
};

static void load_clear(void *data)
{
    PfLoad *load = data;
    pf_unref(load->file);
    pf_unref(load->program);
    pf_unref(load->router);
    g_free(load->result.version);
    g_clear_error(&load->result.fault);
}

static GError *explain(const GError *failure, PfRouterKind kind)
{
    if (kind == PF_ROUTER_SCRIPT && failure->code == PF_ERROR_NOT_FOUND)
        return g_error_new(PF_ERROR, PF_ERROR_NOT_FOUND,
                           UNFIT_NODE ", and there is none: put it on PATH or set PRISMFACET_NODE");
    if (g_str_has_prefix(failure->message, UNFIT_NODE))
        return g_error_new_literal(PF_ERROR, PF_ERROR_NOT_FOUND, failure->message);
    bool cut = kind == PF_ROUTER_MODULE && g_str_has_prefix(failure->message, "crashed");
    return g_error_new(PF_ERROR, failure->code, "does not load: %s%s", failure->message,
                       cut ? "; is it half copied?" : "");
}

static void end(PfLoad *load, const GError *failure)
{
    const PfRouterSpec *spec = pf_router_spec(load->router);
    const char *file_name = strrchr(load->file->path, '/') + 1;
    const char *hash = pf_file_digest(load->file)->hex;
    if (failure) {
        load->result.fault = explain(failure, spec->kind);
    } else {
        load->result.router = load->router;
        load->result.version =
            g_strdup_printf("%s %s %.16s%s", spec->name, file_name, hash,
                            pf_router_wants_turn(load->router) ? PF_FOR_TURNS : "");
    }
    pf_log("router %s: %s %s, version %.8s", spec->name,
           !failure                         ? "loaded"
           : failure->code == PF_ERROR_BUSY ? "timed out loading"
                                            : "could not load",
           file_name, hash);
    PF_LOCK(&load->lock);
    load->ended = true;
    pthread_cond_broadcast(&load->has_ended);
}

static void *run(void *data)
{
    pf_auto(PfLoad) load = data;
    g_autoptr(GError) failure = NULL;
    pf_program_load(load->program, &failure);
    end(load, failure);
    return NULL;
}

/* Returns an errno. The thread takes no signals: those are for the program's own threads. */
static int start_thread(PfLoad *load)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &signals);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int number = pthread_create(&thread, &attributes, run, pf_ref(load));
    pthread_attr_destroy(&attributes);
    if (number)
        pf_unref(load);
    return number;
}

PfLoad *pf_load_start(const PfRouterSpec *spec, PfFile *file, const char *home, PfSources *sources)
{
    PfLoad *load = pf_new(PfLoad, load_clear);
    PfRouterSpec with_program = *spec;
    with_program.program = load->program =
        pf_program_new(spec->name, pf_routerfile_command(file, home), home,
                       spec->kind == PF_ROUTER_EXECUTABLE ? NULL : file->bytes, sources);
    load->router = pf_router_new(&with_program);
    load->file = pf_ref(file);
    load->started = pf_now();
    if ((errno = start_thread(load))) {
        g_autoptr(GError) failure = NULL;
        pf_error_set_errno(&failure, "cannot start a thread");
        end(load, failure);
    }
    return load;
}

const PfLoadResult *pf_load_result(const PfLoad *load)
{
    return load->ended ? &load->result : NULL;
}

bool pf_load_imports_hold(const PfLoad *load)
{
    return pf_program_imports_hold(load->program);
}

static int64_t time_left(const PfLoad *load, PfLoadLimit limit)
{
    int64_t now = pf_now();
    int64_t entered = pf_program_entered_at(load->program);
    return MIN(load->started + limit.in_all, (entered ? entered : now) + limit.in_router) - now;
}

bool pf_load_is_overdue(const PfLoad *load, PfLoadLimit limit)
{
    return time_left(load, limit) <= 0;
}

void pf_load_wait(PfLoad *load, PfLoadLimit limit)
{
    PF_LOCK(&load->lock);
    for (int64_t left; !load->ended && (left = time_left(load, limit)) > 0;)
        pf_cond_wait_for(&load->has_ended, &load->lock, left);
}
