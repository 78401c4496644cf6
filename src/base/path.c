#include "base/path.h"

#include <unistd.h>

char *pf_path_expand(const char *base, const char *path)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        return g_build_filename(g_get_home_dir(), path + 1, NULL);
    return path[0] == '/' ? g_strdup(path) : g_build_filename(base, path, NULL);
}

const char *pf_path_below(const char *folder, const char *path)
{
    size_t len = g_str_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(folder, path, len) != 0 || (path[len] && path[len] != '/'))
        return NULL;
    return path + len + strspn(path + len, "/");
}

const char *pf_path_shorten(const char *folder, const char *path)
{
    const char *rest = pf_path_below(folder, path);
    return rest && *rest && *rest != '~' ? rest : path;
}

static char *shipped_folder;

static void find_shipped_folder(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    g_autofree char *host = g_build_filename(folder, "router-host", NULL);
    shipped_folder =
        g_canonicalize_filename(access(host, X_OK) ? PF_SHIPPED_FROM_BIN : ".", folder);
}

char *pf_path_shipped(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_shipped_folder);
    return g_build_filename(shipped_folder, name, NULL);
}

PfFdPath pf_fd_path(int fd)
{
    PfFdPath name;
    g_snprintf(name.path, sizeof name.path, "/proc/self/fd/%d", fd);
    return name;
}
