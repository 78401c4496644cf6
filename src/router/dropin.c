#include "router/dropin.h"

#include "base/path.h"
#include "router/program.h"
#include "router/routerfile.h"

/* A load that crashed or hung may have met a passing shortage, so it is tried again. */
#define FIRST_RETRY PF_SECOND
#define FIRST_RETRY_AFTER_HANG (5 * PF_SECOND)
#define LONGEST_RETRY (300 * PF_SECOND)

#define STILL_LOADING "is still loading"

/* A load ends by itself before this, unless the file system of one of its imports hangs. */
static const PfLoadLimit full_wait = {PF_TIME_TO_START + PF_ROUTER_DEADLINE + PF_TIME_TO_READ,
                                      PF_ROUTER_DEADLINE + PF_TIME_TO_READ};
/* For a router with no rules, which is unlikely to change any prompt. */
static const PfLoadLimit short_wait = {2 * PF_SECOND, 500 * PF_MS};

static void dropin_clear(void *data)
{
    PfDropin *dropin = data;
    g_free(dropin->name);
    pf_unref(dropin->file);
    g_free(dropin->label);
    g_free(dropin->ego);
    pf_unref(dropin->loaded);
    pf_unref(dropin->stand_in);
    g_free(dropin->version);
    g_clear_error(&dropin->fault);
    pf_unref(dropin->load);
    g_ptr_array_unref(dropin->running);
}

const char *pf_dropin_earlier_version(const PfRouterPlan *plan, const char *name)
{
    PF_EACH_STRING (line, plan->earlier)
        if (g_str_has_prefix(line, name) && line[strlen(name)] == ' ')
            return line;
    return NULL;
}

static PfLoadLimit readers_limit(const PfDropin *dropin)
{
    return dropin->has_rules ? full_wait : short_wait;
}

static bool is_overdue(const PfDropin *dropin)
{
    return dropin->loading && pf_load_is_overdue(dropin->load, readers_limit(dropin));
}

static bool is_due_for_retry(const PfDropin *dropin)
{
    return dropin->retry_at && pf_now() >= dropin->retry_at;
}

bool pf_dropin_holds(const PfDropin *dropin)
{
    PF_EACH (PfLoad, load, dropin->running)
        if (pf_load_result(load))
            return false;
    return dropin->overdue == is_overdue(dropin) && !is_due_for_retry(dropin) &&
           (!dropin->load || pf_load_imports_hold(dropin->load));
}

bool pf_dropin_wait(const PfDropin *dropin, bool all)
{
    if (!dropin->loading || dropin->is_retry || (!all && pf_dropin_problem(dropin)))
        return false;
    pf_load_wait(dropin->load, all ? full_wait : readers_limit(dropin));
    return true;
}

const char *pf_dropin_problem(const PfDropin *dropin)
{
    return dropin->fault ? dropin->fault->message : dropin->overdue ? STILL_LOADING : NULL;
}

/* Carries on from `old`, whose file is the same. A fault stays until another try has ended. */
static void inherit_load(PfDropin *dropin, const PfDropin *old)
{
    dropin->load = pf_ref(old->load);
    dropin->fault = old->fault ? g_error_copy(old->fault) : NULL;
    dropin->is_retry = old->is_retry;
    dropin->retry_after = old->retry_after;
    dropin->retry_at = old->retry_at;
}

static void set_outcome(PfDropin *dropin, const GError *fault)
{
    int64_t first = g_error_matches(fault, PF_ERROR, PF_ERROR_FAILED) ? FIRST_RETRY
                    : g_error_matches(fault, PF_ERROR, PF_ERROR_BUSY) ? FIRST_RETRY_AFTER_HANG
                                                                      : 0;
    g_clear_error(&dropin->fault);
    dropin->fault = fault ? g_error_copy(fault) : NULL;
    dropin->retry_after = first ? CLAMP(2 * dropin->retry_after, first, LONGEST_RETRY) : 0;
    dropin->retry_at = first ? pf_now() + dropin->retry_after : 0;
}

/* Puts in force the newest version that has loaded, and goes on following the loads after it. */
static void take_results(PfDropin *dropin, const PfDropin *old)
{
    dropin->loaded = pf_ref(old->loaded);
    PF_EACH (PfLoad, load, old->running) {
        const PfLoadResult *result = pf_load_result(load);
        if (!result) {
            g_ptr_array_add(dropin->running, pf_ref(load));
            continue;
        }
        if (load == dropin->load)
            set_outcome(dropin, result->fault);
        if (result->router) {
            pf_replace(&dropin->loaded, result->router);
            pf_set(&dropin->version, g_strdup(result->version), g_free);
            g_ptr_array_set_size(dropin->running, 0);
        }
    }
}

static PfRouterSpec spec_of(const PfDropin *dropin)
{
    return (PfRouterSpec){
        .name = dropin->name,
        .kind = pf_routerfile_kind(strrchr(dropin->file->path, '/')),
        .file = dropin->label,
        .ego = dropin->ego,
    };
}

static void start_load(PfDropin *dropin, const PfRouterPlan *plan, PfSources *sources)
{
    PfRouterSpec spec = spec_of(dropin);
    dropin->is_retry = dropin->load && !plan->reload;
    dropin->retry_at = 0;
    pf_set(&dropin->load, pf_load_start(&spec, dropin->file, plan->home, sources), pf_unref);
    g_ptr_array_add(dropin->running, pf_ref(dropin->load));
}

static void choose_fallback(PfDropin *dropin)
{
    /* An executable runs from its file, so no earlier version of it is left to fall back on. */
    if (dropin->fault && dropin->loaded &&
        pf_router_spec(dropin->loaded)->kind == PF_ROUTER_EXECUTABLE)
        pf_replace(&dropin->loaded, NULL);
    if (dropin->loaded)
        return;
    PfRouterSpec spec = spec_of(dropin);
    spec.fault = dropin->fault ? dropin->fault->message : STILL_LOADING;
    spec.unused = !dropin->fault && !dropin->has_rules;
    spec.for_turns = dropin->version && g_str_has_suffix(dropin->version, PF_FOR_TURNS);
    dropin->stand_in = pf_router_new(&spec);
}

PfDropin *pf_dropin_update(PfDropin *old, const PfRouterPlan *plan, const char *name, PfFile *file,
                           GError *refusal, PfSources *sources)
{
    bool same = !refusal && old && old->load && old->file == file &&
                g_str_equal(old->ego, plan->ego) && pf_load_imports_hold(old->load);
    if (same && !plan->reload && !old->loading && pf_dropin_holds(old))
        return pf_ref(old);

    PfDropin *dropin = pf_new(PfDropin, dropin_clear);
    *dropin = (PfDropin){
        .name = g_strdup(name),
        .file = pf_ref(file),
        .label = g_strdup(pf_path_shorten(plan->home, file->path)),
        .ego = g_strdup(plan->ego),
        .version =
            g_strdup(old && old->version ? old->version : pf_dropin_earlier_version(plan, name)),
        .fault = refusal,
        .running = g_ptr_array_new_with_free_func(pf_unref),
    };
    if (same)
        inherit_load(dropin, old);
    if (old)
        take_results(dropin, old);
    if (!refusal && (!same || plan->reload || is_due_for_retry(dropin)))
        start_load(dropin, plan, sources);
    dropin->loading = g_ptr_array_find(dropin->running, dropin->load, NULL);
    dropin->has_rules = dropin->loading && plan->has_rules(name, plan->data);
    dropin->overdue = is_overdue(dropin);
    choose_fallback(dropin);
    return dropin;
}
