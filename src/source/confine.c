#include "source/confine.h"

#include "base/path.h"
#include "base/strings.h"

struct PfBounds {
    char *home;             /* real */
    GPtrArray *roots;       /* real */
    GHashTable *workspaces; /* the real path of each one's parent, plus its own name */
    GPtrArray *patterns;    /* the same, for those that hold PF_ANY_AGENT */
    GHashTable *parents;    /* real paths by written path, since most share a parent */
};

static void bounds_clear(void *data)
{
    PfBounds *bounds = data;
    g_free(bounds->home);
    g_ptr_array_unref(bounds->roots);
    g_hash_table_unref(bounds->workspaces);
    g_ptr_array_unref(bounds->patterns);
    g_hash_table_unref(bounds->parents);
}

static char *resolve(PfInputs *inputs, const char *folder)
{
    return g_strdup(pf_inputs_read(inputs, folder, PF_READ_PLACE)->real);
}

PfBounds *pf_bounds_new(PfInputs *inputs, const char *home)
{
    PfBounds *bounds = pf_new(PfBounds, bounds_clear);
    bounds->home = resolve(inputs, home);
    bounds->roots = pf_strings_new();
    bounds->workspaces = pf_table_new(NULL);
    bounds->patterns = pf_strings_new();
    bounds->parents = pf_table_new(g_free);
    return bounds;
}

void pf_bounds_add_root(PfBounds *bounds, PfInputs *inputs, const char *root)
{
    g_ptr_array_add(bounds->roots, resolve(inputs, root));
}

void pf_bounds_add_workspace(PfBounds *bounds, PfInputs *inputs, const char *workspace)
{
    g_autofree char *path = g_canonicalize_filename(workspace, "/");
    const char *wild = strstr(path, PF_ANY_AGENT);
    const char *rest = memrchr(path, '/', wild ? (size_t)(wild - path) : strlen(path));
    g_autofree char *parent = g_strndup(path, (size_t)(rest - path) + 1);

    if (!g_hash_table_contains(bounds->parents, parent))
        g_hash_table_insert(bounds->parents, g_strdup(parent), resolve(inputs, parent));
    char *real = g_build_filename(g_hash_table_lookup(bounds->parents, parent), rest, NULL);
    if (wild)
        g_ptr_array_add(bounds->patterns, real);
    else
        g_hash_table_add(bounds->workspaces, real);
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
    return false;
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

bool pf_bounds_check(const PfBounds *bounds, const PfFile *file, const char *own,
                     PfConfinement demanded, PfPlacement *placement, GError **error)
{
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
