#include "fs/draft.h"

#include <unistd.h>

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
    g_string_free(draft->bytes, true);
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

PfDraft *pf_draft_new(const PfDraftType *type, const PfPlace *place, const PfText *start,
                      GError **error)
{
    if (start && !take_share(place, start->len, error))
        return NULL;
    PfDraft *draft = pf_alloc(MAX(type->size, sizeof *draft), draft_clear);
    draft->type = type;
    draft->place = *place;
    draft->place.agent = g_strdup(place->agent);
    draft->place.session = g_strdup(place->session);
    draft->place.name = g_strdup(place->name);
    set_file(draft, place);
    draft->bytes = g_string_new_len(start ? start->str : "", start ? (gssize)start->len : 0);
    draft->peak = draft->bytes->len;
    return draft;
}

static bool resize(PfDraft *draft, size_t size, GError **error)
{
    size_t old = draft->bytes->len;
    if (size > draft->type->limit)
        return pf_fail(error, PF_ERROR_TOO_BIG, "it is over the limit of %zu MiB",
                       draft->type->limit / PF_MIB);
    size_t growth = size > draft->peak ? size - draft->peak : 0;
    if (growth && !take_share(&draft->place, growth, error))
        return false;
    draft->peak += growth;
    g_string_set_size(draft->bytes, size);
    if (size > old)
        memset(draft->bytes->str + old, 0, size - old);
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
    if (draft->refusal)
        g_propagate_error(error, g_error_copy(draft->refusal));
    return !draft->refusal;
}

bool pf_draft_write(PfDraft *draft, const char *bytes, size_t size, off_t offset, GError **error)
{
    PF_LOCK(&draft->lock);
    GError *failure = NULL;
    size_t start = offset < 0 ? draft->bytes->len : (size_t)offset;
    if (!draft->refusal && resize(draft, MAX(start + size, draft->bytes->len), &failure)) {
        memcpy(draft->bytes->str + start, bytes, size);
        draft->written = true;
        draft->emptied = false;
        /* A write over the start of older text is followed by more, or by a truncation. */
        if (start + size == draft->bytes->len)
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
}

void pf_draft_set_file(PfDraft *draft, const PfPlace *file)
{
    PF_LOCK(&draft->lock);
    set_file(draft, file);
}

PfText *pf_draft_copy(PfDraft *draft, size_t offset, size_t size)
{
    PF_LOCK(&draft->lock);
    offset = MIN(offset, draft->bytes->len);
    return pf_text_new(draft->bytes->str + offset, MIN(size, draft->bytes->len - offset));
}

size_t pf_draft_size(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    return draft->bytes->len;
}

bool pf_draft_is_refused(PfDraft *draft)
{
    PF_LOCK(&draft->lock);
    return draft->refusal;
}
