/*
 * Hands requests to their handlers, and knows which are under way. Each of those takes a thread, so
 * a member of the group gets a share of them, and their further requests wait in a queue.
 */
#pragma once

#include "fs/request.h"
#include "fs/slot.h"

#define PF_MAX_MEMBER_THREADS 512 /* for all members together */

typedef struct PfDispatcher PfDispatcher; /* a shared value, safe across threads */

PfDispatcher *pf_dispatcher_new(struct fuse_session *session, PfVault *vault);
/* Handles or queues the request, and then handles any queued ones that it has made room for. */
void pf_dispatch(PfDispatcher *dispatcher, PfRequestSlot *slot);
/*
 * Whether each of the `threads` that are left is in a request that the next daemon can begin again.
 * If so, this try is not counted against those requests.
 */
bool pf_dispatcher_can_hand_over(PfDispatcher *dispatcher, unsigned threads);

/*
 * The kernel lets nobody leave a request that we have read, not even on SIGKILL, and keeps the
 * mount busy meanwhile. These answer with an error in place of a stuck handler, whose own answer
 * the kernel will then refuse.
 */
void pf_dispatcher_release_killed(PfDispatcher *dispatcher);
void pf_dispatcher_release_all(PfDispatcher *dispatcher);
