#include "fs/draft.h"

#include <unistd.h>

/* Type, uid, pid and kind at open; kind now; length; three flags; five strings; the rest. */
#define SAVED_TYPE "(uuiuutbbbayayayayayuv)"
#define SAVED_FORMAT "(uuiuutbbb^ay^ay^ay^ay^ayuv)"
#define LEAST_ROOM 256

static void draft_clear(void *data)
{
    PfDraft *draft = data;
    pf_shares_give_back(draft->place.fs->draft_bytes, draft->place.uid, draft->peak);
    if (draft->type->clear)
        draft->type->clear(draft);
    g_free((char *)draft->place.agent);
    g_free((char *)draft->place.session);
    g_free((char *)draft->place.name);
    g_free(draft->name);
    pf_cell_remove(draft->place.fs->vault, draft->cell);
    pf_cell_remove(draft->place.fs->vault, draft->bytes.str);
    g_clear_error(&draft->refusal);
}

static void set_file(PfDraft *draft, const PfPlace *file)
{
    pf_set(&draft->name, file ? g_strdup(file->name) : NULL, g_free);
    draft->kind = file ? file->kind : PF_KIND_NONE;
}

static bool take_share(const PfPlace *place, size_t bytes, GError **error)
{
    PfShares *shares = place->fs->draft_bytes;
    return pf_shares_take(shares, place->uid, bytes) ||
           pf_fail(error, PF_ERROR_FULL,
                   "files open for writing hold this user's limit of %zu MiB%s",
                   pf_shares_limit(shares, place->uid) / PF_MIB, pf_group_note(place->uid));
}

static void make_room(PfDraft *draft, size_t size)
{
    PfVault *vault = draft->place.fs->vault;
    char *old = draft->bytes.str;
    if (old && size <= pf_cell_size(old))
        return;
    size_t doubled = MIN(2 * draft->bytes.len, draft->type->limit);
    draft->bytes.str = pf_cell_new(vault, MAX(size, MAX(doubled, LEAST_ROOM)));
    memcpy(draft->bytes.str, old ? old : "", draft->bytes.len + 1);
    pf_cell_commit(vault, draft->bytes.str, PF_CELL_DRAFT_BYTES, draft->key);
    pf_cell_remove(vault, old);
}

static PfDraft *allocate(const PfDraftType *type, const PfPlace *place, uint64_t key)
{
    PfDraft *draft = pf_alloc(MAX(type->size, sizeof *draft), draft_clear);
    draft->type = type;
    draft->key = key;
    draft->place = *place;
    draft->place.agent = g_strdup(place->agent);
    draft->place.session = g_strdup(place->session);
    draft->place.name = g_strdup(place->name);
    return draft;
}

PfDraft *pf_draft_new(const PfDraftType *type, const PfPlace *place, const PfText *start,
                      GError **error)
{
    if (start && !take_share(place, start->len, error))
        return NULL;
    PfDraft *draft = allocate(type, place, pf_vault_new_key());
    set_file(draft, place);
    make_room(draft, start ? start->len : 0);
    draft->peak = draft->bytes.len = start ? start->len : 0;
    memcpy(draft->bytes.str, start ? start->str : "", draft->bytes.len + 1);
    return draft;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static char *or_null(char *text)
{
    return *text ? text : NULL;
}

static void save(PfDraft *draft)
{
    const PfPlace *place = &draft->place;
    const GError *refusal = draft->refusal;
    g_autoptr(GVariant) saved = g_variant_ref_sink(g_variant_new(
        SAVED_FORMAT, draft->type->id, place->uid, place->pid, place->kind, draft->kind,
        (guint64)draft->bytes.len, draft->written, draft->synced, draft->emptied,
        or_empty(place->agent), or_empty(place->session), place->name, or_empty(draft->name),
        refusal ? refusal->message : "", refusal ? refusal->code : 0,
        draft->type->save ? draft->type->save(draft) : g_variant_new_boolean(false)));
    void *old = draft->cell;
    draft->cell = pf_cell_from(place->fs->vault, PF_CELL_DRAFT, draft->key,
                               g_variant_get_data(saved), g_variant_get_size(saved));
    pf_cell_remove(place->fs->vault, old);
}

void pf_draft_save(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    save(draft);
}

static PfDraft *recover(PfFs *fs, const PfDraftType *const *types, void *cell, char *bytes)
{
    g_autoptr(GVariant) saved = g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE(SAVED_TYPE), cell, pf_cell_size(cell), false, NULL, NULL));
    g_autofree char *agent = NULL, *session = NULL, *opened = NULL, *name = NULL, *refusal = NULL;
    g_autoptr(GVariant) rest = NULL;
    guint32 type, kinds[2], code;
    guint64 len;
    gboolean flags[3];
    PfPlace place = {fs};
    g_variant_get(saved, SAVED_FORMAT, &type, &place.uid, &place.pid, &kinds[0], &kinds[1], &len,
                  &flags[0], &flags[1], &flags[2], &agent, &session, &opened, &name, &refusal,
                  &code, &rest);
    if (!bytes || type >= PF_DRAFT_TYPES || kinds[0] >= PF_KIND_NONE || len > pf_cell_size(bytes))
        return NULL;

    place = (PfPlace){fs, place.uid, place.pid, kinds[0], or_null(agent), or_null(session), opened};
    PfDraft *draft = allocate(types[type], &place, pf_cell_key(cell));
    set_file(draft, *name ? &(PfPlace){.kind = kinds[1], .name = name} : NULL);
    draft->cell = cell;
    draft->bytes.str = bytes;
    bytes[draft->bytes.len = len] = '\0';
    draft->peak = take_share(&place, len, NULL) ? len : 0;
    draft->written = flags[0];
    draft->synced = flags[1];
    draft->emptied = flags[2];
    if (*refusal)
        pf_error_set(&draft->refusal, MIN(code, PF_ERROR_USAGE), "%s", refusal);
    if (draft->type->load)
        draft->type->load(draft, rest);
    return draft;
}

GHashTable *pf_drafts_recover(PfFs *fs, const PfDraftType *const *types)
{
    GHashTable *drafts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pf_unref);
    g_autoptr(GPtrArray) cells = pf_vault_claim_all(fs->vault, PF_CELL_DRAFT);
    PF_EACH (void, cell, cells) {
        char *bytes = pf_vault_claim(fs->vault, PF_CELL_DRAFT_BYTES, pf_cell_key(cell));
        PfDraft *draft = recover(fs, types, cell, bytes);
        if (draft) {
            g_hash_table_insert(drafts, &draft->key, draft);
        } else {
            pf_cell_remove(fs->vault, cell);
            pf_cell_remove(fs->vault, bytes);
        }
    }
    return drafts;
}

/* A rule keeps what was stored, since the call that was cut off may have stored more. */
void pf_draft_cut_off(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    if (draft->refusal)
        return;
    pf_error_set(&draft->refusal, PF_ERROR_FAILED, "the daemon was replaced during a write");
    if (draft->type->id == PF_DRAFT_TURN && draft->name)
        draft->type->retract(draft);
    save(draft);
}

static bool resize(PfDraft *draft, size_t size, GError **error)
{
    size_t old = draft->bytes.len;
    if (size > draft->type->limit)
        return pf_fail(error, PF_ERROR_TOO_BIG, "it is over the limit of %zu MiB",
                       draft->type->limit / PF_MIB);
    size_t growth = size > draft->peak ? size - draft->peak : 0;
    if (growth && !take_share(&draft->place, growth, error))
        return false;
    draft->peak += growth;
    make_room(draft, size);
    draft->bytes.str[draft->bytes.len = size] = '\0';
    if (size > old)
        memset(draft->bytes.str + old, 0, size - old);
    return true;
}

static bool store(PfDraft *draft, PfMoment moment, GError **error)
{
    return !draft->name || !draft->type->store || draft->type->store(draft, moment, error);
}

/* Takes `failure`, the outcome of a step. */
static bool conclude(PfDraft *draft, GError *failure, GError **error)
{
    if (failure) {
        draft->refusal = failure;
        if (draft->name && draft->type->retract)
            draft->type->retract(draft);
    }
    save(draft);
    if (draft->refusal)
        g_propagate_error(error, g_error_copy(draft->refusal));
    return !draft->refusal;
}

bool pf_draft_write(PfDraft *draft, const char *bytes, size_t size, off_t offset, GError **error)
{
    PF_LOCK(&draft->lock);
    GError *failure = NULL;
    size_t start = offset < 0 ? draft->bytes.len : (size_t)offset;
    if (!draft->refusal && resize(draft, MAX(start + size, draft->bytes.len), &failure)) {
        memcpy(draft->bytes.str + start, bytes, size);
        draft->written = true;
        draft->emptied = false;
        /* A write over the start of older text is followed by more, or by a truncation. */
        if (start + size == draft->bytes.len)
            store(draft, PF_AT_WRITE, &failure);
    }
    return conclude(draft, failure, error);
}

bool pf_draft_truncate(PfDraft *draft, size_t size, GError **error)
{
    PF_LOCK(&draft->lock);
    GError *failure = NULL;
    if (!draft->refusal && resize(draft, size, &failure)) {
        draft->emptied = !size;
        draft->written = size && (draft->written || draft->synced);
    }
    return conclude(draft, failure, error);
}

static bool is_another_process(pid_t opener, pid_t closer)
{
    char path[64];
    if (opener == closer || opener <= 0 || closer <= 0)
        return false;
    g_snprintf(path, sizeof path, "/proc/%d/task/%d", opener, closer);
    if (access(path, F_OK) == 0)
        return false;
    g_snprintf(path, sizeof path, "/proc/%d", opener);
    return access(path, F_OK) == 0;
}

bool pf_draft_close(PfDraft *draft, PfMoment moment, pid_t pid, GError **error)
{
    PF_LOCK(&draft->lock);
    GError *failure = NULL;
    /* A child that inherited the descriptor closes it too, while its parent may be halfway. */
    bool due = moment == PF_AT_CLOSE ? draft->written && !is_another_process(draft->place.pid, pid)
                                     : draft->written || draft->emptied;
    if (due && !draft->refusal) {
        store(draft, moment, &failure);
        draft->synced = moment == PF_AT_SYNC && draft->written;
        draft->written = draft->emptied = false;
    }
    return conclude(draft, failure, error);
}

static bool is_at(const PfDraft *draft, const PfPlace *place)
{
    return g_strcmp0(draft->place.agent, place->agent) == 0 &&
           g_strcmp0(draft->place.session, place->session) == 0 &&
           (place->kind == PF_KIND_SESSION ||
            (draft->kind == place->kind && g_strcmp0(draft->name, place->name) == 0));
}

void pf_draft_follow(PfDraft *draft, const PfPlace *from, const PfPlace *to)
{
    PF_LOCK(&draft->lock);
    if (!is_at(draft, from))
        return;
    /* Renaming a temporary file has stored all that it held. */
    if (draft->kind == PF_KIND_TEMP)
        draft->written = draft->emptied = false;
    set_file(draft, to);
    save(draft);
}

void pf_draft_set_file(PfDraft *draft, const PfPlace *file)
{
    PF_LOCK(&draft->lock);
    set_file(draft, file);
    save(draft);
}

PfText *pf_draft_copy(PfDraft *draft, size_t offset, size_t size)
{
    PF_LOCK(&draft->lock);
    offset = MIN(offset, draft->bytes.len);
    return pf_text_new(draft->bytes.str + offset, MIN(size, draft->bytes.len - offset));
}

size_t pf_draft_size(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    return draft->bytes.len;
}

bool pf_draft_is_refused(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    return draft->refusal;
}
