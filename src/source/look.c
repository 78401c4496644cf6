#include "source/look.h"

#include "base/io.h"
#include "base/path.h"
#include "base/strings.h"
#include "source/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A file that has lain still this long is complete, even if a writer holds it open. */
#define SAVE_IS_OVER (2 * PF_SECOND)
/* A mapping can change a file and leave its times alone, so they are trusted only this long. */
#define TRUST_IN_TIMES PF_SECOND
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
    return pf_wall_time() - nanoseconds(time) / 1000;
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

/* The last two marks are those of the file's name and of its contents. */
static const PfMark *from_end(const GArray *marks, guint count)
{
    return &g_array_index(marks, PfMark, marks->len - count);
}

/* What the events at the file's name and at its contents come to together. */
static PfActivity activity_of(const GArray *marks)
{
    PfActivity name = pf_mark_activity(from_end(marks, 2));
    PfActivity contents = pf_mark_activity(from_end(marks, 1));
    if (!pf_mark_holds(from_end(marks, 2)))
        return contents; /* the name may be another file's by now */
    bool by_name = name.save == PF_SAVE_BEGUN || contents.save == PF_SAVE_UNKNOWN;
    PfActivity both = by_name ? name : contents;
    both.opens = MAX(name.opens, contents.opens);
    both.counted = name.counted || contents.counted;
    return both;
}

static bool is_newborn(const struct statx *st)
{
    int64_t age = age_of(st->stx_mask & STATX_BTIME ? st->stx_btime : st->stx_ctime);
    return !st->stx_size && ABS(age) < NEWBORN;
}

/* Unknown on a network, and for another user's file, whose writers we may not inspect. */
static PfSave ask_for_writers(const PfLook *look, const PfWalk *walk)
{
    if (!walk->local)
        return PF_SAVE_UNKNOWN;
    /* A search that began after the last change serves, so many new files share one. */
    int64_t changed =
        look->identity.changed / 1000 + (walk->st.stx_ctime.tv_nsec ? FINE_TICK : COARSE_TICK);
    pf_auto(PfWriters) writers = pf_writers_since(changed);
    if (writers && pf_writers_hold(writers, look->identity.device, look->identity.inode)) {
        pf_set(&writers, pf_writers_since(INT64_MAX), pf_unref); /* it may have left since */
        if (writers && pf_writers_hold(writers, look->identity.device, look->identity.inode))
            return PF_SAVE_BEGUN;
    }
    return writers && (geteuid() == 0 || geteuid() == walk->st.stx_uid) ? PF_SAVE_DONE
                                                                        : PF_SAVE_UNKNOWN;
}

/* A new file whose last change was not a write has been renamed into place. */
static bool was_renamed(const PfLook *look, const PfLook *before)
{
    return look->identity.size && look->identity.changed > look->identity.modified &&
           (!before || before->identity.inode != look->identity.inode);
}

/* Unknown if only time can tell. A descriptor of our own would count as an open. */
static PfSave judge_save(PfLook *look, const PfWalk *walk)
{
    if (ABS(age_of(walk->st.stx_ctime)) >= SAVE_IS_OVER)
        return PF_SAVE_DONE;
    PfActivity heard = walk->watched ? activity_of(walk->marks) : (PfActivity){0};
    if (heard.save == PF_SAVE_BEGUN)
        look->since = heard.since;
    if (heard.save == PF_SAVE_DONE ||
        (heard.save == PF_SAVE_CLOSED && !heard.opens && !heard.stray))
        return PF_SAVE_DONE;
    if ((heard.save == PF_SAVE_BEGUN && heard.opens) ||
        (heard.save != PF_SAVE_CLOSED && is_newborn(&walk->st)))
        return PF_SAVE_BEGUN;

    PfSave found = ask_for_writers(look, walk);
    if (found == PF_SAVE_BEGUN && walk->watched)
        pf_mark_count_writer(from_end(walk->marks, 1), true);
    return found == PF_SAVE_UNKNOWN ? heard.save : found;
}

static bool has_changed(const PfLook *look, const PfWalk *walk)
{
    struct statx after = walk->st;
    PfIdentity now = identify(walk->fd, &after);
    return now.size != look->identity.size || now.modified != look->identity.modified;
}

static bool read_bytes(PfFile *file, const PfWalk *walk, PfText *likely)
{
    pf_autofd int fd = open(pf_fd_path(walk->fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return pf_fail_errno(&file->error, "cannot be read");
    if (likely && likely->len == walk->st.stx_size && holds_bytes(fd, likely))
        file->bytes = pf_ref(likely);
    else
        file->bytes =
            pf_io_read(fd, walk->st.stx_size,
                       file->kind == PF_READ_DATA ? PF_MAX_DATA : PF_MAX_SOURCE, &file->error);
    /* A file is truncated before inotify says so. This seek waits for the inode's lock. */
    lseek(fd, 0, SEEK_DATA);
    return true;
}

/* The marks come last: a writer who has just left may have written after the read. */
static PfSave judge_watched(PfLook *look, PfWalk *walk, PfWatcher *watcher)
{
    bool changed = has_changed(look, walk);
    pf_watcher_drain(watcher);
    /* Older kernels count even our O_PATH as an open. Otherwise it stays, to keep the inode. */
    if (activity_of(walk->marks).opens) {
        pf_close(&walk->fd);
        pf_watcher_drain(watcher);
    }
    PfSave save = changed ? PF_SAVE_BEGUN : judge_save(look, walk);
    pf_watcher_drain(watcher);
    return pf_mark_holds(from_end(walk->marks, 1)) ? save : PF_SAVE_BEGUN;
}

/* Within one tick a write can leave no trace in the times, so a young file is read once more. */
static PfSave judge_unwatched(PfLook *look, const PfWalk *walk)
{
    PfSave save = judge_save(look, walk);
    if (save == PF_SAVE_DONE && !look->aged && look->file->bytes) {
        pf_autofd int fd = open(pf_fd_path(walk->fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0 && !holds_bytes(fd, look->file->bytes))
            return PF_SAVE_BEGUN;
    }
    return has_changed(look, walk) ? PF_SAVE_BEGUN : save;
}

static void read_file(PfLook *look, PfWalk *walk, PfWatcher *watcher, const PfLook *before,
                      PfText *likely)
{
    PfFile *file = look->file;
    pf_walk_watch(walk, watcher, PF_WATCH_CONTENTS, NULL);
    look->identity = identify(walk->fd, &walk->st);
    int64_t age = age_of(walk->st.stx_ctime);
    bool fine = walk->local && walk->st.stx_ctime.tv_nsec;
    look->aged = walk->st.stx_size && age > (fine ? FINE_TICK : COARSE_TICK);
    look->read_at = pf_now();
    if (!walk->watched && before && before->aged && before->file->bytes &&
        same_identity(look->identity, before->identity) &&
        look->read_at - before->read_at < TRUST_IN_TIMES) {
        file->bytes = pf_ref(before->file->bytes);
        look->read_at = before->read_at;
        return;
    }
    if (!read_bytes(file, walk, likely))
        return;

    PfSave save = walk->watched ? judge_watched(look, walk, watcher) : judge_unwatched(look, walk);
    bool known_whole = likely && file->bytes == likely;
    look->blind = save == PF_SAVE_UNKNOWN && ABS(age) < PF_BLIND_PAUSE && !known_whole &&
                  !was_renamed(look, before);
    look->partial = save == PF_SAVE_BEGUN || look->blind;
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
    int64_t since = pf_now() - MAX(age_of(walk->st.stx_ctime), 0);
    int64_t heard = 0;
    if (walk->watched && walk->marks->len)
        heard = pf_mark_activity(from_end(walk->marks, 1)).since;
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
    look->since = pf_now();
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
        if (!pf_mark_holds(mark) && pf_mark_activity(mark).save >= PF_SAVE_CLOSED)
            return true;
    }
    return false;
}

bool pf_look_needs_count(const PfLook *look)
{
    return !activity_of(look->marks).counted;
}

void pf_look_count_writers(const PfLook *look, const PfWriters *writers)
{
    pf_mark_count_writer(from_end(look->marks, 1),
                         pf_writers_hold(writers, look->identity.device, look->identity.inode));
}

bool pf_look_is_open(const PfLook *look)
{
    return activity_of(look->marks).opens;
}

void pf_look_break(const PfLook *look)
{
    pf_mark_break(from_end(look->marks, 1));
}
