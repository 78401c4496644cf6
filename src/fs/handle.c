#include "fs/handle.h"

#include "fs/draft.h"
#include "fs/slots.h"

struct PfHandles {
    pthread_mutex_t lock; /* guards all below */
    PfSlots *open;
    GHashTable *writers; /* the set of those in `open` that have a draft */
};

static void handles_clear(void *data)
{
    PfHandles *handles = data;
    g_hash_table_unref(handles->writers);
    pf_unref(handles->open);
}

PfHandles *pf_handles_new(void)
{
    PfHandles *handles = pf_new(PfHandles, handles_clear);
    handles->open = pf_slots_new();
    handles->writers = g_hash_table_new(NULL, NULL);
    return handles;
}

static void handle_clear(void *data)
{
    PfHandle *handle = data;
    pf_unref(handle->text);
    pf_unref(handle->draft);
    g_clear_pointer(&handle->names, g_ptr_array_unref);
}

uint64_t pf_handle_open(PfHandles *handles, PfHandle content)
{
    PfHandle *handle = pf_new(PfHandle, handle_clear);
    *handle = content;
    PF_LOCK(&handles->lock);
    if (handle->draft)
        g_hash_table_add(handles->writers, handle);
    return pf_slots_add(handles->open, handle);
}

PfHandle *pf_handle_get(PfHandles *handles, uint64_t id)
{
    PF_LOCK(&handles->lock);
    return pf_retain(pf_slots_get(handles->open, id));
}

void pf_handle_close(PfHandles *handles, uint64_t id)
{
    pf_auto(PfHandle) handle = NULL; /* declared first, so that it is freed after the unlock */
    PF_LOCK(&handles->lock);
    handle = pf_slots_remove(handles->open, id);
    g_hash_table_remove(handles->writers, handle);
}

static GPtrArray *open_drafts(PfHandles *handles)
{
    GPtrArray *drafts = g_ptr_array_new_with_free_func(pf_unref);
    GHashTableIter iter;
    PF_LOCK(&handles->lock);
    g_hash_table_iter_init(&iter, handles->writers);
    for (void *handle; g_hash_table_iter_next(&iter, &handle, NULL);)
        g_ptr_array_add(drafts, pf_ref(((PfHandle *)handle)->draft));
    return drafts;
}

/* No write can slip in first: the kernel holds a file's lock while it removes or renames it. */
void pf_handles_follow(PfHandles *handles, const PfPlace *from, const PfPlace *to)
{
    g_autoptr(GPtrArray) drafts = open_drafts(handles);
    PF_EACH (PfDraft, draft, drafts)
        pf_draft_follow(draft, from, to);
}
