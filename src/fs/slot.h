/*
 * A request as the kernel sent it, in a cell of the vault. The kernel does not send a request again
 * once a daemon has read it, and its caller waits for good. So each is read straight into a slot,
 * where the next daemon, or else the keeper, finds those that were not answered.
 */
#pragma once

#include "base/vault.h"

#include <linux/fuse.h>

#define PF_MAX_WRITE (PF_MIB / 8)
#define PF_REQUEST_ROOM (PF_MAX_WRITE + 4096)

typedef struct {
    uint64_t tries;               /* how many daemons have begun on it, or were about to */
    struct fuse_in_header header; /* its `len` is 0 while the slot is empty */
    char body[];
} PfRequestSlot;

/* An empty slot for a request of up to `size` bytes. */
PfRequestSlot *pf_request_slot_new(PfVault *vault, size_t size);

/* Answers with the errno `number`. Returns false if the request was answered already. */
bool pf_refuse(int device, const struct fuse_in_header *request, int number);
