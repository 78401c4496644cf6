/* One look at an input: what it holds, and whether that is a whole version. Private to source/. */
#pragma once

#include "source/file.h"
#include "source/watch.h"
#include "source/writers.h"

/* Where nothing tells of writers, this long a pause ends a save. It fits in a router's 2 s. */
#define PF_BLIND_PAUSE (1750 * PF_MS)

/* What says, without reading a file, that it is the same as before. */
typedef struct {
    uint64_t device, inode, size;
    int64_t modified, changed; /* nanoseconds */
} PfIdentity;

/* A shared value. */
typedef struct {
    PfFile *file;
    GArray *marks;
    bool watched; /* `file` is current for as long as the marks hold */
    PfIdentity identity;
    bool aged;       /* the file was old enough that a further change must move its identity */
    bool partial;    /* a save was under way, so `file` may hold part of one */
    bool blind;      /* `partial` is a guess, which only waiting can settle */
    int64_t read_at; /* when the bytes were last read; monotonic */
    int64_t since;   /* when that save began, or when a missing file went; monotonic */
} PfLook;

/*
 * `before` is the last look at this path, if any. If the file holds the bytes of `likely`, the
 * result shares them, and a large file is compared without being copied.
 */
PfLook *pf_look(PfWatcher *watcher, const char *path, PfReadKind kind, const PfLook *before,
                PfText *likely);

/* Whether the watcher vouches for `look`, as of its last drain. */
bool pf_look_holds(const PfLook *look);
/* Whether it has heard of a save that ended since. */
bool pf_look_is_superseded(const PfLook *look);

/*
 * A write through a mapping sends no event. These are for a `look` that holds, and has bytes.
 * The first says whether a writer from before the watch could be unknown; the second settles that.
 */
bool pf_look_needs_count(const PfLook *look);
void pf_look_count_writers(const PfLook *look, const PfWriters *writers);
/* Whether some program has the file open, and so may have it mapped. */
bool pf_look_is_open(const PfLook *look);
/* Makes it stop holding. */
void pf_look_break(const PfLook *look);
