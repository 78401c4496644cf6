#include "source/writers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device, inode;
} FileId;

struct PfWriters {
    int64_t began;
    GArray *files; /* of FileId */
};

static pthread_mutex_t latest_lock = PTHREAD_MUTEX_INITIALIZER; /* guards `latest` */
static PfWriters *latest;

static void add_file(PfWriters *writers, uint64_t major, uint64_t minor, uint64_t inode)
{
    g_array_append_vals(writers->files, &(FileId){major << 32 | minor, inode}, 1);
}

/* Fails only if we are short of descriptors or memory. */
static bool add_descriptors(PfWriters *writers, const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno != EMFILE && errno != ENFILE && errno != ENOMEM;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat link;
        struct statx file;
        /* A link's mode says how the file was opened. DONT_SYNC cannot hang on a dead mount. */
        if (fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            (link.st_mode & S_IWUSR) &&
            statx(dirfd(folder), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO,
                  &file) == 0 &&
            S_ISREG(file.stx_mode))
            add_file(writers, file.stx_dev_major, file.stx_dev_minor, file.stx_ino);
    }
    closedir(folder);
    return true;
}

/* A line is "addresses rw-s offset major:minor inode path". */
static void add_mappings(PfWriters *writers, const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/maps", pid);
    g_autofree char *table = NULL;
    g_file_get_contents(path, &table, NULL, NULL);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char *at = strchr(line, ' ');
        if (!at || !g_str_has_prefix(at, " rw-s "))
            continue;
        g_ascii_strtoull(at + strlen(" rw-s "), &at, 16);
        uint64_t major = g_ascii_strtoull(at, &at, 16);
        uint64_t minor = g_ascii_strtoull(at + 1, &at, 16);
        add_file(writers, major, minor, g_ascii_strtoull(at, NULL, 10));
    }
}

static void writers_clear(void *data)
{
    g_array_unref(((PfWriters *)data)->files);
}

PfWriters *pf_writers_find(bool mappings)
{
    pf_auto(PfWriters) writers = pf_new(PfWriters, writers_clear);
    *writers = (PfWriters){pf_wall_time(), g_array_new(false, false, sizeof(FileId))};
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        if (!g_ascii_isdigit(*name))
            continue;
        if (!add_descriptors(writers, name))
            return NULL;
        if (mappings)
            add_mappings(writers, name);
    }
    return proc ? g_steal_pointer(&writers) : NULL;
}

PfWriters *pf_writers_since(int64_t time)
{
    {
        PF_LOCK(&latest_lock);
        if (latest && latest->began > time && latest->began <= pf_wall_time())
            return pf_ref(latest);
    }
    PfWriters *writers = pf_writers_find(false); /* slow, so not under the lock */
    PF_LOCK(&latest_lock);
    pf_replace(&latest, writers);
    return writers;
}

bool pf_writers_hold(const PfWriters *writers, uint64_t device, uint64_t inode)
{
    for (guint i = 0; i < writers->files->len; i++) {
        const FileId *file = &g_array_index(writers->files, FileId, i);
        if (file->device == device && file->inode == inode)
            return true;
    }
    return false;
}
