#include "source/observation.h"

#include "base/io.h"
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
#define JUST_CREATED (200 * PF_MS)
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

static PfIdentity identify(PfWalk *walk, struct statx *st)
{
    pf_walk_stat(walk, st);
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

static bool is_just_created(const struct statx *st)
{
    int64_t age = age_of(st->stx_mask & STATX_BTIME ? st->stx_btime : st->stx_ctime);
    return !st->stx_size && ABS(age) < JUST_CREATED;
}

/* Unknown on a network, and for another user's file, whose writers we may not inspect. */
static PfSave ask_for_writers(const PfObservation *seen, const PfWalk *walk)
{
    if (!walk->local)
        return PF_SAVE_UNKNOWN;
    /* A search that began after the last change serves, so many new files share one. */
    int64_t changed =
        seen->identity.changed / 1000 + (walk->st.stx_ctime.tv_nsec ? FINE_TICK : COARSE_TICK);
    pf_auto(PfWriters) writers = pf_writers_since(changed);
    if (writers && pf_writers_hold(writers, seen->identity.device, seen->identity.inode)) {
        pf_set(&writers, pf_writers_since(INT64_MAX), pf_unref); /* it may have left since */
        if (writers && pf_writers_hold(writers, seen->identity.device, seen->identity.inode))
            return PF_SAVE_BEGUN;
    }
    return writers && (geteuid() == 0 || geteuid() == walk->st.stx_uid) ? PF_SAVE_DONE
                                                                        : PF_SAVE_UNKNOWN;
}

/* A new file whose last change was not a write has been renamed into place. */
static bool was_renamed(const PfObservation *seen, const PfObservation *before)
{
    return seen->identity.size && seen->identity.changed > seen->identity.modified &&
           (!before || before->identity.inode != seen->identity.inode);
}

/* Whether a save is under way. The caller must not have the file open, or it counts as a writer. */
static PfSave judge_save(PfObservation *seen, const PfWalk *walk)
{
    if (ABS(age_of(walk->st.stx_ctime)) >= SAVE_IS_OVER)
        return PF_SAVE_DONE;
    PfActivity heard = walk->watched ? activity_of(walk->marks) : (PfActivity){0};
    if (heard.save == PF_SAVE_BEGUN)
        seen->since = heard.since;
    if (heard.save == PF_SAVE_DONE ||
        (heard.save == PF_SAVE_CLOSED && !heard.opens && !heard.stray))
        return PF_SAVE_DONE;
    if ((heard.save == PF_SAVE_BEGUN && heard.opens) ||
        (heard.save != PF_SAVE_CLOSED && is_just_created(&walk->st)))
        return PF_SAVE_BEGUN;

    PfSave found = ask_for_writers(seen, walk);
    if (found == PF_SAVE_BEGUN && walk->watched)
        pf_mark_count_writer(from_end(walk->marks, 1), true);
    return found == PF_SAVE_UNKNOWN ? heard.save : found;
}

static bool has_changed(const PfObservation *seen, PfWalk *walk)
{
    struct statx after = walk->st;
    PfIdentity now = identify(walk, &after);
    return now.size != seen->identity.size || now.modified != seen->identity.modified;
}

static bool read_bytes(PfFile *file, PfWalk *walk, PfText *likely)
{
    size_t limit = file->kind == PF_READ_DATA ? PF_MAX_DATA : PF_MAX_SOURCE;
    pf_autofd int fd = pf_walk_open(walk, limit);
    if (fd < 0)
        return pf_fail_errno(&file->error, "cannot be read");
    if (likely && likely->len == walk->st.stx_size && holds_bytes(fd, likely))
        file->bytes = pf_ref(likely);
    else
        file->bytes = pf_io_read(fd, walk->st.stx_size, limit, &file->error);
    /* A file is truncated before inotify says so. This seek waits for the inode's lock. */
    lseek(fd, 0, SEEK_DATA);
    return true;
}

/* Checks the marks last, since a writer may have written more and left after we read the file. */
static PfSave judge_watched(PfObservation *seen, PfWalk *walk, PfWatcher *watcher)
{
    bool changed = has_changed(seen, walk);
    pf_watcher_drain(watcher);
    /* Older kernels count even our O_PATH as an open. Otherwise it stays, to keep the inode. */
    if (activity_of(walk->marks).opens) {
        pf_close(&walk->fd);
        pf_watcher_drain(watcher);
    }
    PfSave save = changed ? PF_SAVE_BEGUN : judge_save(seen, walk);
    pf_watcher_drain(watcher);
    return pf_mark_holds(from_end(walk->marks, 1)) ? save : PF_SAVE_BEGUN;
}

/* Within one tick a write can leave no trace in the times, so a young file is read once more. */
static PfSave judge_unwatched(PfObservation *seen, PfWalk *walk)
{
    PfSave save = judge_save(seen, walk);
    if (save == PF_SAVE_DONE && !seen->settled && seen->file->bytes) {
        pf_autofd int fd = pf_walk_open(walk, PF_MAX_DATA);
        if (fd >= 0 && !holds_bytes(fd, seen->file->bytes))
            return PF_SAVE_BEGUN;
    }
    return has_changed(seen, walk) ? PF_SAVE_BEGUN : save;
}

static void read_file(PfObservation *seen, PfWalk *walk, PfWatcher *watcher,
                      const PfObservation *before, PfText *likely)
{
    PfFile *file = seen->file;
    pf_walk_watch(walk, watcher, PF_WATCH_CONTENTS, NULL);
    seen->identity = identify(walk, &walk->st);
    int64_t age = age_of(walk->st.stx_ctime);
    bool fine = walk->local && walk->st.stx_ctime.tv_nsec;
    seen->settled = walk->st.stx_size && age > (fine ? FINE_TICK : COARSE_TICK);
    seen->read_at = pf_now();
    if (!walk->watched && before && before->settled && before->file->bytes &&
        same_identity(seen->identity, before->identity) &&
        seen->read_at - before->read_at < TRUST_IN_TIMES) {
        file->bytes = pf_ref(before->file->bytes);
        seen->read_at = before->read_at;
        return;
    }
    if (!read_bytes(file, walk, likely))
        return;

    PfSave save = walk->watched ? judge_watched(seen, walk, watcher) : judge_unwatched(seen, walk);
    bool known_whole = likely && file->bytes == likely;
    seen->guessed = save == PF_SAVE_UNKNOWN && ABS(age) < PF_STILL_TIME && !known_whole &&
                    !was_renamed(seen, before);
    seen->partial = save == PF_SAVE_BEGUN || seen->guessed;
}

static void read_listing(PfFile *file, PfWalk *walk, PfWatcher *watcher)
{
    pf_walk_watch(walk, watcher, PF_WATCH_LISTING, NULL);
    file->bytes = pf_walk_list(walk);
    if (!file->bytes)
        pf_error_set_errno(&file->error, "cannot be listed");
}

/* When a missing file was removed, at the latest: its folder's last change, or the event's time. */
static int64_t missing_since(const PfWalk *walk)
{
    int64_t since = pf_now() - MAX(age_of(walk->st.stx_ctime), 0);
    int64_t heard = 0;
    if (walk->watched && walk->marks->len)
        heard = pf_mark_activity(from_end(walk->marks, 1)).since;
    return heard ? MIN(since, heard) : since;
}

static void observation_clear(void *data)
{
    PfObservation *seen = data;
    pf_unref(seen->file);
    g_array_unref(seen->marks);
}

PfObservation *pf_observe(PfWatcher *watcher, const char *path, PfReadKind kind,
                          const PfObservation *before, PfText *likely)
{
    bool to_file = kind == PF_READ_SOURCE || kind == PF_READ_DATA;
    g_auto(PfWalk) walk;
    pf_walk(&walk, watcher, path, kind);

    PfObservation *seen = pf_new(PfObservation, observation_clear);
    PfFile *file = seen->file = pf_file_new(path, kind);
    mode_t mode = walk.st.stx_mode;
    seen->since = pf_now();
    if (walk.error) {
        seen->since = missing_since(&walk);
        file->error = g_steal_pointer(&walk.error);
    } else {
        file->mode = mode;
        file->owner = walk.st.stx_uid;
        if (to_file && S_ISREG(mode))
            read_file(seen, &walk, watcher, before, likely);
        else if (to_file)
            pf_error_set(&file->error, PF_ERROR_INVALID, "is %s, not a regular file",
                         S_ISDIR(mode) ? "a folder" : "a FIFO, socket or device");
        else if (!S_ISDIR(mode))
            pf_error_set(&file->error, PF_ERROR_INVALID, "is not a folder");
        else if (kind == PF_READ_LISTING)
            read_listing(file, &walk, watcher);
    }
    seen->unanswered = walk.remote.unanswered;
    if (seen->unanswered) {
        pf_replace(&file->bytes, NULL);
        g_clear_error(&file->error);
        pf_error_set(&file->error, PF_ERROR_BUSY, PF_UNANSWERED);
    }
    seen->local = walk.local;
    file->real = g_strdup(walk.real->str);
    pf_strings_extend(file->links, walk.links);
    seen->marks = g_steal_pointer(&walk.marks);
    /* An I/O error or a lack of descriptors can pass without any event. */
    seen->watched = walk.watched && !(file->error && file->error->code == PF_ERROR_FAILED);
    return seen;
}

PfObservation *pf_observe_missing(const PfObservation *folder, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    if (!*name || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return NULL;
    g_autofree char *real = g_build_filename(folder->file->real, name, NULL);
    struct statx st;
    if (!pf_file_is_missing(folder->file) &&
        (folder->file->error || !folder->local ||
         statx(AT_FDCWD, real, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, 0,
               &st) == 0 ||
         errno != ENOENT))
        return NULL;

    PfObservation *seen = pf_new(PfObservation, observation_clear);
    seen->marks = pf_marks_new();
    seen->file = pf_file_new(path, PF_READ_SOURCE);
    seen->file->real = g_steal_pointer(&real);
    pf_strings_extend(seen->file->links, folder->file->links);
    pf_error_set(&seen->file->error, PF_ERROR_NOT_FOUND, "no such file");
    return seen;
}

bool pf_observation_holds(const PfObservation *seen)
{
    for (guint i = 0; seen->watched && i < seen->marks->len; i++)
        if (!pf_mark_holds(&g_array_index(seen->marks, PfMark, i)))
            return false;
    return seen->watched;
}

bool pf_observation_is_superseded(const PfObservation *seen)
{
    for (guint i = 1; seen->watched && i <= MIN(seen->marks->len, 2); i++) {
        const PfMark *mark = from_end(seen->marks, i);
        if (!pf_mark_holds(mark) && pf_mark_activity(mark).save >= PF_SAVE_CLOSED)
            return true;
    }
    return false;
}

bool pf_observation_needs_count(const PfObservation *seen)
{
    return !activity_of(seen->marks).counted;
}

void pf_observation_count_writers(const PfObservation *seen, const PfWriters *writers)
{
    pf_mark_count_writer(from_end(seen->marks, 1),
                         pf_writers_hold(writers, seen->identity.device, seen->identity.inode));
}

bool pf_observation_is_open(const PfObservation *seen)
{
    return activity_of(seen->marks).opens;
}

void pf_observation_break(const PfObservation *seen)
{
    pf_mark_break(from_end(seen->marks, 1));
}
