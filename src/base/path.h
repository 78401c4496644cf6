/* Paths as text, the product's own files, and reading and writing a file whole. */
#pragma once

#include "base/text.h"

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

/* Reads up to `limit` bytes. `size` is only a hint, since files grow. An error holds no path. */
PfText *pf_read_to_end(int fd, size_t size, size_t limit, GError **error);

/* An exclusive flock(), which fails with EWOULDBLOCK after `patience`. */
bool pf_file_lock(int fd, int64_t patience);
void pf_file_unlock(int fd);

/* A descriptor of an anonymous file that holds `text`, or -1. */
int pf_memory_file(const PfText *text, GError **error);

/*
 * Replaces the file at `path`, through a symlink and keeping its mode and owner. Readers see the
 * old bytes or the new. With `durable`, the change is on disk when this returns. `confirm`, if
 * given, has the last word before the rename.
 */
typedef struct {
    bool durable;
    bool (*confirm)(void *data, GError **error);
    void *data;
} PfReplace;
bool pf_file_replace(const char *path, const PfText *text, PfReplace how, GError **error);

/* Removes what a durable replace that crashed left in `folder`. None may be under way there. */
void pf_file_remove_leftovers(const char *folder);
