#include "source/look.h"

#include "base/io.h"
#include "base/path.h"
#include "base/strings.h"
#include "source/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A file that has lain still this long is complete, even if a writer holds it open. */
#define SAVE_IS_OVER (2 * PF_SECOND)
/* Where nothing tells us about writers, a pause this long stands for the end of a save. */
#define BLIND_PAUSE (50 * PF_MS)
/* open() makes a name before the kernel counts its writer, who may be held up in between. */
#define NEWBORN (200 * PF_MS)
/* Within one tick of a file system's clock, a second change can leave the times as they were. */
#define FINE_TICK (20 * PF_MS)
#define COARSE_TICK (2 * PF_SECOND)

static int64_t nanoseconds(struct statx_timestamp time)
{
    return CLAMP(time.tv_sec, 0, INT64_MAX / 2000000000) * 1000000000 + time.tv_nsec;
}

static int64_t age_of(struct statx_timestamp time)
{
    return g_get_real_time() - nanoseconds(time) / 1000;
}

static PfIdentity identify(int fd, struct statx *st)
{
    statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS | STATX_BTIME, st);
    return (PfIdentity){(uint64_t)st->stx_dev_major << 32 | st->stx_dev_minor, st->stx_ino,
                        st->stx_size, nanoseconds(st->stx_mtime), nanoseconds(st->stx_ctime)};
}

static bool same_identity(PfIdentity a, PfIdentity b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static bool holds_bytes(int fd, const PfText *bytes)
{
    char block[65536];
    size_t at = 0;
    for (ssize_t got; (got = pread(fd, block, sizeof block, (off_t)at)); at += (size_t)got)
        if (got < 0 || at + (size_t)got > bytes->len || memcmp(block, bytes->str + at, got) != 0)
            return false;
    return at == bytes->len;
}

/* The kernel grants a read lease only while nobody has the file open for writing. */
static PfSave ask_for_writers(int fd)
{
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease must not end the process */
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN ? PF_SAVE_BEGUN : PF_SAVE_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return PF_SAVE_DONE;
}

/* The last two marks are those of the file's name and of its contents. */
static const PfMark *from_end(const GArray *marks, guint count)
{
    return &g_array_index(marks, PfMark, marks->len - count);
}

static PfSave ask_the_events(const PfWalk *walk, int64_t *since)
{
    PfSave verdict = PF_SAVE_UNKNOWN;
    for (guint i = 1; walk->watched && i <= 2; i++) {
        int64_t when;
        PfSave save = pf_mark_save(from_end(walk->marks, i), &when);
        if (save == PF_SAVE_BEGUN) {
            *since = when;
            return save;
        }
        verdict = MAX(verdict, save);
    }
    return verdict;
}

static bool is_newborn(const struct statx *st)
{
    int64_t age = age_of(st->stx_mask & STATX_BTIME ? st->stx_btime : st->stx_ctime);
    return !st->stx_size && ABS(age) < NEWBORN;
}

static bool is_being_saved(const PfWalk *walk, int fd, int64_t *since)
{
    int64_t age = age_of(walk->st.stx_ctime);
    if (age >= SAVE_IS_OVER || age <= -SAVE_IS_OVER)
        return false;
    PfSave events = ask_the_events(walk, since);
    if (events == PF_SAVE_DONE)
        return false;
    if (events != PF_SAVE_CLOSED && is_newborn(&walk->st))
        return true;
    PfSave writers = walk->local ? ask_for_writers(fd) : PF_SAVE_UNKNOWN;
    if (writers != PF_SAVE_UNKNOWN)
        return writers == PF_SAVE_BEGUN;
    if (events != PF_SAVE_UNKNOWN)
        return events == PF_SAVE_BEGUN;
    return ABS(age) < (walk->st.stx_size ? 1 : 5) * BLIND_PAUSE;
}

/* Ask this last: a writer who has just left may have written after the read. */
static bool was_written(const PfLook *look, const PfWalk *walk, PfWatcher *watcher, int fd)
{
    struct statx after = walk->st;
    PfIdentity now = identify(fd, &after);
    pf_watcher_drain(watcher);
    return now.size != look->identity.size || now.modified != look->identity.modified ||
           (walk->watched && !pf_mark_holds(from_end(walk->marks, 1)));
}

static void read_file(PfLook *look, PfWalk *walk, PfWatcher *watcher, const PfLook *before,
                      PfText *likely)
{
    PfFile *file = look->file;
    pf_walk_watch(walk, watcher, PF_WATCH_CONTENTS, NULL);
    look->identity = identify(walk->fd, &walk->st);
    bool fine = walk->local && walk->st.stx_ctime.tv_nsec;
    look->aged = walk->st.stx_size && age_of(walk->st.stx_ctime) > (fine ? FINE_TICK : COARSE_TICK);
    if (!walk->watched && before && before->aged && before->file->bytes &&
        same_identity(look->identity, before->identity)) {
        file->bytes = pf_ref(before->file->bytes);
        return;
    }

    pf_autofd int fd = open(pf_fd_path(walk->fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        pf_error_set_errno(&file->error, "cannot be read");
        return;
    }
    /* A save that ends during the read shows in the marks, where there are any. */
    bool saving = !walk->watched && is_being_saved(walk, fd, &look->since);
    if (likely && likely->len == walk->st.stx_size && holds_bytes(fd, likely))
        file->bytes = pf_ref(likely);
    else
        file->bytes =
            pf_io_read(fd, walk->st.stx_size,
                       file->kind == PF_READ_DATA ? PF_MAX_DATA : PF_MAX_SOURCE, &file->error);

    /* A file is truncated before inotify says so. This seek waits for the inode's lock. */
    lseek(fd, 0, SEEK_DATA);
    pf_watcher_drain(watcher);
    saving = saving || is_being_saved(walk, fd, &look->since);
    look->partial = saving || was_written(look, walk, watcher, fd);
}

static void read_listing(PfFile *file, PfWalk *walk, PfWatcher *watcher)
{
    pf_walk_watch(walk, watcher, PF_WATCH_LISTING, NULL);
    g_autoptr(GDir) folder = g_dir_open(pf_fd_path(walk->fd).path, 0, NULL);
    if (!folder) {
        pf_error_set_errno(&file->error, "cannot be listed");
        return;
    }
    g_autoptr(GPtrArray) names = pf_strings_new();
    for (const char *name; (name = g_dir_read_name(folder));)
        pf_strings_add(names, "%s/", name);
    pf_strings_sort_unique(names);
    file->bytes = pf_text_from(g_strjoinv(NULL, (char **)names->pdata));
}

/* A file went no later than its folder last changed, or than we heard of it. */
static int64_t missing_since(const PfWalk *walk)
{
    int64_t since = g_get_monotonic_time() - MAX(age_of(walk->st.stx_ctime), 0);
    int64_t heard = 0;
    if (walk->watched && walk->marks->len)
        pf_mark_save(from_end(walk->marks, 1), &heard);
    return heard ? MIN(since, heard) : since;
}

/* After most edits, the way to the file's folder is as it was. */
static bool find_trail(const PfLook *before, PfTrail *trail)
{
    if (!before || !before->watched || !before->file->bytes)
        return false;
    *trail = (PfTrail){before->file->real, before->identity.inode, before->file->links,
                       (PfMark *)before->marks->data, before->marks->len - 2};
    for (guint i = 0; i < trail->steps; i++)
        if (!pf_mark_holds(&trail->marks[i]))
            return false;
    return true;
}

static void look_clear(void *data)
{
    PfLook *look = data;
    pf_unref(look->file);
    g_array_unref(look->marks);
}

PfLook *pf_look(PfWatcher *watcher, const char *path, PfReadKind kind, const PfLook *before,
                PfText *likely)
{
    bool to_file = kind == PF_READ_SOURCE || kind == PF_READ_DATA;
    g_auto(PfWalk) walk;
    PfTrail trail;
    pf_walk(&walk, watcher, path, to_file, to_file && find_trail(before, &trail) ? &trail : NULL);

    PfLook *look = pf_new(PfLook, look_clear);
    PfFile *file = look->file = pf_file_new(path, kind);
    mode_t mode = walk.st.stx_mode;
    look->since = g_get_monotonic_time();
    if (walk.error) {
        look->since = missing_since(&walk);
        file->error = g_steal_pointer(&walk.error);
    } else {
        file->mode = mode;
        file->owner = walk.st.stx_uid;
        if (to_file && S_ISREG(mode))
            read_file(look, &walk, watcher, before, likely);
        else if (to_file)
            pf_error_set(&file->error, PF_ERROR_INVALID, "is %s, not a regular file",
                         S_ISDIR(mode) ? "a folder" : "a FIFO, socket or device");
        else if (!S_ISDIR(mode))
            pf_error_set(&file->error, PF_ERROR_INVALID, "is not a folder");
        else if (kind == PF_READ_LISTING)
            read_listing(file, &walk, watcher);
    }
    file->real = g_strdup(walk.real->str);
    pf_strings_extend(file->links, walk.links);
    look->marks = g_steal_pointer(&walk.marks);
    /* An I/O error or a lack of descriptors can pass without any event. */
    look->watched = walk.watched && !(file->error && file->error->code == PF_ERROR_FAILED);
    return look;
}

bool pf_look_holds(const PfLook *look)
{
    for (guint i = 0; look->watched && i < look->marks->len; i++)
        if (!pf_mark_holds(&g_array_index(look->marks, PfMark, i)))
            return false;
    return look->watched;
}

bool pf_look_is_superseded(const PfLook *look)
{
    for (guint i = 1; look->watched && i <= MIN(look->marks->len, 2); i++) {
        const PfMark *mark = from_end(look->marks, i);
        if (!pf_mark_holds(mark) && pf_mark_save(mark, &(int64_t){0}) >= PF_SAVE_CLOSED)
            return true;
    }
    return false;
}
