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

void pf_folders_find(PfFolders *folders, const char *home, const char *state)
{
    folders->home = chosen(home, "PRISMFACET_HOME");
    if (!folders->home) {
        g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "prismfacet", NULL);
        folders->home = g_canonicalize_filename(usual, NULL);
    }
    folders->state = chosen(state, "PRISMFACET_STATE");
    if (!folders->state) {
        g_autofree char *name = g_path_get_basename(folders->home);
        folders->state = g_strdup_printf("%s/prismfacet/%.64s-%.12s", g_get_user_state_dir(), name,
                                         pf_digest(folders->home, strlen(folders->home)).hex);
    }
}

void pf_folders_clear(PfFolders *folders)
{
    g_free(folders->home);
    g_free(folders->state);
}
