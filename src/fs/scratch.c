#include "fs/ruledir.h"

#include <fcntl.h>

#define MAX_SCRATCHES 256

static const PfDraftType scratch_type = {.limit = PF_MIB, .store = pf_rulefile_store_renamed};

static void rule_dir_clear(void *data)
{
    PfRuleDir *dir = data;
    g_hash_table_unref(dir->scratches);
    g_free(dir->creation.rule);
    g_free(dir->removal.rule);
    g_strfreev(dir->removal.paths);
}

PfRuleDir *pf_ruledir_new(void)
{
    PfRuleDir *dir = pf_new(PfRuleDir, rule_dir_clear);
    dir->scratches = pf_table_new(pf_unref);
    return dir;
}

static PfDraft *find(const PfPlace *place, GError **error)
{
    PF_LOCK(&place->fs->rule_dir->lock);
    PfDraft *draft = g_hash_table_lookup(place->fs->rule_dir->scratches, place->name);
    return draft ? pf_ref(draft) : pf_fail_null(error, PF_ERROR_NOT_FOUND, "no such file");
}

bool pf_scratch_exists(const PfPlace *place)
{
    pf_auto(PfDraft) draft = find(place, NULL);
    return draft;
}

bool pf_scratch_put(const PfPlace *place, const PfText *bytes, GError **error)
{
    PfRuleDir *dir = place->fs->rule_dir;
    PF_LOCK(&dir->lock);
    if (g_hash_table_size(dir->scratches) >= MAX_SCRATCHES)
        return pf_fail(error, PF_ERROR_FULL, "rules/ holds its limit of %d temporary files",
                       MAX_SCRATCHES);
    g_hash_table_insert(dir->scratches, g_strdup(place->name),
                        pf_draft_new(&scratch_type, place, bytes));
    return true;
}

bool pf_scratch_move(const PfPlace *from, const PfPlace *to, GError **error)
{
    PfDraft *draft = find(from, error);
    if (!draft)
        return false;
    PfRuleDir *dir = from->fs->rule_dir;
    PF_LOCK(&dir->lock);
    g_hash_table_remove(dir->scratches, from->name);
    g_hash_table_insert(dir->scratches, g_strdup(to->name), draft);
    return true;
}

PfVersion *pf_scratch_read(const PfPlace *place, GError **error)
{
    pf_auto(PfDraft) draft = find(place, error);
    return draft ? pf_version_new(pf_draft_copy(draft, 0, SIZE_MAX)) : NULL;
}

PfDraft *pf_scratch_open(const PfPlace *place, int flags, GError **error)
{
    if (!pf_ruledir_check_writer(place, error))
        return NULL;
    bool anew = (flags & O_TRUNC) || !pf_scratch_exists(place);
    if (anew && !pf_scratch_put(place, NULL, error))
        return NULL;
    PfDraft *draft = find(place, error);
    /* It may have been renamed while nobody had it open. */
    if (draft)
        pf_draft_set_file(draft, place);
    return draft;
}

bool pf_scratch_remove(const PfPlace *place, GError **error)
{
    PF_LOCK(&place->fs->rule_dir->lock);
    g_hash_table_remove(place->fs->rule_dir->scratches, place->name);
    return true;
}

void pf_scratch_list(PfRuleDir *dir, GPtrArray *names)
{
    GHashTableIter iter;
    PF_LOCK(&dir->lock);
    g_hash_table_iter_init(&iter, dir->scratches);
    for (void *name; g_hash_table_iter_next(&iter, &name, NULL);)
        pf_strings_add(names, "%s", (char *)name);
}
