#include "state/erase.h"

#include "base/io.h"
#include "base/log.h"
#include "state/db.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* In place, since a daemon may be appending. */
static bool erase_from_log(const char *path, const PfNeedle *needle, int64_t *count, GError **error)
{
    pf_autofd int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || pf_fail_errno(error, "%s", path);
    pf_auto(PfText) log = pf_io_read(fd, 0, PF_MAX_DATA, error);
    for (size_t at = 0, len; log && at < log->len; at += len + 1) {
        len = strcspn(log->str + at, "\n");
        if (!pf_needle_in(needle, log->str + at, len))
            continue;
        g_autofree char *stars = g_strnfill(len, '*');
        if (pwrite(fd, stars, len, (off_t)at) != (ssize_t)len)
            return pf_fail_errno(error, "%s", path);
        ++*count;
    }
    return log;
}

bool pf_erase_from_logs(const char *folder, const PfNeedle *needle, int64_t *count, GError **error)
{
    g_autofree char *log = g_build_filename(folder, PF_LOG_FILE, NULL);
    g_autofree char *older = g_strconcat(log, ".1", NULL);
    return erase_from_log(log, needle, count, error) && erase_from_log(older, needle, count, error);
}

bool pf_erase_set_aside(const char *folder, const PfNeedle *needle, GPtrArray *deleted,
                        GError **error)
{
    pf_auto(PfNeedle) trace = pf_needle_new(pf_needle_text(needle), PF_NEEDLE_TRACE);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!strstr(name, ".db" PF_DB_SET_ASIDE))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
        if (!file)
            return pf_fail(error, PF_ERROR_FAILED, "%s cannot be read; delete it", path);
        if (!pf_needle_in(trace, g_mapped_file_get_contents(file), g_mapped_file_get_length(file)))
            continue;
        if (unlink(path) < 0)
            return pf_fail_errno(error, "cannot delete %s", path);
        g_ptr_array_add(deleted, g_steal_pointer(&path));
    }
    return true;
}
