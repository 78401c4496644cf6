#include "cli/hook_given.h"

#include "base/digest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEEP (INT64_C(90) * 24 * 3600 * PF_SECOND)

/* In one of 256 folders, so that clearing out a folder stays quick. */
char *pf_given_path(const char *state, const char *agent, const char *session)
{
    g_autofree char *key = g_strconcat(agent, "/", session, NULL);
    PfDigest name = pf_digest(key, strlen(key));
    return g_strdup_printf("%s/given/%.2s/%s", state, name.hex, name.hex + 2);
}

char *pf_given_read(const char *path)
{
    char *hash = NULL;
    if (g_file_get_contents(path, &hash, NULL, NULL))
        utimensat(AT_FDCWD, path, NULL, 0);
    return hash;
}

static void remove_old(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat st;
        if (stat(path, &st) == 0 && pf_wall_time() - st.st_mtime * PF_SECOND > KEEP)
            unlink(path);
    }
}

void pf_given_write(const char *path, const char *hash)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, S_IRWXU);
    remove_old(folder);
    g_file_set_contents_full(path, hash, -1, G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL);
}
