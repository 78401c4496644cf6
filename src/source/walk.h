/*
 * Resolves a path one name at a time. That lets it stop at the edge of our own mount, where the
 * kernel's walk would deadlock, watch each step, and note each symlink. Private to source/.
 */
#pragma once

#include "source/file.h"
#include "source/remote.h"
#include "source/watch.h"

typedef struct {
    int fd;           /* O_PATH, on what the path names; after an error, on the last folder */
    struct statx st;  /* of `fd` */
    GString *real;    /* the path without symlinks; the part that does not exist is as written */
    GPtrArray *links; /* the real path of each symlink that was followed */
    GArray *marks;    /* of PfMark, one a step */
    bool local;       /* `fd` is on a local file system */
    PfRemote remote;  /* how to call that file system, if it is not */
    bool watched;     /* the marks will notice any change to where the path leads */
    GError *error;    /* holds no path */
} PfWalk;

/* `path` is absolute. */
void pf_walk(PfWalk *walk, PfWatcher *watcher, const char *path, PfReadKind kind);
void pf_walk_clear(PfWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfWalk, pf_walk_clear)

/* Adds a mark at `walk->fd`, or clears `watched`. */
void pf_walk_watch(PfWalk *walk, PfWatcher *watcher, PfWatchKind kind, const char *name);

/* Calls on `walk->fd`, made through a proxy where they might hang. */
void pf_walk_stat(PfWalk *walk, struct statx *st);
/* Both fail with errno set. The descriptor is for reading. */
int pf_walk_open(PfWalk *walk, size_t limit);
PfText *pf_walk_list(PfWalk *walk);
