#include "source/confine.h"

#include "base/path.h"
#include "base/strings.h"

/* A root or workspace whose path goes into a file system that may hang. */
typedef struct {
    char *entrance; /* the real path at which it goes in */
    char *folder;   /* as written: the root, or the workspace's parent */
    char *rest;     /* what follows that in the workspace's path, or NULL for a root */
} Distant;

struct PfBounds {
    char *home;             /* real */
    GPtrArray *roots;       /* real */
    GHashTable *workspaces; /* the real path of each one's parent, plus its own name */
    GPtrArray *patterns;    /* the same, for those that hold PF_ANY_AGENT */
    GHashTable *parents;    /* real paths by written path, of roots and of workspaces' parents */
    GHashTable *entrances;  /* `entrance` by written path, for those that are Distant */
    GPtrArray *distant;     /* of Distant */
    PfSources *sources;
    const PfBounds *outer; /* in the bounds that one check makes, those that they add to */
};

static void distant_free(void *data)
{
    Distant *distant = data;
    g_free(distant->entrance);
    g_free(distant->folder);
    g_free(distant->rest);
    g_free(distant);
}

static void bounds_clear(void *data)
{
    PfBounds *bounds = data;
    g_free(bounds->home);
    g_ptr_array_unref(bounds->roots);
    g_hash_table_unref(bounds->workspaces);
    g_ptr_array_unref(bounds->patterns);
    g_hash_table_unref(bounds->parents);
    g_hash_table_unref(bounds->entrances);
    g_ptr_array_unref(bounds->distant);
    pf_unref(bounds->sources);
}

static PfBounds *bounds_new(PfSources *sources, const char *home)
{
    PfBounds *bounds = pf_new(PfBounds, bounds_clear);
    bounds->home = g_strdup(home);
    bounds->roots = pf_strings_new();
    bounds->workspaces = pf_table_new(NULL);
    bounds->patterns = pf_strings_new();
    bounds->parents = pf_table_new(g_free);
    bounds->entrances = pf_table_new(g_free);
    bounds->distant = g_ptr_array_new_with_free_func(distant_free);
    bounds->sources = pf_ref(sources);
    return bounds;
}

PfBounds *pf_bounds_new(PfInputs *inputs, const char *home)
{
    return bounds_new(pf_inputs_sources(inputs), pf_inputs_read(inputs, home, PF_READ_PLACE)->real);
}

/* Where `folder` leads now. No reader will check that again. */
static char *resolve_once(const PfBounds *bounds, const char *folder, PfReadKind kind)
{
    pf_auto(PfInputs) inputs = pf_inputs_new(bounds->sources);
    return g_strdup(pf_inputs_read(inputs, folder, kind)->real);
}

/*
 * Every reader checks `inputs`, so they must not lead into a file system that may hang, except to a
 * root where the home lies too. Any other such folder is resolved now if that is quick, and again
 * by each check of a file that comes from that file system.
 */
static void resolve(PfBounds *bounds, PfInputs *inputs, const char *folder, bool is_root)
{
    const PfFile *place = pf_inputs_read(inputs, folder, PF_READ_LOCAL_PLACE);
    char *real;
    if (!pf_file_is_unanswered(place)) {
        real = g_strdup(place->real);
    } else if (pf_path_below(place->real, bounds->home) && is_root) {
        real = g_strdup(pf_inputs_read(inputs, folder, PF_READ_PLACE)->real);
    } else {
        real = resolve_once(bounds, folder, PF_READ_QUICK_PLACE);
        g_hash_table_insert(bounds->entrances, g_strdup(folder), g_strdup(place->real));
    }
    g_hash_table_insert(bounds->parents, g_strdup(folder), real);
}

/* `rest` is as in a Distant. */
static void add_real(PfBounds *bounds, const char *folder, const char *rest)
{
    char *real = g_build_filename(folder, rest, NULL);
    if (!rest)
        g_ptr_array_add(bounds->roots, real);
    else if (strstr(rest, PF_ANY_AGENT))
        g_ptr_array_add(bounds->patterns, real);
    else
        g_hash_table_add(bounds->workspaces, real);
}

static void add(PfBounds *bounds, PfInputs *inputs, const char *folder, const char *rest)
{
    if (!g_hash_table_contains(bounds->parents, folder))
        resolve(bounds, inputs, folder, !rest);
    add_real(bounds, g_hash_table_lookup(bounds->parents, folder), rest);
    const char *entrance = g_hash_table_lookup(bounds->entrances, folder);
    if (entrance) {
        Distant distant = {g_strdup(entrance), g_strdup(folder), g_strdup(rest)};
        g_ptr_array_add(bounds->distant, g_memdup2(&distant, sizeof distant));
    }
}

void pf_bounds_add_root(PfBounds *bounds, PfInputs *inputs, const char *root)
{
    add(bounds, inputs, root, NULL);
}

void pf_bounds_add_workspace(PfBounds *bounds, PfInputs *inputs, const char *workspace)
{
    g_autofree char *path = g_canonicalize_filename(workspace, "/");
    const char *wild = strstr(path, PF_ANY_AGENT);
    const char *rest = memrchr(path, '/', wild ? (size_t)(wild - path) : strlen(path));
    g_autofree char *parent = g_strndup(path, (size_t)(rest - path) + 1);
    add(bounds, inputs, parent, rest);
}

static bool fits_pattern(const char *pattern, const char *folder)
{
    const char *wild = strstr(pattern, PF_ANY_AGENT);
    if (!wild)
        return g_str_equal(pattern, folder);
    size_t fixed = (size_t)(wild - pattern);
    if (strncmp(pattern, folder, fixed) != 0)
        return false;
    for (const char *id = folder + fixed; *id && *id != '/'; id++)
        if (fits_pattern(wild + strlen(PF_ANY_AGENT), id + 1))
            return true;
    return false;
}

static bool is_workspace(const PfBounds *bounds, const char *folder)
{
    if (g_hash_table_contains(bounds->workspaces, folder))
        return true;
    /* "/srv/{agent}" also fits a home or a root in /srv, and those are no agent's folder. */
    PF_EACH (char, pattern, bounds->patterns)
        if (fits_pattern(pattern, folder))
            return !pf_path_below(folder, bounds->home) &&
                   !g_strv_contains((const char **)bounds->roots->pdata, folder);
    return bounds->outer && is_workspace(bounds->outer, folder);
}

/* The innermost workspace above `path`, or NULL. */
static char *workspace_above(const PfBounds *bounds, const char *own, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (g_strcmp0(folder, own) == 0 || is_workspace(bounds, folder))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

static bool in_roots(const PfBounds *bounds, const char *path)
{
    PF_EACH (char, root, bounds->roots)
        if (pf_path_below(root, path))
            return true;
    return false;
}

static bool stays_in(const char *workspace, const PfFile *file, GError **error)
{
    return !workspace || pf_path_below(workspace, file->real) ||
           pf_fail(error, PF_ERROR_DENIED, "leads outside the workspace %s", workspace);
}

/*
 * A symlink inside a workspace must lead to a file in that workspace. If the symlink is itself a
 * workspace, we do not know where that folder ends, so no later symlink is allowed.
 */
static bool check_link(const PfBounds *bounds, const PfFile *file, guint index, const char *own,
                       PfPlacement *placement, GError **error)
{
    const char *link = file->links->pdata[index];
    g_autofree char *workspace = workspace_above(bounds, own, link);
    if (workspace || !is_workspace(bounds, link))
        return stays_in(workspace, file, error);
    placement->in_workspace = true;
    return index + 1 == file->links->len || (own && pf_path_below(own, file->real)) ||
           pf_fail(error, PF_ERROR_DENIED, "goes through a symlink in the workspace %s", link);
}

/* Whether a workspace whose path ends in `rest` could be on the way to `file`. */
static bool may_name(const char *rest, const PfFile *file)
{
    PF_EACH (char, link, file->links)
        if (strstr(link, rest))
            return true;
    return strstr(file->real, rest) || strstr(rest, PF_ANY_AGENT);
}

/* Adds where each Distant leads now, if reading `file` has depended on its file system anyway. */
static PfBounds *bounds_for(const PfBounds *bounds, const PfFile *file, bool roots_only)
{
    PfBounds *more = NULL;
    PF_EACH (Distant, distant, bounds->distant) {
        bool concerned = pf_path_below(distant->entrance, file->real);
        PF_EACH (char, link, file->links)
            concerned = concerned || pf_path_below(distant->entrance, link);
        if (!concerned || (distant->rest && (roots_only || !may_name(distant->rest, file))))
            continue;
        if (!more) {
            more = bounds_new(bounds->sources, bounds->home);
            more->outer = bounds;
            pf_strings_extend(more->roots, bounds->roots);
        }
        g_autofree char *real = resolve_once(bounds, distant->folder, PF_READ_PLACE);
        add_real(more, real, distant->rest);
    }
    return more;
}

bool pf_bounds_check(const PfBounds *bounds, const PfFile *file, const char *own,
                     PfConfinement demanded, PfPlacement *placement, GError **error)
{
    pf_auto(PfBounds) more = bounds_for(bounds, file, demanded.workspace);
    bounds = more ? more : bounds;
    g_autofree char *workspace = workspace_above(bounds, own, file->real);
    *placement = (PfPlacement){in_roots(bounds, file->real), workspace || demanded.workspace};
    if (!stays_in(demanded.workspace, file, error))
        return false;
    for (guint i = 0; i < file->links->len && !demanded.workspace; i++) {
        if (!check_link(bounds, file, i, own, placement, error))
            return false;
        demanded.roots |= in_roots(bounds, file->links->pdata[i]);
    }
    if (!demanded.roots || placement->in_roots)
        return true;
    g_autofree char *folder = g_path_get_dirname(file->real);
    return pf_fail(error, PF_ERROR_DENIED,
                   "leads outside the roots; to allow that, add %s to \"roots\" in prismfacet.json",
                   folder);
}
