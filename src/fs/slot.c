#include "fs/slot.h"

#include <unistd.h>

PfRequestSlot *pf_request_slot_new(PfVault *vault, size_t size)
{
    PfRequestSlot *slot = pf_cell_new(vault, sizeof slot->tries + size);
    *slot = (PfRequestSlot){0};
    pf_cell_commit(vault, slot, PF_CELL_REQUEST, pf_vault_new_key());
    return slot;
}

bool pf_refuse(int device, const struct fuse_in_header *request, int number)
{
    struct fuse_out_header refusal = {sizeof refusal, -number, request->unique};
    return write(device, &refusal, sizeof refusal) > 0;
}
