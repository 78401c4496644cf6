#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DURABLE_PREFIX ".prismfacet-saving-"

void pf_io_reserve_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

PfText *pf_io_read(int fd, size_t size, size_t limit, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t len = 0;
    for (size_t room = size + 1; MAX(size, len) <= limit; room = MAX(2 * len, 4096)) {
        bytes = g_realloc(bytes, room);
        ssize_t got = 1;
        while (len < room && (got = read(fd, bytes + len, room - len)) > 0)
            len += (size_t)got;
        if (got < 0) {
            pf_error_set_errno(error, "cannot be read");
            return NULL;
        }
        if (len < room && len <= limit) {
            bytes[len] = '\0';
            return pf_text_adopt(g_steal_pointer(&bytes), len);
        }
    }
    return pf_fail_null(error, PF_ERROR_TOO_BIG, "is over the limit of %zu MiB", limit / PF_MIB);
}

bool pf_io_lock(int fd, int64_t patience)
{
    for (int64_t deadline = pf_now() + patience; flock(fd, LOCK_EX | LOCK_NB) < 0; pf_sleep(200))
        if (errno != EWOULDBLOCK || pf_now() >= deadline)
            return false;
    return true;
}

void pf_io_unlock(int fd)
{
    flock(fd, LOCK_UN);
}

int pf_io_lock_folder_of(const char *real, int64_t patience, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(real);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && pf_io_lock(fd, patience))
        return fd;
    if (errno == EWOULDBLOCK)
        pf_error_set(error, PF_ERROR_BUSY, "another process keeps %s locked; try again", real);
    else
        pf_error_set_errno(error, "cannot lock %s", folder);
    pf_close(&fd);
    return -1;
}

/* With `to_disk`, the disk starts on each piece while the next is being copied. */
static bool write_text(int fd, const PfText *text, bool to_disk)
{
    for (size_t done = 0; done < text->len;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(fd, text->str + done, MIN(text->len - done, PF_MIB)));
        if (written < 0)
            return false;
        if (to_disk && text->len > PF_MIB)
            sync_file_range(fd, (off_t)done, written, SYNC_FILE_RANGE_WRITE);
        done += (size_t)written;
    }
    return true;
}

int pf_io_memory_file(const PfText *text, GError **error)
{
    int fd = memfd_create("prismfacet", MFD_CLOEXEC);
    if (fd < 0 || !write_text(fd, text, false)) {
        pf_error_set_errno(error, "cannot make a file in memory");
        pf_close(&fd);
    }
    return fd;
}

/* Follows symlinks by hand, because the last one may point at a file that is yet to be made. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    char *target;
    for (int hops = 0; hops < 40 && (target = g_file_read_link(current, NULL)); hops++) {
        g_autofree char *folder = g_path_get_dirname(current);
        g_free(current);
        current = g_build_filename(target[0] == '/' ? "/" : folder, target, NULL);
        g_free(target);
    }
    return current;
}

static bool copy_ownership(const char *from, int to)
{
    struct stat old;
    struct stat own;
    if (stat(from, &old) < 0)
        return true;
    if (fstat(to, &own) == 0 && old.st_mode == own.st_mode && old.st_uid == own.st_uid &&
        old.st_gid == own.st_gid)
        return true;
    /* Only root can give a file away; anyone else keeps at least the group, where they may. */
    if (fchown(to, old.st_uid, old.st_gid) < 0 && fchown(to, (uid_t)-1, old.st_gid) < 0 &&
        errno != EPERM && errno != EINVAL)
        return false;
    return fchmod(to, old.st_mode & ALLPERMS) == 0;
}

bool pf_io_replace(const char *path, const PfText *text, PfReplace how, GError **error)
{
    g_autofree char *real = follow_links(path);
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *temporary = g_build_filename(
        folder, how.durable ? DURABLE_PREFIX "XXXXXX" : ".prismfacet-XXXXXX", NULL);

    pf_autofd int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    bool ok = fd >= 0 && copy_ownership(real, fd) && write_text(fd, text, how.durable) &&
              (!how.durable || fsync(fd) == 0);
    if (!ok)
        pf_error_set_errno(error, "cannot write %s", path);
    ok = ok && (!how.confirm || how.confirm(how.data, error));
    bool made = fd >= 0;
    pf_close(&fd); /* or readers would take the file for one that is still being saved */
    ok = ok && (rename(temporary, real) == 0 || pf_fail_errno(error, "cannot replace %s", path));
    if (!ok && made)
        unlink(temporary);
    return ok;
}

static char *real_folder(const char *path)
{
    g_autofree char *real = follow_links(path);
    return g_path_get_dirname(real);
}

bool pf_io_sync_name(const char *path, GError **error)
{
    g_autofree char *folder = real_folder(path);
    pf_autofd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || pf_fail_errno(error, "cannot sync %s", folder);
}

void pf_io_remove_leftovers(const char *beside)
{
    g_autofree char *folder = real_folder(beside);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_prefix(name, DURABLE_PREFIX))
            unlink(path);
    }
}
