#include "source/walk.h"

#include "base/strings.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAX_LINKS 40

void pf_walk_watch(PfWalk *walk, PfWatcher *watcher, PfWatchKind kind, const char *name)
{
    if (!walk->local || !pf_watcher_mark(watcher, walk->fd, kind, name, walk->marks))
        walk->watched = false;
}

/* Asks nothing of the file system, which may be our own. */
static bool examine(int fd, struct statx *st)
{
    return fd >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                            STATX_BASIC_STATS | STATX_MNT_ID, st) == 0;
}

static int open_name(int folder, const char *name, struct statx *st, GError **error)
{
    int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (examine(fd, st))
        return fd;
    if (errno == ENOENT || errno == ENOTDIR)
        pf_error_set(error, PF_ERROR_NOT_FOUND, "no such file");
    else
        pf_error_set_errno(error, "cannot be reached");
    pf_close(&fd);
    return -1;
}

/* Moves onto `fd`, which it takes. */
static bool enter(PfWalk *walk, PfWatcher *watcher, int fd, const struct statx *st)
{
    if (fd < 0)
        return false;
    if (walk->fd < 0 || st->stx_mnt_id != walk->st.stx_mnt_id) {
        if (walk->fd >= 0)
            pf_watcher_drain(watcher); /* the mount may be newer than our copy of the table */
        PfMountKind kind = pf_watcher_mount_kind(watcher, st->stx_mnt_id);
        if (kind.ours) {
            close(fd);
            return pf_fail(&walk->error, PF_ERROR_INVALID, "leads into a PrismFacet mount");
        }
        walk->local = kind.local;
    }
    pf_close(&walk->fd);
    walk->fd = fd;
    walk->st = *st;
    return true;
}

static bool enter_root(PfWalk *walk, PfWatcher *watcher)
{
    struct statx st = {0};
    g_string_truncate(walk->real, 0);
    return enter(walk, watcher, open_name(AT_FDCWD, "/", &st, &walk->error), &st);
}

static void append_name(GString *real, const char *name)
{
    const char *slash = strrchr(real->str, '/');
    if (g_str_equal(name, ".."))
        g_string_truncate(real, slash ? (size_t)(slash - real->str) : 0);
    else if (!g_str_equal(name, "."))
        g_string_append(g_string_append_c(real, '/'), name);
}

/* Puts the target of the symlink `fd` in front of what is left to walk. */
static bool follow(PfWalk *walk, PfWatcher *watcher, int fd, GString *rest)
{
    char target[PATH_MAX];
    ssize_t len = readlinkat(fd, "", target, sizeof target);
    if (len < 0)
        return pf_fail_errno(&walk->error, "cannot be reached");
    if (walk->links->len == MAX_LINKS)
        return pf_fail(&walk->error, PF_ERROR_INVALID, "is a loop of symlinks");
    g_ptr_array_add(walk->links, g_strdup(walk->real->str));
    append_name(walk->real, "..");
    g_string_prepend_len(rest, target, len);
    return target[0] != '/' || enter_root(walk, watcher);
}

static char *take_name(GString *rest)
{
    size_t start = strspn(rest->str, "/");
    size_t len = strcspn(rest->str + start, "/");
    char *name = len ? g_strndup(rest->str + start, len) : NULL;
    g_string_erase(rest, 0, (gssize)(start + len));
    return name;
}

static bool step(PfWalk *walk, PfWatcher *watcher, const char *name, GString *rest, bool to_file)
{
    struct statx st = {0};
    /* The watch comes first: a change after it is heard, and one before it is seen. */
    if (S_ISDIR(walk->st.stx_mode))
        pf_walk_watch(walk, watcher, to_file && !rest->len ? PF_WATCH_LAST : PF_WATCH_STEP, name);
    int fd = open_name(walk->fd, name, &st, &walk->error);
    if (fd < 0 || !S_ISLNK(st.stx_mode))
        return enter(walk, watcher, fd, &st);
    pf_autofd int link = fd;
    return follow(walk, watcher, link, rest);
}

void pf_walk(PfWalk *walk, PfWatcher *watcher, const char *path, bool to_file)
{
    *walk = (PfWalk){
        .fd = -1,
        .real = g_string_new(NULL),
        .links = pf_strings_new(),
        .marks = pf_marks_new(),
        .watched = true,
    };
    if (strlen(path) >= PATH_MAX) {
        pf_error_set(&walk->error, PF_ERROR_INVALID, "has a path of over %d bytes", PATH_MAX);
        return;
    }
    g_autoptr(GString) rest = g_string_new(path);
    bool ok = enter_root(walk, watcher);
    for (char *name; (name = take_name(rest)); g_free(name)) {
        append_name(walk->real, name);
        ok = ok && step(walk, watcher, name, rest, to_file);
    }
    if (!walk->real->len)
        g_string_assign(walk->real, "/");
}

void pf_walk_clear(PfWalk *walk)
{
    pf_close(&walk->fd);
    g_string_free(walk->real, true);
    g_clear_pointer(&walk->links, g_ptr_array_unref);
    g_clear_pointer(&walk->marks, g_array_unref);
    g_clear_error(&walk->error);
}
