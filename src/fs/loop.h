/*
 * Serves requests on one thread for as long as they are quick, because waking another costs more
 * than a warm read does. A second thread stands by. When a request takes over a millisecond, that
 * one takes over the reading, so no handler needs to say beforehand that it might block.
 */
#pragma once

#include "fs/dispatch.h"

typedef struct PfLoop PfLoop;

/* When the file system is unmounted, the process gets a SIGTERM. */
PfLoop *pf_loop_start(struct fuse_session *session, PfDispatcher *dispatcher);
/* Waits for the requests under way and frees the loop; or returns false after `patience`. */
bool pf_loop_stop(PfLoop *loop, int64_t patience);
