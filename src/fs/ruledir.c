#include "fs/ruledir.h"

#include "fs/rulefile.h"

#include <fcntl.h>

#define MAX_TEMPFILES 256

struct PfRuleDir {
    pthread_mutex_t lock;  /* guards the table */
    GHashTable *tempfiles; /* of TempFile, by name */
};

/* A shared value. */
typedef struct {
    PfDraft *draft; /* which all its descriptors share */
    char *name;     /* a cell, under the draft's key */
} TempFile;

static void temp_file_clear(void *data)
{
    TempFile *file = data;
    pf_cell_remove(file->draft->place.fs->vault, file->name);
    pf_unref(file->draft);
}

static void add(PfRuleDir *dir, PfDraft *draft, char *name_cell)
{
    TempFile *file = pf_new(TempFile, temp_file_clear);
    *file = (TempFile){pf_ref(draft), name_cell};
    g_hash_table_replace(dir->tempfiles, file->name, file);
}

static char *name_cell(const PfDraft *draft, const char *name)
{
    return pf_cell_from(draft->place.fs->vault, PF_CELL_TEMPFILE, draft->key, name, strlen(name));
}

static void rule_dir_clear(void *data)
{
    g_hash_table_unref(((PfRuleDir *)data)->tempfiles);
}

PfRuleDir *pf_ruledir_new(PfVault *vault, GHashTable *drafts)
{
    PfRuleDir *dir = pf_new(PfRuleDir, rule_dir_clear);
    dir->tempfiles = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pf_unref);
    g_autoptr(GPtrArray) names = pf_vault_claim_all(vault, PF_CELL_TEMPFILE);
    PF_EACH (char, name, names) {
        PfDraft *draft = g_hash_table_lookup(drafts, &(uint64_t){pf_cell_key(name)});
        if (draft)
            add(dir, draft, name);
        else
            pf_cell_remove(vault, name);
    }
    return dir;
}

static PfDraft *find(const PfPlace *place, GError **error)
{
    PF_LOCK(&place->fs->rule_dir->lock);
    const TempFile *file = g_hash_table_lookup(place->fs->rule_dir->tempfiles, place->name);
    return file ? pf_ref(file->draft) : pf_fail_null(error, PF_ERROR_NOT_FOUND, "no such file");
}

bool pf_tempfile_exists(const PfPlace *place)
{
    pf_auto(PfDraft) draft = find(place, NULL);
    return draft;
}

/* A temporary file stores nothing, unless it has been renamed onto a rule while it was open. */
static bool store(PfDraft *draft, PfMoment moment, GError **error)
{
    if (draft->kind != PF_KIND_RULE || moment == PF_AT_WRITE || !draft->written)
        return true;
    pf_auto(PfText) bytes = pf_text_new(draft->bytes.str, draft->bytes.len);
    return pf_rulefile_write(&draft->place, draft->name, bytes, error);
}

const PfDraftType pf_temp_draft = {.id = PF_DRAFT_TEMP, .limit = PF_MIB, .store = store};

/* Makes or replaces a temporary file. */
static bool put(const PfPlace *place, const PfText *bytes, GError **error)
{
    PfRuleDir *dir = place->fs->rule_dir;
    PF_LOCK(&dir->lock);
    if (g_hash_table_size(dir->tempfiles) >= MAX_TEMPFILES &&
        !g_hash_table_contains(dir->tempfiles, place->name))
        return pf_fail(error, PF_ERROR_FULL, "rules/ holds its limit of %d temporary files",
                       MAX_TEMPFILES);
    pf_auto(PfDraft) draft = pf_draft_new(&pf_temp_draft, place, bytes, error);
    if (!draft)
        return false;
    pf_draft_save(draft);
    add(dir, draft, name_cell(draft, place->name));
    return true;
}

static bool move(const PfPlace *from, const PfPlace *to, GError **error)
{
    pf_auto(PfDraft) draft = find(from, error);
    if (!draft)
        return false;
    PfRuleDir *dir = from->fs->rule_dir;
    PF_LOCK(&dir->lock);
    add(dir, draft, name_cell(draft, to->name));
    g_hash_table_remove(dir->tempfiles, from->name);
    return true;
}

PfVersion *pf_tempfile_read(const PfPlace *place, GError **error)
{
    pf_auto(PfDraft) draft = find(place, error);
    return draft ? pf_version_new(pf_draft_copy(draft, 0, SIZE_MAX)) : NULL;
}

PfDraft *pf_tempfile_open(const PfPlace *place, int flags, GError **error)
{
    bool anew = (flags & O_TRUNC) || !pf_tempfile_exists(place);
    if (!pf_rulefile_check_writer(place, error) || (anew && !put(place, NULL, error)))
        return NULL;
    PfDraft *draft = find(place, error);
    /* It may have been renamed while nobody had it open. */
    if (draft)
        pf_draft_set_file(draft, place);
    return draft;
}

bool pf_tempfile_remove(const PfPlace *place, GError **error)
{
    PF_LOCK(&place->fs->rule_dir->lock);
    g_hash_table_remove(place->fs->rule_dir->tempfiles, place->name);
    return true;
}

GPtrArray *pf_list_rules(const PfPlace *place, GError **error)
{
    GPtrArray *names = pf_rulefile_list(place, error);
    GHashTableIter iter;
    PF_LOCK(&place->fs->rule_dir->lock);
    g_hash_table_iter_init(&iter, place->fs->rule_dir->tempfiles);
    for (void *name; names && g_hash_table_iter_next(&iter, &name, NULL);)
        pf_strings_add(names, "%s", (char *)name);
    return names;
}

bool pf_ruledir_rename(const PfPlace *from, const PfPlace *to, GError **error)
{
    bool from_rule = from->kind == PF_KIND_RULE;
    if (!pf_rulefile_check_writer(from, error))
        return false;
    if (from->kind == to->kind)
        return from_rule ? pf_rulefile_rename(from, to, error) : move(from, to, error);

    pf_auto(PfVersion) old =
        from_rule ? pf_rulefile_read(from, error) : pf_tempfile_read(from, error);
    if (!old)
        return false;
    return from_rule ? put(to, old->text, error)
                     : pf_rulefile_write(to, to->name, old->text, error) &&
                           pf_tempfile_remove(from, error);
}
