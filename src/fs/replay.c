#include "fs/replay.h"

#include "base/log.h"

#include <errno.h>

/*
 * A request that was under way at so many crashes is taken for their cause. SIGKILL comes from
 * outside, and is a request's fault only if that uses up all memory.
 */
#define MAX_TRIES 5
#define MAX_TRIES_WHEN_KILLED 50

static void process(PfFs *fs, struct fuse_in_header *request)
{
    fuse_session_process_buf(fs->session, &(struct fuse_buf){.size = request->len, .mem = request});
}

void pf_replay_init(PfFs *fs)
{
    /* The kernel refuses the answer, which does no harm. */
    struct fuse_in_header *init = pf_vault_claim(fs->vault, PF_CELL_INIT, 0);
    if (init)
        process(fs, init);
}

void pf_replay_note(PfVault *vault, const PfRequestSlot *slot)
{
    if (slot->header.opcode == FUSE_INIT)
        pf_cell_from(vault, PF_CELL_INIT, 0, &slot->header, slot->header.len);
}

/* The open file that a request is about, or 0. */
static uint64_t handle_of(const PfRequestSlot *slot)
{
    const struct fuse_setattr_in *change = (const void *)slot->body;
    switch (slot->header.opcode) {
    case FUSE_READ:
    case FUSE_READDIR:
    case FUSE_WRITE:
    case FUSE_FLUSH:
    case FUSE_FSYNC:
        return ((const struct fuse_flush_in *)slot->body)->fh; /* which each starts with */
    case FUSE_SETATTR:
        return change->valid & FATTR_FH ? change->fh : 0;
    default:
        return 0;
    }
}

static bool changes_a_name(uint32_t opcode)
{
    return opcode == FUSE_UNLINK || opcode == FUSE_RMDIR || opcode == FUSE_RENAME ||
           opcode == FUSE_RENAME2;
}

bool pf_must_finish(const struct fuse_in_header *request)
{
    return request->opcode != FUSE_LOOKUP && request->opcode != FUSE_OPENDIR;
}

static bool can_run_again(PfFs *fs, const PfRequestSlot *slot)
{
    int device = fuse_session_fd(fs->session);
    uint32_t opcode = slot->header.opcode;
    if (opcode == FUSE_INTERRUPT)
        return false;
    if (!slot->tries)
        return true;
    /* Forgetting twice would lose a node that is in use, and not at all only keeps one. */
    if (opcode == FUSE_FORGET || opcode == FUSE_BATCH_FORGET)
        return false;

    pf_auto(PfHandle) handle = pf_handle_get(fs->handles, handle_of(slot));
    /* If this was answered, then its caller goes on in the listing that the handle has now. */
    if (handle && opcode == FUSE_READDIR && !((const struct fuse_read_in *)slot->body)->offset)
        handle->keeps_listing = true;
    bool is_change = changes_a_name(opcode) || (handle && pf_handle_is_changed_by(handle, opcode));
    bool was_killed = fs->cause && g_str_has_suffix(fs->cause, "SIGKILL");
    if (!is_change && slot->tries < (was_killed ? MAX_TRIES_WHEN_KILLED : MAX_TRIES))
        return true;
    if (!is_change)
        pf_log("daemon: a request was under way at %d crashes in a row, and gets an error",
               (int)slot->tries);
    /* If it had been answered, then all that it did is in the vault. */
    if (pf_refuse(device, &slot->header, EIO) && handle && is_change)
        pf_handle_cut_off(handle);
    return false;
}

static int compare_tries(const void *a, const void *b)
{
    const PfRequestSlot *x = *(void *const *)a;
    const PfRequestSlot *y = *(void *const *)b;
    if (x->tries != y->tries)
        return x->tries < y->tries ? -1 : 1;
    return x->header.unique < y->header.unique ? -1 : x->header.unique > y->header.unique;
}

GPtrArray *pf_replay_requests(PfFs *fs)
{
    GPtrArray *requests = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    g_autoptr(GPtrArray) slots = pf_vault_claim_all(fs->vault, PF_CELL_REQUEST);
    /* One that was being queued is there twice. */
    PF_EACH (PfRequestSlot, slot, slots) {
        bool waits = slot->header.len && g_hash_table_add(seen, &slot->header.unique);
        g_ptr_array_add(waits && can_run_again(fs, slot) ? requests : dropped, slot);
    }
    PF_EACH (PfRequestSlot, slot, dropped)
        pf_cell_remove(fs->vault, slot);
    g_ptr_array_sort(requests, compare_tries);
    return requests;
}
