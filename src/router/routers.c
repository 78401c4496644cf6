#include "router/routers.h"

#include "base/path.h"
#include "router/dropin.h"

#include <sys/stat.h>

/* A load that failed with no word from the router may have met a passing shortage. */
#define FIRST_RETRY PF_SECOND
#define FIRST_RETRY_AFTER_HANG (60 * PF_SECOND) /* since readers wait for each try */

/* A file in routers/, and what came of it. A shared value. */
typedef struct {
    PfFile *file;
    char *label;
    GError *fault;       /* why this version is not in force */
    PfRouter *loaded;    /* this version or an earlier one, or NULL */
    PfRouter *failed;    /* stands for it when nothing else does */
    int64_t retry_after; /* or 0 for never */
    int64_t retry_at;
} Dropin;

/* The state of one pf_routers_load(). */
typedef struct {
    const PfRouterPlan *plan;
    const PfRouters *previous;
    PfRouters *routers;
    const PfFile *listing;
} Load;

static void dropin_clear(void *data)
{
    Dropin *dropin = data;
    pf_unref(dropin->file);
    g_free(dropin->label);
    g_clear_error(&dropin->fault);
    pf_unref(dropin->loaded);
    pf_unref(dropin->failed);
}

static bool is_current(const Load *load, const PfRouter *router)
{
    return router && !load->plan->reload &&
           g_str_equal(pf_router_spec(router)->ego, load->plan->ego);
}

static void add_shipped(Load *load, const char *name)
{
    PfRouter *router = load->previous ? g_hash_table_lookup(load->previous->shipped, name) : NULL;
    g_autofree char *label = g_strdup_printf("the %s router", name);
    PfRouterSpec spec = {
        .name = name,
        .kind = PF_ROUTER_SHIPPED,
        .file = label,
        .ego = load->plan->ego,
        .program = load->routers->shipped_program,
    };
    router = is_current(load, router) ? pf_ref(router) : pf_router_new(&spec);
    g_hash_table_insert(load->routers->shipped, g_strdup(name), router);
    g_hash_table_insert(load->routers->by_name, g_strdup(name), pf_ref(router));
}

static void plan_retry(Dropin *dropin, const Dropin *last_try)
{
    if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_FAILED))
        dropin->retry_after = FIRST_RETRY;
    else if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_BUSY))
        dropin->retry_after = FIRST_RETRY_AFTER_HANG;
    if (dropin->retry_after && last_try)
        dropin->retry_after = MAX(dropin->retry_after, 2 * last_try->retry_after);
    dropin->retry_at =
        dropin->retry_after ? g_get_monotonic_time() + dropin->retry_after : INT64_MAX;
}

static Dropin *load_dropin(const Load *load, const char *name, PfFile *file)
{
    Dropin *old = load->previous ? g_hash_table_lookup(load->previous->dropins, name) : NULL;
    g_autoptr(GError) fault = NULL;
    bool allowed = pf_dropin_check(file, load->routers->inputs, &fault);
    bool was_allowed = old && !(old->fault && old->fault->code == PF_ERROR_DENIED);
    bool same = allowed && was_allowed && old->file == file &&
                is_current(load, old->fault ? old->failed : old->loaded);
    if (same && g_get_monotonic_time() < old->retry_at)
        return pf_ref(old);

    Dropin *dropin = pf_new(Dropin, dropin_clear);
    pf_auto(PfProgram) program = allowed ? pf_dropin_load(file, load->plan->home, &fault) : NULL;
    dropin->file = pf_ref(file);
    dropin->label = g_strdup(pf_path_shorten(load->plan->home, file->path));
    PfRouterSpec spec = {
        .name = name,
        .kind = pf_dropin_kind(strrchr(file->path, '/')),
        .file = dropin->label,
        .ego = load->plan->ego,
        .program = program,
        .fault = fault ? fault->message : NULL,
    };
    *(fault ? &dropin->failed : &dropin->loaded) = pf_router_new(&spec);
    dropin->fault = g_steal_pointer(&fault);
    plan_retry(dropin, same ? old : NULL);

    /* An executable runs from its file, so no earlier version of it is left to fall back on. */
    if (!program && old && old->loaded && pf_router_spec(old->loaded)->kind != PF_ROUTER_EXECUTABLE)
        dropin->loaded = pf_ref(old->loaded);
    return dropin;
}

static void put_in_force(PfRouters *routers, const char *name, Dropin *dropin)
{
    bool namesake = !dropin->loaded && g_hash_table_contains(routers->shipped, name);
    g_hash_table_insert(routers->dropins, g_strdup(name), dropin);
    routers->retry_at = MIN(routers->retry_at, dropin->retry_at);
    if (!namesake)
        g_hash_table_insert(routers->by_name, g_strdup(name),
                            pf_ref(dropin->loaded ? dropin->loaded : dropin->failed));
    if (!dropin->fault)
        return;
    bool lacks_node = dropin->fault->code == PF_ERROR_NOT_FOUND;
    pf_strings_add(namesake && lacks_node ? routers->warnings : routers->problems, "%s: %s%s",
                   dropin->label, dropin->fault->message,
                   namesake         ? "; the shipped router stays in force"
                   : dropin->loaded ? "; the previous version stays in force"
                                    : "");
}

static void consider(Load *load, const char *file_name)
{
    PfRouters *routers = load->routers;
    g_autofree char *name = pf_dropin_name(file_name);
    if (pf_dropin_is_misnamed(file_name))
        pf_strings_add(routers->warnings,
                       "%s: not a router, whose name is letters, digits, - and _, and then .so, "
                       ".ts, .js or .mjs",
                       file_name);
    if (!name)
        return;
    g_autofree char *path = g_build_filename(load->plan->folder, file_name, NULL);
    const char *label = pf_path_shorten(load->plan->home, path);
    PfFile *file = pf_inputs_read(load->routers->inputs, path, PF_READ_DATA);
    const Dropin *rival = g_hash_table_lookup(routers->dropins, name);
    bool is_link = file->links->len > load->listing->links->len;
    if (S_ISDIR(file->mode) || (pf_file_is_missing(file) && !is_link))
        return;
    if (pf_dropin_kind(file_name) == PF_ROUTER_EXECUTABLE && !(file->mode & S_IXUSR)) {
        if (file->bytes && g_str_has_prefix(file->bytes->str, "#!"))
            pf_strings_add(routers->warnings, "%s: not a router until you run chmod +x on it",
                           label);
    } else if (g_strv_contains((const char **)load->plan->reserved, name)) {
        pf_strings_add(routers->problems, "%s: clashes with the built-in \"%s\"; rename it", label,
                       name);
    } else if (rival) {
        pf_strings_add(routers->problems, "%s: not used, because %s has the same name", label,
                       rival->label);
    } else {
        put_in_force(routers, name, load_dropin(load, name, file));
    }
}

static void add_file_name(void *name, void *dropin, void *file_names)
{
    pf_strings_add(file_names, "%s", strrchr(((Dropin *)dropin)->file->path, '/') + 1);
}

static void scan(Load *load)
{
    const PfFile *listing = load->listing =
        pf_inputs_read(load->routers->inputs, load->plan->folder, PF_READ_LISTING);
    g_autoptr(GPtrArray) file_names = pf_strings_new();
    g_autofree char *joined = g_strdup(listing->bytes ? listing->bytes->str : "");
    if (listing->error && !pf_file_is_missing(listing))
        pf_strings_add(load->routers->problems, "%s: %s",
                       pf_path_shorten(load->plan->home, listing->path), listing->error->message);
    for (char *rest = joined, *name; *(name = strsep(&rest, "/"));)
        pf_strings_add(file_names, "%s", name);

    /* A compiler unlinks its output first. Reading a name that has just gone waits for it. */
    if (load->previous)
        g_hash_table_foreach(load->previous->dropins, add_file_name, file_names);
    pf_strings_sort_unique(file_names);
    PF_EACH (char, file_name, file_names)
        consider(load, file_name);
}

static void routers_clear(void *data)
{
    PfRouters *routers = data;
    g_hash_table_unref(routers->by_name);
    g_hash_table_unref(routers->dropins);
    g_hash_table_unref(routers->shipped);
    g_ptr_array_unref(routers->problems);
    g_ptr_array_unref(routers->warnings);
    pf_unref(routers->shipped_program);
    pf_unref(routers->inputs);
}

PfRouters *pf_routers_load(const PfRouterPlan *plan, const PfRouters *previous, PfSources *sources)
{
    PfRouters *routers = pf_new(PfRouters, routers_clear);
    *routers = (PfRouters){
        .by_name = pf_table_new(pf_unref),
        .problems = pf_strings_new(),
        .warnings = pf_strings_new(),
        .inputs = pf_inputs_new(sources),
        .retry_at = INT64_MAX,
        .dropins = pf_table_new(pf_unref),
        .shipped = pf_table_new(pf_unref),
        .shipped_program = previous && !plan->reload ? pf_ref(previous->shipped_program)
                                                     : pf_shipped_program(plan->home),
    };
    Load load = {plan, previous, routers};
    add_shipped(&load, "always");
    add_shipped(&load, "agent-id");
    PF_EACH_STRING (field, plan->ego_fields)
        add_shipped(&load, field);
    scan(&load);
    return routers;
}

bool pf_routers_hold(const PfRouters *routers)
{
    return (routers->retry_at == INT64_MAX || g_get_monotonic_time() < routers->retry_at) &&
           pf_inputs_hold(routers->inputs);
}

void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report)
{
    const Dropin *dropin = g_hash_table_lookup(routers->dropins, name);
    PfRouter *router = g_hash_table_lookup(routers->by_name, name);
    pf_router_report(router, report);
    if (!dropin || !dropin->fault || router == dropin->failed)
        return;
    cJSON_DeleteItemFromObject(report, "state");
    cJSON_DeleteItemFromObject(report, "lastError");
    g_autofree char *fault = g_strdup_printf("%s: %s", dropin->label, dropin->fault->message);
    pf_json_put(report, "state", "standing in");
    pf_json_put(report, "lastError", fault);
}

static void trim_dropin(void *name, void *data, void *unused)
{
    const Dropin *dropin = data;
    if (dropin->loaded)
        pf_program_trim(pf_router_spec(dropin->loaded)->program);
}

void pf_routers_tidy(const PfRouters *routers)
{
    pf_program_trim(routers->shipped_program);
    g_hash_table_foreach(routers->dropins, trim_dropin, NULL);
    pf_helper_reap();
}

bool pf_routers_catch(pid_t pid)
{
    return pf_helper_caught_on_mount(pid);
}
