/* The FUSE front end: the daemon that serves a mount, under the keeper that holds it. */
#pragma once

#include "service/service.h"

#define PF_CONTROL_FOLDER ".prismfacet"
#define PF_NO_GROUP ((gid_t)-1)

/* Whether a keeper started this process, to be its daemon. */
bool pf_fs_has_keeper(void);
/* Call before any thread or process is started. Fails if the keeper is of a later version. */
bool pf_fs_join_keeper(GError **error);
/* Tells the keeper why this daemon cannot start. */
void pf_fs_give_up(const GError *why);

/*
 * Serves the keeper's mount, to `group` too, until that is unmounted or we are signalled. If the
 * next daemon takes over, or a thread is stuck on a hung file system, this ends the process rather
 * than return.
 */
void pf_fs_serve(PfService *service, gid_t group);
