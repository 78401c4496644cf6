#include "source/walk.h"

#include "base/io.h"
#include "base/path.h"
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

static int open_name(PfWalk *walk, const char *name, PfProxyReply *found)
{
    int fd;
    if (walk->local || *name == '/') {
        fd = pf_open_name(walk->fd, name, found);
    } else {
        PfProxyRequest request = {PF_PROXY_OPEN};
        g_strlcpy(request.name, name, sizeof request.name);
        fd = pf_remote_call(&walk->remote, walk->fd, &request, found);
    }
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        pf_error_set(&walk->error, PF_ERROR_NOT_FOUND, "no such file");
    else if (fd < 0)
        pf_error_set_errno(&walk->error, "cannot be reached");
    return fd;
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
        walk->remote.device = (uint64_t)st->stx_dev_major << 32 | st->stx_dev_minor;
        walk->remote.mount_id = st->stx_mnt_id;
    }
    pf_close(&walk->fd);
    walk->fd = fd;
    walk->st = *st;
    return true;
}

static bool enter_root(PfWalk *walk, PfWatcher *watcher)
{
    PfProxyReply found;
    g_string_truncate(walk->real, 0);
    return enter(walk, watcher, open_name(walk, "/", &found), &found.st);
}

static void append_name(GString *real, const char *name)
{
    const char *slash = strrchr(real->str, '/');
    if (g_str_equal(name, ".."))
        g_string_truncate(real, slash ? (size_t)(slash - real->str) : 0);
    else if (!g_str_equal(name, "."))
        g_string_append(g_string_append_c(real, '/'), name);
}

/* Puts a symlink's target in front of what is left to walk. */
static bool follow(PfWalk *walk, PfWatcher *watcher, const char *target, GString *rest)
{
    if (walk->links->len == MAX_LINKS)
        return pf_fail(&walk->error, PF_ERROR_INVALID, "is a loop of symlinks");
    g_ptr_array_add(walk->links, g_strdup(walk->real->str));
    append_name(walk->real, "..");
    g_string_prepend(rest, target);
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
    PfProxyReply found;
    /* The watch comes first: a change after it is heard, and one before it is seen. */
    if (S_ISDIR(walk->st.stx_mode))
        pf_walk_watch(walk, watcher, to_file && !rest->len ? PF_WATCH_LAST : PF_WATCH_STEP, name);
    int fd = open_name(walk, name, &found);
    if (fd < 0 || !S_ISLNK(found.st.stx_mode))
        return enter(walk, watcher, fd, &found.st);
    close(fd);
    return follow(walk, watcher, found.target, rest);
}

void pf_walk(PfWalk *walk, PfWatcher *watcher, const char *path, PfReadKind kind)
{
    *walk = (PfWalk){
        .fd = -1,
        .real = g_string_new(NULL),
        .links = pf_strings_new(),
        .marks = pf_marks_new(),
        .watched = true,
        .remote.patience = kind == PF_READ_QUICK_PLACE ? PF_REMOTE_BRIEF : PF_REMOTE_PATIENCE,
    };
    if (strlen(path) >= PATH_MAX) {
        pf_error_set(&walk->error, PF_ERROR_INVALID, "has a path of over %d bytes", PATH_MAX);
        return;
    }
    g_autoptr(GString) rest = g_string_new(path);
    bool ok = enter_root(walk, watcher);
    for (char *name; (name = take_name(rest)); g_free(name)) {
        if (ok && kind == PF_READ_LOCAL_PLACE && !walk->local) {
            pf_error_set(&walk->error, PF_ERROR_BUSY, PF_UNANSWERED);
            g_free(name);
            break;
        }
        append_name(walk->real, name);
        ok = ok && step(walk, watcher, name, rest, kind <= PF_READ_DATA);
    }
    if (!walk->real->len)
        g_string_assign(walk->real, "/");
}

void pf_walk_stat(PfWalk *walk, struct statx *st)
{
    if (walk->local) {
        statx(walk->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, st);
        return;
    }
    PfProxyReply reply;
    pf_autofd int same =
        pf_remote_call(&walk->remote, walk->fd, &(PfProxyRequest){PF_PROXY_STAT}, &reply);
    if (same >= 0)
        *st = reply.st;
}

static int fetch_copy(PfWalk *walk, PfProxyCall call, size_t limit)
{
    PfProxyReply reply;
    int fd = pf_remote_call(&walk->remote, walk->fd, &(PfProxyRequest){call, limit}, &reply);
    if (fd >= 0)
        lseek(fd, 0, SEEK_SET);
    return fd;
}

int pf_walk_open(PfWalk *walk, size_t limit)
{
    if (!walk->local)
        return fetch_copy(walk, PF_PROXY_READ, walk->st.stx_size > limit ? 0 : limit);
    return open(pf_fd_path(walk->fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

PfText *pf_walk_list(PfWalk *walk)
{
    if (walk->local)
        return pf_list_folder(walk->fd);
    pf_autofd int fd = fetch_copy(walk, PF_PROXY_LIST, 0);
    return fd < 0 ? NULL : pf_io_read(fd, 0, PF_MAX_DATA, NULL);
}

void pf_walk_clear(PfWalk *walk)
{
    pf_close(&walk->fd);
    g_string_free(walk->real, true);
    g_clear_pointer(&walk->links, g_ptr_array_unref);
    g_clear_pointer(&walk->marks, g_array_unref);
    g_clear_error(&walk->error);
}
