#include "router/routers.h"

#include "base/path.h"
#include "router/dropin.h"

#include <sys/stat.h>

/* A load that failed with no word from the router may have met a passing shortage. */
#define FIRST_RETRY PF_SECOND
#define FIRST_RETRY_AFTER_HANG (60 * PF_SECOND) /* since readers wait for each try */

#define DISABLED ".disabled"
#define FOR_TURNS " for-turns" /* ends the `in_force` line of such a router */

/* A file in routers/, and what came of it. A shared value. */
typedef struct {
    PfFile *file;
    char *label;
    PfImports *imports;
    char *version;       /* the line for `in_force`, or NULL if it has never loaded */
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
    PfSources *sources;
    const PfFile *listing;
    GHashTable *absent;   /* by router name, the PfFile that should be it and is not */
    GHashTable *disabled; /* router names */
} Load;

static void dropin_clear(void *data)
{
    Dropin *dropin = data;
    pf_unref(dropin->file);
    g_free(dropin->label);
    pf_unref(dropin->imports);
    g_free(dropin->version);
    g_clear_error(&dropin->fault);
    pf_unref(dropin->loaded);
    pf_unref(dropin->failed);
}

static bool is_current(const Load *load, const PfRouter *router)
{
    return router && !load->plan->reload &&
           g_str_equal(pf_router_spec(router)->ego, load->plan->ego);
}

static void plan_retry(Dropin *dropin, const Dropin *last_try)
{
    if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_FAILED))
        dropin->retry_after = FIRST_RETRY;
    else if (g_error_matches(dropin->fault, PF_ERROR, PF_ERROR_BUSY))
        dropin->retry_after = FIRST_RETRY_AFTER_HANG;
    if (dropin->retry_after && last_try)
        dropin->retry_after = MAX(dropin->retry_after, 2 * last_try->retry_after);
    dropin->retry_at = dropin->retry_after ? pf_now() + dropin->retry_after : INT64_MAX;
}

static const char *earlier_version(const Load *load, const char *name)
{
    PF_EACH_STRING (line, load->plan->earlier)
        if (g_str_has_prefix(line, name) && line[strlen(name)] == ' ')
            return line;
    return NULL;
}

static bool can_reuse(const Load *load, const Dropin *old, const PfFile *file)
{
    return old && old->file == file && !g_error_matches(old->fault, PF_ERROR, PF_ERROR_DENIED) &&
           is_current(load, old->fault ? old->failed : old->loaded) &&
           pf_imports_hold(old->imports);
}

/* Takes `fault`, which may be NULL. With one, the file is not tried. */
static Dropin *load_dropin(const Load *load, const char *name, PfFile *file, GError *fault)
{
    Dropin *old = load->previous ? g_hash_table_lookup(load->previous->dropins, name) : NULL;
    bool allowed = !fault && pf_dropin_check(file, load->routers->inputs, &fault);
    bool same = allowed && can_reuse(load, old, file);
    if (same && pf_now() < old->retry_at)
        return pf_ref(old);

    Dropin *dropin = pf_new(Dropin, dropin_clear);
    const char *file_name = strrchr(file->path, '/') + 1;
    const char *earlier = earlier_version(load, name);
    dropin->imports = pf_imports_new(load->sources);
    pf_auto(PfProgram) program =
        allowed ? pf_dropin_load(file, load->plan->home, dropin->imports, &fault) : NULL;
    dropin->file = pf_ref(file);
    dropin->label = g_strdup(pf_path_shorten(load->plan->home, file->path));
    dropin->fault = fault;
    PfRouterSpec spec = {
        .name = name,
        .kind = pf_dropin_kind(file_name),
        .file = dropin->label,
        .ego = load->plan->ego,
        .program = program,
        .fault = fault ? fault->message : NULL,
        .for_turns = earlier && g_str_has_suffix(earlier, FOR_TURNS),
    };
    *(fault ? &dropin->failed : &dropin->loaded) = pf_router_new(&spec);
    dropin->version =
        fault ? g_strdup(earlier)
              : g_strdup_printf("%s %s %.16s%s", name, file_name, pf_file_digest(file)->hex,
                                pf_router_wants_turn(dropin->loaded) ? FOR_TURNS : "");
    plan_retry(dropin, same ? old : NULL);

    /* An executable runs from its file, so no earlier version of it is left to fall back on. */
    if (!program && old && old->loaded && pf_router_spec(old->loaded)->kind != PF_ROUTER_EXECUTABLE)
        dropin->loaded = pf_ref(old->loaded);
    return dropin;
}

static bool is_among(char **names, const char *name)
{
    return g_strv_contains((const char **)names, name);
}

static void put_in_force(Load *load, const char *name, Dropin *dropin)
{
    PfRouters *routers = load->routers;
    bool shipped_stays = !dropin->loaded && !dropin->version && is_among(load->plan->shipped, name);
    g_hash_table_insert(routers->dropins, g_strdup(name), dropin);
    g_ptr_array_add(routers->imports, dropin->imports);
    routers->retry_at = MIN(routers->retry_at, dropin->retry_at);
    if (dropin->version)
        g_ptr_array_add(routers->in_force, g_strdup(dropin->version));
    if (!shipped_stays)
        g_hash_table_insert(routers->by_name, g_strdup(name),
                            pf_ref(dropin->loaded ? dropin->loaded : dropin->failed));
    if (!dropin->fault)
        return;
    bool lacks_node = dropin->fault->code == PF_ERROR_NOT_FOUND;
    pf_strings_add(shipped_stays && lacks_node ? routers->warnings : routers->problems, "%s: %s%s",
                   dropin->label, dropin->fault->message,
                   shipped_stays    ? "; the shipped router stays in force"
                   : dropin->loaded ? "; the previous version stays in force"
                                    : "");
}

static bool looks_like_script(const PfFile *file)
{
    return file->bytes && g_str_has_prefix(file->bytes->str, "#!");
}

static void note_absent(Load *load, const char *name, PfFile *file)
{
    bool was_meant = earlier_version(load, name) || looks_like_script(file) ||
                     (is_among(load->plan->listed, name) && !is_among(load->plan->shipped, name));
    const PfFile *other = g_hash_table_lookup(load->absent, name);
    if (was_meant && !is_among(load->plan->reserved, name) && !(other && other->bytes))
        g_hash_table_insert(load->absent, g_strdup(name), file);
}

static void consider(Load *load, const char *file_name)
{
    PfRouters *routers = load->routers;
    g_autofree char *name = pf_dropin_name(file_name);
    if (g_str_has_suffix(file_name, DISABLED))
        g_hash_table_add(load->disabled, g_strndup(file_name, strcspn(file_name, ".")));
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
    if (S_ISDIR(file->mode) || (pf_file_is_missing(file) && !is_link) ||
        (pf_dropin_kind(file_name) == PF_ROUTER_EXECUTABLE && !(file->mode & S_IXUSR))) {
        note_absent(load, name, file);
    } else if (is_among(load->plan->reserved, name)) {
        pf_strings_add(routers->problems, "%s: clashes with the built-in \"%s\"; rename it", label,
                       name);
    } else if (rival) {
        pf_strings_add(routers->problems, "%s: not used, because %s has the same name", label,
                       rival->label);
    } else {
        put_in_force(load, name, load_dropin(load, name, file, NULL));
    }
}

/* Rules that name a router would vanish from the prompts with it, so it counts as broken. */
static void judge_absent(void *name, void *absent_file, void *data)
{
    Load *load = data;
    PfRouters *routers = load->routers;
    PfFile *file = absent_file;
    if (g_hash_table_contains(routers->dropins, name) ||
        g_hash_table_contains(load->disabled, name))
        return;
    routers->depends_on_rules = true;
    if (load->plan->has_rules(name, load->plan->data)) {
        GError *fault = g_error_new(
            PF_ERROR, PF_ERROR_DENIED,
            "%s; to do without it, delete its rules or put a file %s" DISABLED " in its folder",
            file->bytes ? "not a router until you run chmod +x on it" : "no such file",
            (char *)name);
        put_in_force(load, name, load_dropin(load, name, file, fault));
    } else if (looks_like_script(file)) {
        pf_strings_add(routers->warnings, "%s: not a router until you run chmod +x on it",
                       pf_path_shorten(load->plan->home, file->path));
    }
}

/* Those in the folder, and those that should be. Reading a name that has just gone waits for it. */
static GPtrArray *file_names(const Load *load)
{
    GPtrArray *names = pf_strings_new();
    g_autofree char *joined = g_strdup(load->listing->bytes ? load->listing->bytes->str : "");
    for (char *rest = joined, *name; *(name = strsep(&rest, "/"));)
        pf_strings_add(names, "%s", name);
    PF_EACH_STRING (line, load->plan->earlier) {
        const char *name = strchrnul(line, ' ');
        name += *name != '\0';
        g_ptr_array_add(names, g_strndup(name, strcspn(name, " /")));
    }
    PF_EACH_STRING (name, load->plan->listed)
        if (!is_among(load->plan->shipped, name))
            pf_strings_add(names, "%s", name);
    pf_strings_sort_unique(names);
    return names;
}

static void scan(Load *load)
{
    const PfFile *listing = load->listing =
        pf_inputs_read(load->routers->inputs, load->plan->folder, PF_READ_LISTING);
    if (listing->error && (load->plan->folder_named || !pf_file_is_missing(listing)))
        pf_strings_add(
            load->routers->problems, "%s: %s", pf_path_shorten(load->plan->home, listing->path),
            pf_file_is_missing(listing) ? "no such folder, though \"routersDir\" names it"
                                        : listing->error->message);
    g_autoptr(GPtrArray) names = file_names(load);
    PF_EACH (char, file_name, names)
        consider(load, file_name);
    g_hash_table_foreach(load->absent, judge_absent, load);
    pf_strings_sort_unique(load->routers->in_force);
}

static void routers_clear(void *data)
{
    PfRouters *routers = data;
    g_hash_table_unref(routers->by_name);
    g_hash_table_unref(routers->dropins);
    g_ptr_array_unref(routers->in_force);
    g_ptr_array_unref(routers->imports);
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
        .retry_at = INT64_MAX,
        .dropins = pf_table_new(pf_unref),
        .in_force = pf_strings_new(),
        .imports = g_ptr_array_new(),
    };
    g_autoptr(GHashTable) absent = pf_table_new(NULL);
    g_autoptr(GHashTable) disabled = pf_table_new(NULL);
    scan(&(Load){plan, previous, routers, sources, .absent = absent, .disabled = disabled});
    return routers;
}

bool pf_routers_hold(const PfRouters *routers)
{
    PF_EACH (PfImports, imports, routers->imports)
        if (!pf_imports_hold(imports))
            return false;
    return (routers->retry_at == INT64_MAX || pf_now() < routers->retry_at) &&
           pf_inputs_hold(routers->inputs);
}

void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report)
{
    const Dropin *dropin = g_hash_table_lookup(routers->dropins, name);
    PfRouter *router = g_hash_table_lookup(routers->by_name, name);
    if (router)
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
    g_hash_table_foreach(routers->dropins, trim_dropin, NULL);
    pf_helper_reap();
}

bool pf_routers_catch(pid_t pid)
{
    return pf_helper_caught_on_mount(pid);
}
