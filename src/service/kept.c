#include "service/kept.h"

PfKept *pf_kept_new(PfVault *vault, PfKept *old, const PfKept *head, const char *name,
                    const char *turn)
{
    size_t name_size = strlen(name) + 1;
    PfKept *kept = pf_cell_new(vault, sizeof *kept + head->turn_size + name_size);
    *kept = *head;
    memcpy(mempcpy(kept->bytes, turn, head->turn_size), name, name_size);
    pf_cell_commit(vault, kept, PF_CELL_SESSION, old ? pf_cell_key(old) : pf_vault_new_key());
    pf_cell_remove(vault, old);
    return kept;
}

const char *pf_kept_name(const PfKept *kept)
{
    return kept->bytes + kept->turn_size;
}
