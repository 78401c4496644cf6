/*
 * The toucher: a short-lived process that sets times through the mount, since inotify hears only
 * what goes through the kernel. No thread of the daemon may do that: if the daemon were killed
 * meanwhile, the thread would wait for its answer for good, and no other daemon could start.
 */
#pragma once

#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>

/* The mtime that marks a touch as ours. No file ever takes it. */
#define PF_TOUCH_TIME ((struct timespec){1, 123456789})
/* How the daemon says that a mount is its own. No other answers so for a name. */
#define PF_PROOF_ERROR EISCONN

/*
 * Starts one, or returns 0. If the name `proof` in `folder` gives PF_PROOF_ERROR, it touches each
 * of the `paths` there, which end in newlines, and exits with 0.
 */
pid_t pf_toucher_start(const char *folder, const char *proof, const PfText *paths);
