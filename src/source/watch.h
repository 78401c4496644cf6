/* Hears of changes from inotify and from the mount table. Private to source/. */
#pragma once

#include "base/base.h"

typedef struct PfWatcher PfWatcher; /* a shared value, safe across threads */
typedef struct PfSubject PfSubject;

/* What to listen to. */
typedef enum {
    PF_WATCH_STEP,     /* a name in a folder on the way to a file */
    PF_WATCH_LAST,     /* the file's own name, and writes through it */
    PF_WATCH_CONTENTS, /* writes to a file, through any of its names */
    PF_WATCH_LISTING,  /* every name in a folder */
} PfWatchKind;

/* What the events so far say about a save. */
typedef enum {
    PF_SAVE_UNKNOWN,
    PF_SAVE_BEGUN,
    PF_SAVE_CLOSED, /* by one writer, of whom there may be more */
    PF_SAVE_DONE,
} PfSave;

typedef struct {
    PfSave save;
    int64_t since;  /* when it came to that, on the monotonic clock; 0 when no event was seen */
    unsigned opens; /* by readers and writers alike, since inotify does not say which */
    bool counted;   /* no writer from before the watch is missing from `opens` */
    bool stray;     /* the last write came while `opens` was 0, so it may be too low */
} PfActivity;

/* How many changes a watched name or file had had at one moment. It holds until the next. */
typedef struct {
    PfSubject *subject;
    uint64_t changes;
} PfMark;

/* Without `listen`, or if the kernel has no watches left, every pf_watcher_mark() fails. */
PfWatcher *pf_watcher_new(bool listen);

/* Takes in the pending events. When there are none, this is one system call. */
void pf_watcher_drain(PfWatcher *watcher);
/* Sleeps until a mark stops holding, or for `duration`. */
void pf_watcher_wait(PfWatcher *watcher, int64_t duration);
/* A number that moves whenever any mark stops holding. */
uint64_t pf_watcher_epoch(PfWatcher *watcher);

/* Starts listening at `fd`, and appends a PfMark to `marks`. `name` is for STEP and LAST. */
bool pf_watcher_mark(PfWatcher *watcher, int fd, PfWatchKind kind, const char *name, GArray *marks);
GArray *pf_marks_new(void);
bool pf_mark_holds(const PfMark *mark);
PfActivity pf_mark_activity(const PfMark *mark);
/* Tells whether /proc showed a writer, who may have opened the file before it was watched. */
void pf_mark_count_writer(const PfMark *mark, bool found);
/* Stands in for the event that a write through a mapping does not send. */
void pf_mark_break(const PfMark *mark);

/* What kind of file system has this mount id. An unknown one is neither. */
typedef struct {
    bool local;
    bool ours;
} PfMountKind;
PfMountKind pf_watcher_mount_kind(PfWatcher *watcher, uint64_t id);
