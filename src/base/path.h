/* Paths as text, and where the product's own files are. */
#pragma once

#include "base/base.h"

/*
 * The absolute form of a path that a user wrote: `~/` is their home directory, and a relative path
 * starts at `base`. Any `..` stays, since only a walk can tell where it leads.
 */
char *pf_path_expand(const char *base, const char *path);

/* If `path` is `folder` or lies below it, returns the rest, without a leading slash. */
const char *pf_path_below(const char *folder, const char *path);

/* `path` relative to `folder` when it lies below it, and else unchanged. Borrowed from `path`. */
const char *pf_path_shorten(const char *folder, const char *path);

/* Where a shipped file is: beside the program in a build tree, else in lib/prismfacet. */
char *pf_path_shipped(const char *name);

/* A name that opens the same file as `fd`. */
typedef struct {
    char path[32];
} PfFdPath;
PfFdPath pf_fd_path(int fd);
