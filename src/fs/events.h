/*
 * Tells watchers that an agent's prompt has other bytes, by having the toucher touch it.
 *
 * A touch of AGENT/SYSTEM.md reaches those who watch the folder. A watch on the file stays on the
 * node of the version that it began with, to which no name may lead any more. So the toucher alone
 * sees a hidden name in the root for each such node.
 */
#pragma once

#include "fs/request.h"

PfEvents *pf_events_new(PfFs *fs); /* a shared value */

/* Finds the prompts that have changed and tells of them, until `stopping`. For one thread. */
void pf_events_send(PfEvents *events, const atomic_bool *stopping);

/* Each answers the request if it is the toucher's, and returns whether it was. */
bool pf_events_look_up(fuse_req_t req, const PfRequest *folder, const char *name);
bool pf_events_take_touch(fuse_req_t req, const PfRequest *file, const struct stat *wanted);
