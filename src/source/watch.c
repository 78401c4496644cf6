#include "source/watch.h"

#include "base/mounts.h"
#include "base/path.h"

#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_EXCL_UNLINK)
#define FILE_EVENTS (IN_MODIFY | IN_OPEN | IN_CLOSE)

/* Two subjects that no file is named like: the watched file itself, and every name in a folder. */
#define ITSELF ""
#define ANY_NAME "/"

static const struct {
    uint32_t mask;
    const char *name;
} kinds[] = {
    [PF_WATCH_STEP] = {NAME_EVENTS, NULL},
    [PF_WATCH_LAST] = {NAME_EVENTS | FILE_EVENTS, NULL},
    [PF_WATCH_CONTENTS] = {FILE_EVENTS, ITSELF},
    [PF_WATCH_LISTING] = {NAME_EVENTS, ANY_NAME},
};

struct PfWatcher {
    int events; /* inotify, or -1 */
    int table;  /* the mount table, which polls as urgent once after each change */
    _Atomic uint64_t epoch;
    pthread_mutex_t lock; /* guards all below and each Watch and PfSubject */
    GHashTable *watches;  /* by descriptor */
    GPtrArray *mounts;    /* NULL when out of date */
};

typedef struct {
    PfWatcher *watcher;
    int descriptor;
    GHashTable *subjects; /* by name; an event for any other name is ignored */
} Watch;

/* One name in a watched folder, or a watched file. It lives as long as a mark refers to it. */
struct PfSubject {
    Watch *watch;
    char *name;
    unsigned marks;
    _Atomic uint64_t changes;
    PfActivity activity;
};

static void watcher_clear(void *data)
{
    PfWatcher *watcher = data;
    pf_close(&watcher->events);
    pf_close(&watcher->table);
    g_hash_table_unref(watcher->watches);
    g_clear_pointer(&watcher->mounts, g_ptr_array_unref);
}

PfWatcher *pf_watcher_new(bool listen)
{
    PfWatcher *watcher = pf_new(PfWatcher, watcher_clear);
    watcher->table = open(PF_MOUNT_TABLE, O_RDONLY | O_CLOEXEC);
    watcher->events = listen ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    watcher->watches = g_hash_table_new(NULL, NULL);
    watcher->epoch = 1;
    return watcher;
}

static void touch(PfSubject *subject, uint32_t mask)
{
    if (!subject)
        return;
    PfSave save = PF_SAVE_UNKNOWN;
    if (mask & (IN_CREATE | IN_MODIFY))
        save = PF_SAVE_BEGUN;
    else if (mask & IN_CLOSE_WRITE)
        save = PF_SAVE_CLOSED;
    else if (mask & IN_MOVED_TO)
        save = PF_SAVE_DONE;
    else if (mask & IN_ATTRIB)
        save = subject->activity.save;
    if (save != PF_SAVE_BEGUN || subject->activity.save != PF_SAVE_BEGUN)
        subject->activity.since = pf_now();
    subject->activity.save = save;
    subject->changes++;
    subject->watch->watcher->epoch++;
}

static void count_opens(PfActivity *activity, uint32_t mask)
{
    if (mask & (IN_CREATE | IN_DELETE | IN_MOVE)) {
        activity->opens = 0;
        activity->counted = true;
        activity->stray = false;
    } else if (mask & IN_OPEN) {
        activity->opens++;
    } else if ((mask & IN_CLOSE) && activity->opens) {
        activity->opens--;
    } else if (mask & IN_MODIFY) {
        activity->stray = !activity->opens;
    }
}

static void invalidate_subject(void *name, void *subject, void *events_lost)
{
    if (events_lost)
        ((PfSubject *)subject)->activity = (PfActivity){0};
    touch(subject, 0);
}

static void invalidate_watch(void *descriptor, void *watch, void *events_lost)
{
    g_hash_table_foreach(((Watch *)watch)->subjects, invalidate_subject, events_lost);
}

static void apply(PfWatcher *watcher, const struct inotify_event *event)
{
    Watch *watch = g_hash_table_lookup(watcher->watches, GINT_TO_POINTER(event->wd));
    if (event->mask & IN_Q_OVERFLOW) {
        g_hash_table_foreach(watcher->watches, invalidate_watch, GINT_TO_POINTER(true));
    } else if (watch && (event->mask & (IN_IGNORED | IN_UNMOUNT))) {
        invalidate_watch(NULL, watch, NULL);
    } else if (watch) {
        PfSubject *subject =
            g_hash_table_lookup(watch->subjects, event->len ? event->name : ITSELF);
        if (subject)
            count_opens(&subject->activity, event->mask);
        if (event->mask & (IN_OPEN | IN_CLOSE_NOWRITE))
            return;
        touch(subject, event->mask);
        touch(g_hash_table_lookup(watch->subjects, ANY_NAME), 0);
    }
}

static void read_events(PfWatcher *watcher)
{
    alignas(struct inotify_event) char buffer[16384];
    ssize_t size;
    do {
        size = read(watcher->events, buffer, sizeof buffer);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (void *)(buffer + at);
            apply(watcher, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
        /* A read that left room for one more event emptied the queue. */
    } while (size > (ssize_t)(sizeof buffer - sizeof(struct inotify_event) - NAME_MAX - 1));
}

void pf_watcher_drain(PfWatcher *watcher)
{
    struct pollfd fds[] = {{watcher->events, POLLIN, 0}, {watcher->table, POLLPRI, 0}};
    PF_LOCK(&watcher->lock);
    poll(fds, G_N_ELEMENTS(fds), 0);
    if (fds[1].revents) {
        g_clear_pointer(&watcher->mounts, g_ptr_array_unref);
        g_hash_table_foreach(watcher->watches, invalidate_watch, NULL);
    }
    if (fds[0].revents)
        read_events(watcher);
}

void pf_watcher_wait(PfWatcher *watcher, int64_t duration)
{
    uint64_t epoch = watcher->epoch;
    int64_t deadline = pf_now() + duration;
    for (int64_t left = duration; left > 0 && watcher->epoch == epoch; left = deadline - pf_now()) {
        if (poll(&(struct pollfd){watcher->events, POLLIN, 0}, 1, (int)(left / PF_MS)) <= 0)
            return;
        pf_watcher_drain(watcher);
    }
}

uint64_t pf_watcher_epoch(PfWatcher *watcher)
{
    return watcher->epoch;
}

static Watch *watch_for(PfWatcher *watcher, int descriptor)
{
    Watch *watch = g_hash_table_lookup(watcher->watches, GINT_TO_POINTER(descriptor));
    if (!watch) {
        watch = g_new(Watch, 1);
        *watch = (Watch){watcher, descriptor, g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(watcher->watches, GINT_TO_POINTER(descriptor), watch);
    }
    return watch;
}

bool pf_watcher_mark(PfWatcher *watcher, int fd, PfWatchKind kind, const char *name, GArray *marks)
{
    if (watcher->events < 0)
        return false;
    PF_LOCK(&watcher->lock);
    int descriptor =
        inotify_add_watch(watcher->events, pf_fd_path(fd).path, kinds[kind].mask | IN_MASK_ADD);
    if (descriptor < 0)
        return false;

    Watch *watch = watch_for(watcher, descriptor);
    name = kinds[kind].name ? kinds[kind].name : name;
    PfSubject *subject = g_hash_table_lookup(watch->subjects, name);
    if (!subject) {
        subject = g_new0(PfSubject, 1);
        subject->watch = watch;
        subject->name = g_strdup(name);
        g_hash_table_insert(watch->subjects, subject->name, subject);
    }
    subject->marks++;
    g_array_append_vals(marks, &(PfMark){subject, subject->changes}, 1);
    return true;
}

static void mark_clear(void *data)
{
    PfSubject *subject = ((PfMark *)data)->subject;
    Watch *watch = subject->watch;
    PF_LOCK(&watch->watcher->lock);
    if (--subject->marks)
        return;
    g_hash_table_remove(watch->subjects, subject->name);
    g_free(subject->name);
    g_free(subject);
    if (g_hash_table_size(watch->subjects))
        return;
    inotify_rm_watch(watch->watcher->events, watch->descriptor);
    g_hash_table_remove(watch->watcher->watches, GINT_TO_POINTER(watch->descriptor));
    g_hash_table_unref(watch->subjects);
    g_free(watch);
}

GArray *pf_marks_new(void)
{
    GArray *marks = g_array_new(false, false, sizeof(PfMark));
    g_array_set_clear_func(marks, mark_clear);
    return marks;
}

bool pf_mark_holds(const PfMark *mark)
{
    return mark->subject->changes == mark->changes;
}

PfActivity pf_mark_activity(const PfMark *mark)
{
    PF_LOCK(&mark->subject->watch->watcher->lock);
    return mark->subject->activity;
}

void pf_mark_count_writer(const PfMark *mark, bool found)
{
    PF_LOCK(&mark->subject->watch->watcher->lock);
    /* If the mark no longer holds, the writer may have left since. */
    if (!pf_mark_holds(mark))
        return;
    mark->subject->activity.counted = true;
    mark->subject->activity.opens = MAX(mark->subject->activity.opens, found);
}

void pf_mark_break(const PfMark *mark)
{
    PF_LOCK(&mark->subject->watch->watcher->lock);
    touch(mark->subject, 0);
}

PfMountKind pf_watcher_mount_kind(PfWatcher *watcher, uint64_t id)
{
    PF_LOCK(&watcher->lock);
    /* An empty table could not be read, perhaps for lack of descriptors. */
    if (watcher->mounts && !watcher->mounts->len)
        g_clear_pointer(&watcher->mounts, g_ptr_array_unref);
    if (!watcher->mounts)
        watcher->mounts = pf_mounts_read();
    PF_EACH (PfMount, mount, watcher->mounts)
        if (mount->id == id)
            return (PfMountKind){mount->local, mount->ours};
    return (PfMountKind){0};
}
