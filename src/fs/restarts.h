/*
 * How `prismfacet restart` reaches a keeper: a socket that is named after the mount's device
 * number. To connect is to ask, and the answer is the reason for a failure, or "ok". This does not
 * go through the mount, which may be closed even to root, or have no daemon.
 */
#pragma once

#include "base/base.h"

/* Both give a descriptor, or -1. Only the mount's owner and root are accepted. */
int pf_restarts_listen(const char *device);
int pf_restarts_accept(int listener);
/* `failure` is NULL for success. */
void pf_restarts_answer(int caller, const GError *failure);

/* Has the keeper of the mount with this device number replace its daemon, and waits for that. */
bool pf_restarts_ask(const char *device, GError **error);
