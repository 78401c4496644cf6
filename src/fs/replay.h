/* What a daemon does with the requests that the one before it had read and not answered. */
#pragma once

#include "fs/request.h"
#include "fs/slot.h"

/* Gives libfuse the kernel's INIT, if an earlier daemon has answered that. Call this first. */
void pf_replay_init(PfFs *fs);
/* Call with each request before it is handled, so that INIT is there for later daemons. */
void pf_replay_note(PfVault *vault, const PfRequestSlot *slot);

/*
 * The PfRequestSlots to handle, the least tried first. A change that may have been made already is
 * not among them: it is answered with an error, since it must not be made twice.
 */
GPtrArray *pf_replay_requests(PfFs *fs);

/* Whether a daemon that is handing over must finish the request, since the next could not. */
bool pf_must_finish(const struct fuse_in_header *request);
