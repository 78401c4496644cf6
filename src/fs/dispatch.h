/*
 * Hands requests to their handlers, and knows which are under way. Each of those takes a thread, so
 * a member of the group gets a share of them, and their further requests wait in a queue.
 */
#pragma once

#include "fs/request.h"

#define PF_MAX_MEMBER_THREADS 512 /* for all members together */

typedef struct PfDispatcher PfDispatcher; /* a shared value, safe across threads */

PfDispatcher *pf_dispatcher_new(struct fuse_session *session);
/* Handles or queues the request, and then handles any queued ones that it has made room for. */
void pf_dispatch(PfDispatcher *dispatcher, const struct fuse_buf *request);

/*
 * The kernel lets nobody leave a request that we have read, not even on SIGKILL, and keeps the
 * mount busy meanwhile. These answer with an error in place of a stuck handler, whose own answer
 * the kernel will then refuse.
 */
void pf_dispatcher_release_killed(PfDispatcher *dispatcher);
void pf_dispatcher_release_all(PfDispatcher *dispatcher);
