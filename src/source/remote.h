/*
 * Calls into a file system that is not local, through a pool of proxies. Private to source/.
 *
 * 1. A caller waits for its proxy's reply for a limited time, and then abandons the call.
 * 2. While an abandoned call is unanswered, its file system is hung, and later calls fail at once.
 * 3. When the reply comes at last, it is thrown away, and calls are made again.
 */
#pragma once

#include "source/proxy.h"

#define PF_REMOTE_PATIENCE (2 * PF_SECOND)
/* For callers that can do without the answer. Running out of this is not yet a problem. */
#define PF_REMOTE_BRIEF (100 * PF_MS)

typedef struct {
    uint64_t device, mount_id;
    int64_t patience; /* one of the two above */
    bool unanswered;  /* set by a call that got no answer */
} PfRemote;

/* Makes a call on the O_PATH descriptor `fd`. Returns a descriptor, or -1 with errno set. */
int pf_remote_call(PfRemote *remote, int fd, const PfProxyRequest *request, PfProxyReply *reply);

/* Adds a line for each file system that is hung. */
void pf_remote_problems(GPtrArray *problems);
