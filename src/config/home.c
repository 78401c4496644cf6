#include "config/home.h"

#include "base/digest.h"
#include "base/path.h"

static char *chosen(const char *argument, const char *variable)
{
    const char *path = argument ? argument : g_getenv(variable);
    if (!path || !*path)
        return NULL;
    g_autofree char *expanded = pf_path_expand(".", path);
    return g_canonicalize_filename(expanded, NULL);
}

char *pf_xdg_folder(const char *variable, const char *below_home)
{
    const char *path = g_getenv(variable);
    if (path && g_path_is_absolute(path))
        return g_strdup(path);
    return below_home ? g_build_filename(g_get_home_dir(), below_home, NULL) : NULL;
}

char *pf_default_state(const char *home)
{
    g_autofree char *states = pf_xdg_folder("XDG_STATE_HOME", ".local/state");
    g_autofree char *name = g_path_get_basename(home);
    return g_strdup_printf("%s/prismfacet/%.64s-%.12s", states, name,
                           pf_digest(home, strlen(home)).hex);
}

void pf_folders_find(PfFolders *folders, const char *home, const char *state)
{
    folders->home = chosen(home, "PRISMFACET_HOME");
    if (!folders->home) {
        g_autofree char *config = pf_xdg_folder("XDG_CONFIG_HOME", ".config");
        g_autofree char *usual = g_build_filename(config, "prismfacet", NULL);
        folders->home = g_canonicalize_filename(usual, NULL);
    }
    folders->state = chosen(state, "PRISMFACET_STATE");
    if (!folders->state)
        folders->state = pf_default_state(folders->home);
}

void pf_folders_clear(PfFolders *folders)
{
    g_free(folders->home);
    g_free(folders->state);
}
