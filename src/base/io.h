/* Reading, replacing and locking whole files. */
#pragma once

#include "base/text.h"

/*
 * Call first in main(). Fills each closed standard descriptor, so that no file or watch of ours
 * gets its number. Reading or writing it still fails.
 */
void pf_io_reserve_standard_fds(void);

/* Reads up to `limit` bytes. `size` is only a hint, since files grow. An error holds no path. */
PfText *pf_io_read(int fd, size_t size, size_t limit, GError **error);

/* An exclusive flock(), which fails with EWOULDBLOCK after `patience`. */
bool pf_io_lock(int fd, int64_t patience);
void pf_io_unlock(int fd);
/*
 * Returns a descriptor that keeps other writers of the file at `real` out until it is closed, or
 * -1. The lock is on its folder, since the file is replaced, and so that there is no lock file.
 */
int pf_io_lock_folder_of(const char *real, int64_t patience, GError **error);

/* A descriptor of an anonymous file that holds `text`, or -1. */
int pf_io_memory_file(const PfText *text, GError **error);

/*
 * Replaces the file at `path`, through a symlink and keeping its mode and owner. Readers see the
 * old bytes or the new. With `durable`, the bytes are on disk when this returns, and the change is
 * after pf_io_sync_name(). `confirm`, if given, has the last word before the rename.
 */
typedef struct {
    bool durable;
    bool (*confirm)(void *data, GError **error);
    void *data;
} PfReplace;
bool pf_io_replace(const char *path, const PfText *text, PfReplace how, GError **error);
bool pf_io_sync_name(const char *path, GError **error);

/* Removes what a durable replace that crashed left `beside` a file. None may be under way. */
void pf_io_remove_leftovers(const char *beside);
