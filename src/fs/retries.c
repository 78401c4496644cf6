#include "fs/retries.h"

#define LIFE (2 * PF_SECOND)
#define MAX_RETRIES 256

/* A cell, whose key is the thread's id. */
typedef struct {
    uint64_t node; /* 0 until the LOOKUP */
    int64_t time;
    uint32_t uid;
    char text[];
} Retry;

struct PfRetries {
    PfVault *vault;
    atomic_uint count; /* so that a LOOKUP takes no lock while there are none */

    pthread_mutex_t lock; /* guards the next */
    GPtrArray *cells;
};

static void drop(PfRetries *retries, guint index)
{
    pf_cell_remove(retries->vault, g_ptr_array_steal_index_fast(retries->cells, index));
    retries->count--;
}

static void retries_clear(void *data)
{
    PfRetries *retries = data;
    while (retries->count)
        drop(retries, 0);
    g_ptr_array_unref(retries->cells);
}

PfRetries *pf_retries_new(PfVault *vault)
{
    PfRetries *retries = pf_new(PfRetries, retries_clear);
    retries->vault = vault;
    retries->cells = pf_vault_claim_all(vault, PF_CELL_RETRY);
    retries->count = retries->cells->len;
    return retries;
}

/* The index of the caller's, or else the count. */
static guint index_of(const PfRetries *retries, const PfPlace *place)
{
    guint index = 0;
    for (; index < retries->count; index++) {
        const Retry *retry = retries->cells->pdata[index];
        if (pf_cell_key(retry) == (uint64_t)place->pid && retry->uid == place->uid)
            break;
    }
    return index;
}

/* In place of the one at `index`, if there is one. */
static void put(PfRetries *retries, guint index, const PfPlace *place, uint64_t node,
                const PfText *text)
{
    Retry *retry = pf_cell_new(retries->vault, sizeof *retry + (text ? text->len : 0));
    *retry = (Retry){node, pf_now(), place->uid};
    if (text)
        memcpy(retry->text, text->str, text->len);
    pf_cell_commit(retries->vault, retry, PF_CELL_RETRY, (uint64_t)place->pid);
    if (index < retries->count)
        drop(retries, index);
    g_ptr_array_add(retries->cells, retry);
    retries->count++;
}

void pf_retries_expect(PfRetries *retries, const PfPlace *place)
{
    PF_LOCK(&retries->lock);
    if (place->pid && retries->count < MAX_RETRIES)
        put(retries, index_of(retries, place), place, 0, NULL);
}

bool pf_retries_note(PfRetries *retries, const PfPlace *place, uint64_t node,
                     const PfVersion *version)
{
    if (!retries->count || !version->text)
        return false;
    PF_LOCK(&retries->lock);
    guint index = index_of(retries, place);
    if (index == retries->count)
        return false;
    put(retries, index, place, node, version->text);
    return true;
}

PfVersion *pf_retries_find(PfRetries *retries, const PfPlace *place, uint64_t node)
{
    PF_LOCK(&retries->lock);
    guint index = index_of(retries, place);
    const Retry *retry = index < retries->count ? retries->cells->pdata[index] : NULL;
    if (!retry || retry->node != node)
        return NULL;
    return pf_version_take(
        (PfVersion){pf_text_new(retry->text, pf_cell_size(retry) - sizeof *retry)});
}

void pf_retries_end(PfRetries *retries, const PfPlace *place)
{
    if (!retries->count)
        return;
    PF_LOCK(&retries->lock);
    guint index = index_of(retries, place);
    if (index < retries->count)
        drop(retries, index);
}

void pf_retries_sweep(PfRetries *retries)
{
    PF_LOCK(&retries->lock);
    for (guint i = retries->count; i > 0; i--)
        if (pf_now() - ((Retry *)retries->cells->pdata[i - 1])->time > LIFE)
            drop(retries, i - 1);
}
