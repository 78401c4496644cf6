/* One look at an input: what it holds, and whether that is a whole version. Private to source/. */
#pragma once

#include "source/file.h"
#include "source/watch.h"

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
    bool aged;     /* the file was old enough that a further change must move its identity */
    bool partial;  /* a save was under way, so `file` may hold part of one */
    int64_t since; /* when that save began, or when a missing file went; monotonic */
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
