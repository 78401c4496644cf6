#include "router/dropin.h"

#include "base/path.h"
#include "router/program.h"
#include "router/routerfile.h"

/* A load that crashed or hung may have met a passing shortage, so it is tried again. */
#define FIRST_RETRY PF_SECOND
#define FIRST_RETRY_AFTER_HANG (60 * PF_SECOND) /* since readers wait for each try */

#define FOR_TURNS " for-turns"  /* ends the `in_force` line of such a router */
#define UNFIT_NODE "needs Node" /* how runner.mjs starts its refusal when this Node is too old */

static void dropin_clear(void *data)
{
    PfDropin *dropin = data;
    g_free(dropin->name);
    pf_unref(dropin->file);
    g_free(dropin->label);
    pf_unref(dropin->program);
    g_free(dropin->version);
    g_clear_error(&dropin->fault);
    pf_unref(dropin->loaded);
    pf_unref(dropin->stand_in);
}

const char *pf_dropin_earlier_version(const PfRouterPlan *plan, const char *name)
{
    PF_EACH_STRING (line, plan->earlier)
        if (g_str_has_prefix(line, name) && line[strlen(name)] == ' ')
            return line;
    return NULL;
}

/* PF_ERROR_NOT_FOUND means that there is no Node fit to run the file. */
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

static void plan_retry(PfDropin *dropin, const PfDropin *last_try)
{
    if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_FAILED))
        dropin->retry_after = FIRST_RETRY;
    else if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_BUSY))
        dropin->retry_after = FIRST_RETRY_AFTER_HANG;
    if (dropin->retry_after && last_try)
        dropin->retry_after = MAX(dropin->retry_after, 2 * last_try->retry_after);
    dropin->retry_at = dropin->retry_after ? pf_now() + dropin->retry_after : INT64_MAX;
}

static bool is_unchanged(const PfDropin *old, const PfRouterPlan *plan, const PfFile *file)
{
    return old && old->file == file && old->program && !plan->reload &&
           g_str_equal(pf_router_spec(old->fault ? old->stand_in : old->loaded)->ego, plan->ego) &&
           pf_program_imports_hold(old->program);
}

PfDropin *pf_dropin_update(PfDropin *old, const PfRouterPlan *plan, const char *name, PfFile *file,
                           GError *refusal, PfSources *sources)
{
    bool same = !refusal && is_unchanged(old, plan, file);
    if (same && pf_now() < old->retry_at)
        return pf_ref(old);

    PfDropin *dropin = pf_new(PfDropin, dropin_clear);
    const char *file_name = strrchr(file->path, '/') + 1;
    const char *earlier = pf_dropin_earlier_version(plan, name);
    PfRouterKind kind = pf_routerfile_kind(file_name);
    if (!refusal)
        dropin->program =
            pf_program_new(pf_routerfile_command(file, plan->home), plan->home,
                           kind == PF_ROUTER_EXECUTABLE ? NULL : file->bytes, sources);
    g_autoptr(GError) failure = NULL;
    GError *fault = dropin->fault =
        refusal || pf_program_load(dropin->program, &failure) ? refusal : explain(failure, kind);
    dropin->name = g_strdup(name);
    dropin->file = pf_ref(file);
    dropin->label = g_strdup(pf_path_shorten(plan->home, file->path));
    *(fault ? &dropin->stand_in : &dropin->loaded) = pf_router_new(&(PfRouterSpec){
        .name = name,
        .kind = kind,
        .file = dropin->label,
        .ego = plan->ego,
        .program = fault ? NULL : dropin->program,
        .fault = fault ? fault->message : NULL,
        .for_turns = earlier && g_str_has_suffix(earlier, FOR_TURNS),
    });
    dropin->version =
        fault ? g_strdup(earlier)
              : g_strdup_printf("%s %s %.16s%s", name, file_name, pf_file_digest(file)->hex,
                                pf_router_wants_turn(dropin->loaded) ? FOR_TURNS : "");
    plan_retry(dropin, same ? old : NULL);

    /* An executable runs from its file, so no earlier version of it is left to fall back on. */
    if (fault && old && old->loaded && pf_router_spec(old->loaded)->kind != PF_ROUTER_EXECUTABLE)
        dropin->loaded = pf_ref(old->loaded);
    return dropin;
}

bool pf_dropin_holds(const PfDropin *dropin)
{
    return (dropin->retry_at == INT64_MAX || pf_now() < dropin->retry_at) &&
           (!dropin->program || pf_program_imports_hold(dropin->program));
}
