#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* An empty folder is made private. One with files may have other uses, so its mode stays. */
bool pf_state_prepare(const char *folder, const char *path, GError **error)
{
    if (access(path, F_OK) == 0)
        return true;
    if (g_mkdir_with_parents(folder, S_IRWXU) < 0)
        return pf_fail_errno(error, "cannot make the state folder %s", folder);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (listing && !g_dir_read_name(listing))
        chmod(folder, S_IRWXU);
    pf_autofd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 || errno == EEXIST || pf_fail_errno(error, "cannot make %s", path);
}

uint64_t pf_state_forgotten_size(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, PF_FORGOTTEN_FILE, NULL);
    struct stat st;
    return stat(path, &st) == 0 ? (uint64_t)st.st_size : 0;
}
