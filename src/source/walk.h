/*
 * Resolves a path one name at a time. That lets it stop at the edge of our own mount, where the
 * kernel's walk would deadlock, watch each step, and note each symlink. Private to source/.
 */
#pragma once

#include "source/watch.h"

#include <sys/stat.h>

typedef struct {
    int fd;           /* O_PATH, on what the path names; after an error, on the last folder */
    struct statx st;  /* of `fd` */
    GString *real;    /* the path without symlinks; the part that does not exist is as written */
    GPtrArray *links; /* the real path of each symlink that was followed */
    GArray *marks;    /* of PfMark, one a step */
    bool local;       /* `fd` is on a local file system */
    bool watched;     /* the marks will notice any change to where the path leads */
    GError *error;    /* holds no path */
} PfWalk;

/* `path` is absolute. With `to_file`, the last folder also reports writes. */
void pf_walk(PfWalk *walk, PfWatcher *watcher, const char *path, bool to_file);
void pf_walk_clear(PfWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfWalk, pf_walk_clear)

/* Adds a mark at `walk->fd`, or clears `watched`. */
void pf_walk_watch(PfWalk *walk, PfWatcher *watcher, PfWatchKind kind, const char *name);
