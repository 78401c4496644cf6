#include "fs/handle.h"

#include "fs/draft.h"

struct PfHandles {
    pthread_mutex_t lock; /* guards the list */
    GQueue open;
};

static void handles_clear(void *data)
{
    for (GList *link; (link = g_queue_pop_head_link(&((PfHandles *)data)->open));)
        pf_unref(link->data);
}

PfHandles *pf_handles_new(void)
{
    return pf_new(PfHandles, handles_clear);
}

static void handle_clear(void *data)
{
    PfHandle *handle = data;
    pf_unref(handle->version);
    pf_unref(handle->draft);
    g_clear_pointer(&handle->names, g_ptr_array_unref);
}

void pf_handle_open(PfFs *fs, struct fuse_file_info *info, PfHandle content)
{
    PfHandle *handle = pf_new(PfHandle, handle_clear);
    *handle = content;
    handle->link.data = handle;
    info->fh = (uint64_t)handle;
    PF_LOCK(&fs->handles->lock);
    g_queue_push_head_link(&fs->handles->open, &handle->link);
}

void pf_handle_close(PfFs *fs, const struct fuse_file_info *info)
{
    pf_auto(PfHandle) handle = pf_handle_of(info);
    PF_LOCK(&fs->handles->lock);
    g_queue_unlink(&fs->handles->open, &handle->link);
}

PfHandle *pf_handle_of(const struct fuse_file_info *info)
{
    return GSIZE_TO_POINTER(info->fh);
}

static GPtrArray *open_drafts(PfHandles *handles)
{
    GPtrArray *drafts = g_ptr_array_new_with_free_func(pf_unref);
    PF_LOCK(&handles->lock);
    for (GList *link = handles->open.head; link; link = link->next) {
        const PfHandle *handle = link->data;
        if (handle->draft)
            g_ptr_array_add(drafts, pf_ref(handle->draft));
    }
    return drafts;
}

/* No write can slip in first: the kernel holds a file's lock while it removes or renames it. */
void pf_handles_follow(PfFs *fs, const PfPlace *from, const PfPlace *to)
{
    g_autoptr(GPtrArray) drafts = open_drafts(fs->handles);
    PF_EACH (PfDraft, draft, drafts)
        pf_draft_follow(draft, from, to);
}
