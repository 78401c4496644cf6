/* A session as the vault keeps it, so that it outlives the daemon. The caller guards each one. */
#pragma once

#include "base/digest.h"
#include "base/vault.h"

typedef enum {
    PF_TURN_MESSAGE,
    PF_TURN_JSON,
    PF_TURN_NONE,
} PfTurnForm;

/* How far a prompt of the turn has got on its way to the record. */
typedef enum {
    PF_UNSERVED,
    PF_SERVING,
    PF_SERVED,
} PfProgress;

typedef struct {
    uint32_t owner;
    uint32_t form; /* a PfTurnForm */
    int64_t used;
    uint64_t forget_mark;
    uint64_t turn_size;

    _Atomic uint32_t progress; /* a PfProgress, which the next three belong to */
    PfDigest hash;
    int64_t changed;
    int64_t serving_since_ms;
    bool counted; /* in its conversation */

    char bytes[]; /* the turn as it was written, and then the session's name with a NUL */
} PfKept;

/* A cell with the fields of `head`, which takes the place of `old` unless that is NULL. */
PfKept *pf_kept_new(PfVault *vault, PfKept *old, const PfKept *head, const char *name,
                    const char *turn);
const char *pf_kept_name(const PfKept *kept);
