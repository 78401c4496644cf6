/* One observation of an input: what it holds, and whether that is a whole version. Private to
 * source/. */
#pragma once

#include "source/file.h"
#include "source/watch.h"
#include "source/writers.h"

/* Where nothing tells of writers, this long a pause ends a save. It fits in a router's 2 s. */
#define PF_STILL_TIME (1750 * PF_MS)

/* What says, without reading a file, that it is the same as before. */
typedef struct {
    uint64_t device, inode, size;
    int64_t modified, changed; /* nanoseconds */
} PfIdentity;

/* A shared value. */
typedef struct {
    PfFile *file;
    GArray *marks;
    bool watched;    /* `file` is current for as long as the marks hold */
    bool local;      /* the path ends on a local file system */
    bool unanswered; /* a file system on the way is hung, so nothing was learnt */
    PfIdentity identity;
    bool settled; /* the file was old enough that a further change must move its identity */
    bool partial; /* a save was under way, so `file` may hold part of one */
    bool guessed; /* nothing tells of writers, so `partial` is a guess until the file lies still */
    int64_t read_at; /* when the bytes were last read; monotonic */
    int64_t since;   /* when that save began, or when a missing file went; monotonic */
} PfObservation;

/*
 * `before` is the last observation of this path, if any. If the file holds the bytes of `likely`,
 * the result shares them, and a large file is compared without being copied.
 */
PfObservation *pf_observe(PfWatcher *watcher, const char *path, PfReadKind kind,
                          const PfObservation *before, PfText *likely);

/*
 * The same with at most one system call, if the PF_READ_SOURCE `path` is missing from `folder`,
 * which is taken to be current. Otherwise NULL.
 */
PfObservation *pf_observe_missing(const PfObservation *folder, const char *path);

/* Whether it is watched, and no event up to the last drain has told of a change. */
bool pf_observation_holds(const PfObservation *seen);
/* Whether it has heard of a save that ended since. */
bool pf_observation_is_superseded(const PfObservation *seen);

/*
 * A write through a mapping sends no event. These are for an observation that holds, and has bytes.
 * The first says whether a writer from before the watch could be unknown; the second settles that.
 */
bool pf_observation_needs_count(const PfObservation *seen);
void pf_observation_count_writers(const PfObservation *seen, const PfWriters *writers);
/* Whether some program has the file open, and so may have it mapped. */
bool pf_observation_is_open(const PfObservation *seen);
/* Makes it stop holding. */
void pf_observation_break(const PfObservation *seen);
