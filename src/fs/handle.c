#include "fs/handle.h"

#include "fs/draft.h"

#define STREAM_BYTES PF_MIB /* allowed for the line that a stream is in the middle of */

struct PfHandles {
    pthread_mutex_t lock; /* guards all below */
    uint64_t next_id;
    GHashTable *open;    /* by id */
    GHashTable *writers; /* the set of those in `open` that have a draft */
};

static void handles_clear(void *data)
{
    PfHandles *handles = data;
    g_hash_table_unref(handles->writers);
    g_hash_table_unref(handles->open);
}

PfHandles *pf_handles_new(void)
{
    PfHandles *handles = pf_new(PfHandles, handles_clear);
    handles->next_id = pf_first_id();
    handles->open = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pf_unref);
    handles->writers = g_hash_table_new(NULL, NULL);
    return handles;
}

static void content_clear(PfContent *content)
{
    pf_unref(content->text);
    pf_unref(content->draft);
    pf_unref(content->stream);
    pf_unref(content->ask);
}

static void handle_clear(void *data)
{
    PfHandle *handle = data;
    pf_pins_remove(handle->pins, handle->pin);
    content_clear(&handle->content);
}

PfHandle *pf_handle_new(const PfPlace *place, uint64_t node, PfContent content, GError **error)
{
    PfPin pin = {place->uid, content.text, content.stream ? STREAM_BYTES : 0};
    if (!pf_pins_add(place->fs->pins, pin, error)) {
        content_clear(&content);
        return NULL;
    }
    PfHandle *handle = pf_new(PfHandle, handle_clear);
    *handle = (PfHandle){node, content, place->fs->pins, pin};
    return handle;
}

uint64_t pf_handle_open(PfHandles *handles, PfHandle *handle)
{
    PF_LOCK(&handles->lock);
    if (handle->content.draft)
        g_hash_table_add(handles->writers, handle);
    handle->id = handles->next_id++;
    g_hash_table_insert(handles->open, &handle->id, pf_ref(handle));
    return handle->id;
}

void pf_handle_replace(PfHandles *handles, uint64_t id, PfHandle *handle)
{
    PF_LOCK(&handles->lock);
    handle->id = id;
    if (g_hash_table_contains(handles->open, &id))
        g_hash_table_replace(handles->open, &handle->id, pf_ref(handle));
}

PfHandle *pf_handle_get(PfHandles *handles, uint64_t id)
{
    PF_LOCK(&handles->lock);
    return pf_retain(g_hash_table_lookup(handles->open, &id));
}

void pf_handle_close(PfHandles *handles, uint64_t id)
{
    pf_auto(PfHandle) handle = NULL; /* declared first, so that it is freed after the unlock */
    PF_LOCK(&handles->lock);
    g_hash_table_steal_extended(handles->open, &id, NULL, (void **)&handle);
    g_hash_table_remove(handles->writers, handle);
}

static GPtrArray *open_drafts(PfHandles *handles)
{
    GPtrArray *drafts = g_ptr_array_new_with_free_func(pf_unref);
    GHashTableIter iter;
    PF_LOCK(&handles->lock);
    g_hash_table_iter_init(&iter, handles->writers);
    for (void *handle; g_hash_table_iter_next(&iter, &handle, NULL);)
        g_ptr_array_add(drafts, pf_ref(((PfHandle *)handle)->content.draft));
    return drafts;
}

/* No write can slip in first: the kernel holds a file's lock while it removes or renames it. */
void pf_handles_follow(PfHandles *handles, const PfPlace *from, const PfPlace *to)
{
    g_autoptr(GPtrArray) drafts = open_drafts(handles);
    PF_EACH (PfDraft, draft, drafts)
        pf_draft_follow(draft, from, to);
}
