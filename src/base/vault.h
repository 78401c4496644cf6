/*
 * The vault: memory that outlives the daemon. It is a file in memory that the keeper holds open,
 * and in which each daemon leaves what the next one needs to go on where it stopped.
 *
 * It is made of cells. A cell is filled and then committed, which is one store, so a daemon that is
 * killed at any moment leaves only whole cells. To replace a cell, commit another of the same kind
 * and key, and then remove the old one. Safe across threads, but only one process may have it open.
 */
#pragma once

#include "base/base.h"

/*
 * All that a keeper and its daemons share has this version: the vault's layout, what each kind of
 * cell holds, and keeper.h's protocol. A release that changes any of it must still read the old.
 */
#define PF_KEEPER_VERSION 1

typedef enum {
    PF_CELL_FREE,
    PF_CELL_REQUEST, /* fs/slot.h */
    PF_CELL_INIT,    /* the kernel's first request */
    PF_CELL_NODE,    /* fs/nodes.c */
    PF_CELL_HANDLE,  /* fs/handle.c, as is the next */
    PF_CELL_TEXT,
    PF_CELL_DRAFT, /* fs/draft.c, as is the next */
    PF_CELL_DRAFT_BYTES,
    PF_CELL_TEMPFILE, /* fs/ruledir.c */
    PF_CELL_ASK,      /* fs/ask.c */
    PF_CELL_SESSION,  /* service/sessions.c */
    PF_CELL_RETRY,    /* fs/retries.c */
    PF_CELL_KINDS,
} PfCellKind;

typedef struct PfVault PfVault; /* a shared value */

/* Takes in the cells that the last daemon left in `fd`, which is borrowed. They are unclaimed. */
PfVault *pf_vault_open(int fd);
/* Claims the cells of one kind that were left, oldest first. With a NULL `vault` there are none. */
GPtrArray *pf_vault_claim_all(PfVault *vault, PfCellKind kind);
/* Claims one, or gives NULL. */
void *pf_vault_claim(PfVault *vault, PfCellKind kind, uint64_t key);
void pf_vault_remove_unclaimed(PfVault *vault);

/* A cell of `size` bytes, not zeroed. With no `vault`, or if that cannot grow, it is on the heap.
 */
void *pf_cell_new(PfVault *vault, size_t size);
void pf_cell_commit(PfVault *vault, void *cell, PfCellKind kind, uint64_t key);
/* A committed cell with a copy of `bytes`, and a NUL that its size does not count. */
void *pf_cell_from(PfVault *vault, PfCellKind kind, uint64_t key, const void *bytes, size_t size);
/* `cell` may be NULL. */
void pf_cell_remove(PfVault *vault, void *cell);
size_t pf_cell_size(const void *cell);
uint64_t pf_cell_key(const void *cell);

/* A key or id that no daemon has used before: its high half is random, and its low half counts. */
uint64_t pf_vault_new_key(void);

/* Gives the memory of large free cells back to the system. */
void pf_vault_trim(PfVault *vault);
