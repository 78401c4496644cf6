#include "fs/handle.h"

#include "fs/ask.h"
#include "fs/nodes.h"
#include "fs/tree.h"

#include <linux/fuse.h>

#define STREAM_BYTES PF_MIB /* allowed for the line that a stream is in the middle of */

/* A handle's cell, whose key is its id. */
typedef struct {
    uint64_t node;
    uint64_t content;      /* the key of its content's cell */
    uint32_t content_kind; /* a PfCellKind; PF_CELL_FREE for a stream, which is opened again */
    uint32_t uid;
} SavedHandle;

/* The vault's copy of a text that is open. */
typedef struct {
    void *cell;
    unsigned handles;
} SavedText;

struct PfHandles {
    pthread_mutex_t texts_lock; /* guards the next */
    GHashTable *texts;          /* of SavedText, by the address of the PfText */

    pthread_mutex_t lock; /* guards all below */
    GHashTable *open;     /* by id */
    GHashTable *writers;  /* the set of those in `open` that have a draft */
};

static void handles_clear(void *data)
{
    PfHandles *handles = data;
    g_hash_table_unref(handles->writers);
    g_hash_table_unref(handles->open);
    g_hash_table_unref(handles->texts);
}

PfHandles *pf_handles_new(void)
{
    PfHandles *handles = pf_new(PfHandles, handles_clear);
    handles->texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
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

/* Counts one more handle on `text`, and returns its key. `cell` is its copy, if there is one. */
static uint64_t hold_text(const PfFs *fs, const PfText *text, void *cell)
{
    PF_LOCK(&fs->handles->texts_lock);
    SavedText *saved = g_hash_table_lookup(fs->handles->texts, text);
    if (!saved) {
        saved = g_new0(SavedText, 1);
        saved->cell =
            cell ? cell
                 : pf_cell_from(fs->vault, PF_CELL_TEXT, pf_vault_new_key(), text->str, text->len);
        g_hash_table_insert(fs->handles->texts, (void *)text, saved);
    }
    saved->handles++;
    return pf_cell_key(saved->cell);
}

static void release_text(const PfFs *fs, const PfText *text)
{
    PF_LOCK(&fs->handles->texts_lock);
    SavedText *saved = g_hash_table_lookup(fs->handles->texts, text);
    if (--saved->handles)
        return;
    pf_cell_remove(fs->vault, saved->cell);
    g_hash_table_remove(fs->handles->texts, text);
}

static void handle_clear(void *data)
{
    PfHandle *handle = data;
    pf_cell_remove(handle->fs->vault, handle->cell);
    if (handle->cell && handle->content.text)
        release_text(handle->fs, handle->content.text);
    pf_pins_remove(handle->fs->pins, handle->pin);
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
    *handle = (PfHandle){node, content, place->fs, pin};
    return handle;
}

static void save(PfHandle *handle, uint64_t id)
{
    const PfContent *content = &handle->content;
    SavedHandle saved = {.node = handle->node, .uid = handle->pin.uid};
    if (content->text) {
        saved.content_kind = PF_CELL_TEXT;
        saved.content = hold_text(handle->fs, content->text, NULL);
    } else if (content->draft) {
        saved.content_kind = PF_CELL_DRAFT;
        saved.content = content->draft->key;
    } else if (content->ask) {
        saved.content_kind = PF_CELL_ASK;
        saved.content = pf_ask_key(content->ask);
    }
    handle->id = id;
    handle->cell = pf_cell_from(handle->fs->vault, PF_CELL_HANDLE, id, &saved, sizeof saved);
}

static void add(PfHandles *handles, PfHandle *handle)
{
    PF_LOCK(&handles->lock);
    if (handle->content.draft)
        g_hash_table_add(handles->writers, handle);
    g_hash_table_insert(handles->open, &handle->id, pf_ref(handle));
}

uint64_t pf_handle_open(PfHandles *handles, PfHandle *handle)
{
    save(handle, pf_vault_new_key());
    add(handles, handle);
    return handle->id;
}

void pf_handle_replace(PfHandles *handles, uint64_t id, PfHandle *handle)
{
    save(handle, id);
    PF_LOCK(&handles->lock);
    if (g_hash_table_contains(handles->open, &id))
        g_hash_table_replace(handles->open, &handle->id, pf_ref(handle));
}

/* `texts` has those that were recovered so far, by the address of their key. */
static PfContent recover_content(const PfPlace *place, const SavedHandle *saved, GHashTable *texts,
                                 GHashTable *drafts)
{
    if (saved->content_kind == PF_CELL_DRAFT)
        return (PfContent){.draft = pf_retain(g_hash_table_lookup(drafts, &saved->content))};
    if (saved->content_kind == PF_CELL_ASK)
        return (PfContent){.ask = pf_ask_recover(place, saved->content)};
    if (saved->content_kind != PF_CELL_TEXT) {
        PfStreamFunc *open = pf_kinds[place->kind].stream;
        return (PfContent){.stream = open ? open(place, NULL) : NULL};
    }
    char *cell = pf_vault_claim(place->fs->vault, PF_CELL_TEXT, saved->content);
    if (cell) {
        PfText *text = pf_text_new(cell, pf_cell_size(cell));
        hold_text(place->fs, text, cell);
        g_hash_table_insert(texts, g_memdup2(&saved->content, sizeof saved->content), text);
    }
    return (PfContent){.text = pf_retain(g_hash_table_lookup(texts, &saved->content))};
}

static void release_recovered(void *key, void *text, void *fs)
{
    release_text(fs, text);
}

void pf_handles_recover(PfFs *fs, GHashTable *drafts)
{
    g_autoptr(GHashTable) texts =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, pf_unref);
    g_autoptr(GPtrArray) cells = pf_vault_claim_all(fs->vault, PF_CELL_HANDLE);
    PF_EACH (SavedHandle, saved, cells) {
        char name[PF_FILE_NAME_MAX + 1];
        PfPlace place;
        pf_auto(PfNode) node = pf_node_get(fs->nodes, saved->node, &place, name);
        place.fs = fs;
        place.uid = saved->uid;
        PfContent content = node ? recover_content(&place, saved, texts, drafts) : (PfContent){0};
        bool is_whole = content.text || content.draft || content.stream || content.ask;
        pf_auto(PfHandle) handle =
            is_whole ? pf_handle_new(&place, saved->node, content, NULL) : NULL;
        if (handle) {
            save(handle, pf_cell_key(saved));
            add(fs->handles, handle);
            pf_node_count_writer(fs->nodes, node, content.draft != NULL);
        }
        pf_cell_remove(fs->vault, saved);
    }
    g_hash_table_foreach(texts, release_recovered, fs);
}

void pf_handles_hand_over(PfHandles *handles)
{
    GHashTableIter iter;
    PF_LOCK(&handles->lock);
    g_hash_table_iter_init(&iter, handles->open);
    for (PfHandle *handle; g_hash_table_iter_next(&iter, NULL, (void **)&handle);)
        if (handle->content.ask)
            pf_ask_hand_over(handle->content.ask);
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

bool pf_handle_is_changed_by(const PfHandle *handle, uint32_t opcode)
{
    return handle->content.ask || (handle->content.draft && opcode != FUSE_READ);
}

void pf_handle_cut_off(PfHandle *handle)
{
    if (handle->content.ask)
        pf_ask_cut_off(handle->content.ask);
    else
        pf_draft_cut_off(handle->content.draft);
}
