#include "router/routers.h"

#include "base/path.h"
#include "router/dropin.h"
#include "router/program.h"
#include "router/routerfile.h"

#include <sys/stat.h>

#define DISABLED ".disabled"

/* The state of one pf_routers_load(). */
typedef struct {
    const PfRouterPlan *plan;
    const PfRouters *previous;
    PfRouters *routers;
    PfSources *sources;
    const PfFile *listing;
    GHashTable *absent;   /* by router name, a PfFile that is missing or not executable */
    GHashTable *disabled; /* router names */
} Scan;

static PfDropin *find(const PfRouters *routers, const char *name)
{
    if (routers)
        PF_EACH (PfDropin, dropin, routers->dropins)
            if (g_str_equal(dropin->name, name))
                return dropin;
    return NULL;
}

static bool is_among(char **names, const char *name)
{
    return g_strv_contains((const char **)names, name);
}

/* Takes `refusal`. With one, the file is not run. */
static void add_dropin(Scan *scan, const char *name, PfFile *file, GError *refusal)
{
    PfRouters *routers = scan->routers;
    if (!refusal)
        pf_routerfile_check(file, routers->inputs, &refusal);
    PfDropin *dropin = pf_dropin_update(find(scan->previous, name), scan->plan, name, file, refusal,
                                        scan->sources);
    bool shipped_stays = !dropin->loaded && !dropin->version && is_among(scan->plan->shipped, name);
    g_ptr_array_add(routers->dropins, dropin);
    if (dropin->version)
        g_ptr_array_add(routers->in_force, g_strdup(dropin->version));
    if (!shipped_stays)
        g_hash_table_insert(routers->by_name, g_strdup(name),
                            pf_ref(dropin->loaded ? dropin->loaded : dropin->stand_in));
    routers->loading |= dropin->loading;
    routers->depends_on_rules |= dropin->loading;
    const char *problem = pf_dropin_problem(dropin);
    if (!problem)
        return;
    bool lacks_node = g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_NOT_FOUND);
    pf_strings_add(shipped_stays && lacks_node ? routers->warnings : routers->problems, "%s: %s%s",
                   dropin->label, problem,
                   shipped_stays    ? "; the shipped router stays in force"
                   : dropin->loaded ? "; the previous version stays in force"
                                    : "");
}

static bool looks_like_script(const PfFile *file)
{
    return file->bytes && g_str_has_prefix(file->bytes->str, "#!");
}

static void note_absent(Scan *scan, const char *name, PfFile *file)
{
    bool is_expected = pf_dropin_earlier_version(scan->plan, name) || looks_like_script(file) ||
                       (is_among(scan->plan->listed, name) && !is_among(scan->plan->shipped, name));
    const PfFile *other = g_hash_table_lookup(scan->absent, name);
    if (is_expected && !is_among(scan->plan->reserved, name) && !(other && other->bytes))
        g_hash_table_insert(scan->absent, g_strdup(name), file);
}

static void consider(Scan *scan, const char *file_name)
{
    PfRouters *routers = scan->routers;
    g_autofree char *name = pf_routerfile_name(file_name);
    if (g_str_has_suffix(file_name, DISABLED))
        g_hash_table_add(scan->disabled, g_strndup(file_name, strcspn(file_name, ".")));
    if (pf_routerfile_is_misnamed(file_name))
        pf_strings_add(routers->warnings,
                       "%s: not a router, whose name is letters, digits, - and _, and then .so, "
                       ".ts, .js or .mjs",
                       file_name);
    if (!name)
        return;
    g_autofree char *path = g_build_filename(scan->plan->folder, file_name, NULL);
    const char *label = pf_path_shorten(scan->plan->home, path);
    PfFile *file = pf_inputs_read(scan->routers->inputs, path, PF_READ_DATA);
    const PfDropin *namesake = find(routers, name);
    bool is_link = file->links->len > scan->listing->links->len;
    if (S_ISDIR(file->mode) || (pf_file_is_missing(file) && !is_link) ||
        (pf_routerfile_kind(file_name) == PF_ROUTER_EXECUTABLE && !(file->mode & S_IXUSR))) {
        note_absent(scan, name, file);
    } else if (is_among(scan->plan->reserved, name)) {
        pf_strings_add(routers->problems, "%s: clashes with the built-in \"%s\"; rename it", label,
                       name);
    } else if (namesake) {
        pf_strings_add(routers->problems, "%s: not used, because %s has the same name", label,
                       namesake->label);
    } else {
        add_dropin(scan, name, file, NULL);
    }
}

/* Rules that name a router would vanish from the prompts with it, so it counts as broken. */
static void report_absent(void *name, void *absent_file, void *data)
{
    Scan *scan = data;
    PfRouters *routers = scan->routers;
    PfFile *file = absent_file;
    if (find(routers, name) || g_hash_table_contains(scan->disabled, name))
        return;
    routers->depends_on_rules = true;
    if (scan->plan->has_rules(name, scan->plan->data)) {
        GError *fault = g_error_new(
            PF_ERROR, PF_ERROR_DENIED,
            "%s; to do without it, delete its rules or put a file %s" DISABLED " in its folder",
            file->bytes ? "not a router until you run chmod +x on it" : "no such file",
            (char *)name);
        add_dropin(scan, name, file, fault);
    } else if (looks_like_script(file)) {
        pf_strings_add(routers->warnings, "%s: not a router until you run chmod +x on it",
                       pf_path_shorten(scan->plan->home, file->path));
    }
}

/* The folder's files, and those that should be there: one may be gone only during a save. */
static GPtrArray *file_names(const Scan *scan)
{
    GPtrArray *names = pf_strings_new();
    g_autofree char *joined = g_strdup(scan->listing->bytes ? scan->listing->bytes->str : "");
    for (char *rest = joined, *name; *(name = strsep(&rest, "/"));)
        pf_strings_add(names, "%s", name);
    PF_EACH_STRING (line, scan->plan->earlier) {
        const char *name = strchrnul(line, ' ');
        name += *name != '\0';
        g_ptr_array_add(names, g_strndup(name, strcspn(name, " /")));
    }
    PF_EACH_STRING (name, scan->plan->listed)
        if (!is_among(scan->plan->shipped, name))
            pf_strings_add(names, "%s", name);
    pf_strings_sort_unique(names);
    return names;
}

static void scan_folder(Scan *scan)
{
    const PfFile *listing = scan->listing =
        pf_inputs_read(scan->routers->inputs, scan->plan->folder, PF_READ_LISTING);
    if (listing->error && (scan->plan->folder_named || !pf_file_is_missing(listing)))
        pf_strings_add(
            scan->routers->problems, "%s: %s", pf_path_shorten(scan->plan->home, listing->path),
            pf_file_is_missing(listing) ? "no such folder, though \"routersDir\" names it"
                                        : listing->error->message);
    g_autoptr(GPtrArray) names = file_names(scan);
    PF_EACH (char, file_name, names)
        consider(scan, file_name);
    g_hash_table_foreach(scan->absent, report_absent, scan);
    pf_strings_sort_unique(scan->routers->in_force);
}

static void routers_clear(void *data)
{
    PfRouters *routers = data;
    g_hash_table_unref(routers->by_name);
    g_ptr_array_unref(routers->dropins);
    g_ptr_array_unref(routers->in_force);
    g_ptr_array_unref(routers->problems);
    g_ptr_array_unref(routers->warnings);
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
        .dropins = g_ptr_array_new_with_free_func(pf_unref),
        .in_force = pf_strings_new(),
    };
    g_autoptr(GHashTable) absent = pf_table_new(NULL);
    g_autoptr(GHashTable) disabled = pf_table_new(NULL);
    scan_folder(&(Scan){plan, previous, routers, sources, .absent = absent, .disabled = disabled});
    return routers;
}

bool pf_routers_hold(const PfRouters *routers)
{
    PF_EACH (PfDropin, dropin, routers->dropins)
        if (!pf_dropin_holds(dropin))
            return false;
    return pf_inputs_hold(routers->inputs);
}

bool pf_routers_wait(const PfRouters *routers, bool all)
{
    bool waited = false;
    if (routers->loading)
        PF_EACH (PfDropin, dropin, routers->dropins)
            waited |= pf_dropin_wait(dropin, all);
    return waited;
}

void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report)
{
    const PfDropin *dropin = find(routers, name);
    PfRouter *router = g_hash_table_lookup(routers->by_name, name);
    if (router)
        pf_router_report(router, report);
    const char *problem = dropin ? pf_dropin_problem(dropin) : NULL;
    if (!problem || (dropin->fault && router && router == dropin->stand_in))
        return;
    cJSON_DeleteItemFromObject(report, "state");
    cJSON_DeleteItemFromObject(report, "lastError");
    g_autofree char *error = g_strdup_printf("%s: %s", dropin->label, problem);
    pf_json_put(report, "state", dropin->fault ? "standing in" : "loading");
    pf_json_put(report, "lastError", error);
}

void pf_routers_tidy(const PfRouters *routers)
{
    PF_EACH (PfDropin, dropin, routers->dropins)
        if (dropin->loaded)
            pf_program_trim(pf_router_spec(dropin->loaded)->program);
    pf_helper_reap();
}

bool pf_routers_catch(pid_t pid)
{
    return pf_helper_caught_on_mount(pid);
}
