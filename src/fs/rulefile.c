#include "fs/rulefile.h"

#include "fs/rulename.h"
#include "rules/lines.h"

#include <fcntl.h>

/* Unlinks by one process with no longer gap than this are one change, as `rm rules/...` is. */
#define BATCH_GAP (2 * PF_SECOND)
/* The longest that a program takes from making a temporary file to renaming it. */
#define SAVE_GAP (10 * PF_SECOND)

/* The latest unlink of a rule. */
typedef struct {
    pid_t pid;
    int64_t time;
    int64_t batch;
    char *rule;
    char **paths;
} Removal;

/* The latest rule that was made, which may turn out to be the temporary file of a save. */
typedef struct {
    int64_t time;
    int64_t batch;
    char *rule;
} Creation;

struct PfRuleFiles {
    pthread_mutex_t lock; /* guards all below */
    Removal removal;
    Creation creation;
};

typedef struct {
    PfDraft draft;
    bool appends;
    int64_t batch;
    char **at_open; /* what a refusal goes back to; NULL for no rule */
    char **stored;  /* the draft's paths that are in the rule so far, or NULL */
    bool replaces;  /* the opener has just unlinked the rule, to write it anew */
} RuleDraft;

static void rule_files_clear(void *data)
{
    PfRuleFiles *files = data;
    g_free(files->creation.rule);
    g_free(files->removal.rule);
    g_strfreev(files->removal.paths);
}

PfRuleFiles *pf_rulefiles_new(void)
{
    return pf_new(PfRuleFiles, rule_files_clear);
}

static GPtrArray *change(const PfPlace *place, int64_t batch, PfEdit edit, GError **error)
{
    PfCaller caller = {.uid = place->uid, .via = "mount", .pid = place->pid, .batch = batch};
    return pf_service_change_rules(place->fs->service, &caller, &edit, 1, error);
}

static bool apply(const PfPlace *place, int64_t batch, PfEdit edit, GError **error)
{
    g_autoptr(GPtrArray) deltas = change(place, batch, edit, error);
    return deltas;
}

bool pf_rulefile_check_writer(const PfPlace *place, GError **error)
{
    return pf_service_check_reader(place->pid, error) &&
           pf_service_check_caller(place->fs->service, &(PfCaller){.uid = place->uid}, error);
}

bool pf_is_rule_file(const char *name)
{
    return !pf_is_temporary_name(name);
}

static PfRules *rules_for(const PfPlace *place, GError **error)
{
    return pf_service_check_reader(place->pid, error) ? pf_service_rules(place->fs->service, error)
                                                      : NULL;
}

GPtrArray *pf_rulefile_list(const PfPlace *place, GError **error)
{
    pf_auto(PfRules) rules = rules_for(place, error);
    if (!rules)
        return NULL;
    GPtrArray *names = pf_strings_new();
    for (size_t i = 0; i < pf_rules_count(rules); i++) {
        g_autofree char *rule = pf_rules_name(rules, i);
        g_ptr_array_add(names, pf_rule_to_file_name(rule));
    }
    return names;
}

static char **paths_at(const PfPlace *place, GError **error)
{
    pf_auto(PfRules) rules = rules_for(place, error);
    g_autofree char *rule = pf_rule_from_file_name(place->name);
    char **paths = rules ? pf_rules_get(rules, rule) : NULL;
    return paths || !rules ? paths
                           : pf_fail_null(error, PF_ERROR_NOT_FOUND, "there is no such rule");
}

PfVersion *pf_rulefile_read(const PfPlace *place, GError **error)
{
    g_auto(GStrv) paths = paths_at(place, error);
    return paths ? pf_version_new(pf_lines_join(paths)) : NULL;
}

static bool refuse_blank(GError **error)
{
    return pf_fail(error, PF_ERROR_INVALID, "it names no file; to delete a rule, use rm");
}

/* pf_draft_follow() reports an `rm` on the mount. This notices a rule removed in any other way. */
static bool check_not_removed(const RuleDraft *rule, const char *name, GError **error)
{
    if (!rule->stored && (!rule->at_open || rule->replaces))
        return true;
    pf_auto(PfRules) rules = pf_service_rules(rule->draft.place.fs->service, NULL);
    g_auto(GStrv) paths = rules ? pf_rules_get(rules, name) : NULL;
    return paths || !rules ||
           pf_fail(error, PF_ERROR_NOT_FOUND, "the rule was removed while this file was open");
}

/* Those of `paths` that an appender has yet to store. */
static char **unstored(const RuleDraft *rule, char **paths, GError **error)
{
    PF_EACH_STRING (stored, rule->stored)
        if (g_strcmp0(stored, *paths++) != 0)
            return pf_fail_null(error, PF_ERROR_INVALID,
                                "%s is stored, and cannot be changed by appending", stored);
    return paths;
}

static bool store(PfDraft *draft, PfMoment moment, GError **error)
{
    RuleDraft *rule = (RuleDraft *)draft;
    g_auto(GStrv) paths =
        pf_lines_decode(draft->bytes.str, draft->bytes.len, moment != PF_AT_WRITE, error);
    if (!paths)
        return false;
    if (!paths[0])
        return moment == PF_AT_WRITE || !draft->written || rule->appends || refuse_blank(error);
    if (pf_strv_equal(paths, rule->stored))
        return true;

    g_autofree char *name = pf_rule_from_file_name(draft->name);
    PfEdit edit = {.kind = rule->appends ? PF_EDIT_APPEND : PF_EDIT_SET,
                   .name = name,
                   .paths = rule->appends ? unstored(rule, paths, error) : paths};
    if (!edit.paths || !check_not_removed(rule, name, error) ||
        !apply(&draft->place, rule->batch, edit, error))
        return false;
    pf_set(&rule->stored, g_steal_pointer(&paths), g_strfreev);
    return true;
}

/* Takes back only what this descriptor did: what others stored since was acknowledged to them. */
static void retract(PfDraft *draft)
{
    const RuleDraft *rule = (RuleDraft *)draft;
    g_autofree char *name = pf_rule_from_file_name(draft->name);
    PfEdit edit = {PF_EDIT_RESTORE, name, rule->at_open, rule->stored, NULL};
    if (rule->appends)
        edit = (PfEdit){PF_EDIT_WITHDRAW, name, rule->stored, NULL, NULL};
    if (rule->stored || (rule->replaces && !rule->appends))
        apply(&draft->place, rule->batch, edit, NULL);
}

static void rule_draft_clear(PfDraft *draft)
{
    RuleDraft *rule = (RuleDraft *)draft;
    g_strfreev(rule->at_open);
    g_strfreev(rule->stored);
}

static GVariant *list_variant(char *const *list)
{
    return g_variant_new_maybe(G_VARIANT_TYPE_BYTESTRING_ARRAY,
                               list ? g_variant_new_bytestring_array((const char **)list, -1)
                                    : NULL);
}

static GVariant *save(const PfDraft *draft)
{
    const RuleDraft *rule = (const RuleDraft *)draft;
    return g_variant_new("(bbx@maay@maay)", rule->appends, rule->replaces, (gint64)rule->batch,
                         list_variant(rule->at_open), list_variant(rule->stored));
}

static void load(PfDraft *draft, GVariant *saved)
{
    RuleDraft *rule = (RuleDraft *)draft;
    g_autoptr(GVariant) at_open = NULL;
    g_autoptr(GVariant) stored = NULL;
    gboolean appends, replaces;
    g_variant_get(saved, "(bbxm@aaym@aay)", &appends, &replaces, &rule->batch, &at_open, &stored);
    rule->appends = appends;
    rule->replaces = replaces;
    rule->at_open = at_open ? g_variant_dup_bytestring_array(at_open, NULL) : NULL;
    rule->stored = stored ? g_variant_dup_bytestring_array(stored, NULL) : NULL;
}

static bool follows_removal(const Removal *removal, const PfPlace *place)
{
    return removal->rule && removal->pid == place->pid && pf_now() - removal->time < BATCH_GAP;
}

/* `install`, and `mv` from elsewhere, unlink before they write. A refusal undoes that too. */
static void adopt_removal(RuleDraft *rule, const char *name, const PfPlace *place)
{
    PfRuleFiles *files = place->fs->rule_files;
    PF_LOCK(&files->lock);
    rule->replaces = !rule->at_open && follows_removal(&files->removal, place) &&
                     g_str_equal(files->removal.rule, name);
    if (rule->replaces) {
        rule->at_open = g_strdupv(files->removal.paths);
        rule->batch = files->removal.batch;
    }
}

static void note_creation(PfRuleFiles *files, const char *rule, int64_t batch)
{
    PF_LOCK(&files->lock);
    g_free(files->creation.rule);
    files->creation = (Creation){pf_now(), batch, g_strdup(rule)};
}

/*
 * Some programs save NAME by writing NAME.2837461 and renaming that. It could be a rule's real
 * name, so it is stored; but the rename joins that change, and one undo takes back both.
 */
static int64_t rename_batch(PfRuleFiles *files, const char *source, const char *target)
{
    PF_LOCK(&files->lock);
    bool ends_save = g_strcmp0(files->creation.rule, source) == 0 &&
                     pf_now() - files->creation.time < SAVE_GAP &&
                     g_str_has_prefix(source, target) && source[strlen(target)] == '.';
    return ends_save ? files->creation.batch : 0;
}

const PfDraftType pf_rule_draft = {
    .id = PF_DRAFT_RULE,
    .save = save,
    .load = load,
    .size = sizeof(RuleDraft),
    .limit = PF_MIB,
    .store = store,
    .retract = retract,
    .clear = rule_draft_clear,
};

PfDraft *pf_rulefile_open(const PfPlace *place, int flags, GError **error)
{
    g_autofree char *name = pf_rule_from_file_name(place->name);
    if (!pf_rulefile_check_writer(place, error) ||
        !pf_service_check_rule_name(place->fs->service, name, error))
        return NULL;

    g_auto(GStrv) paths = paths_at(place, NULL);
    pf_auto(PfText) start = flags & (O_TRUNC | O_APPEND) ? NULL : pf_lines_join(paths);
    RuleDraft *rule = (RuleDraft *)pf_draft_new(&pf_rule_draft, place, start, error);
    if (!rule)
        return NULL;
    rule->appends = (flags & O_APPEND) && !(flags & O_TRUNC);
    rule->batch = pf_batch_new();
    rule->at_open = g_strdupv(paths);
    if (flags & O_EXCL)
        adopt_removal(rule, name, place);
    if (!paths)
        note_creation(place->fs->rule_files, name, rule->batch);
    return &rule->draft;
}

static int64_t removal_batch(const PfPlace *place)
{
    PfRuleFiles *files = place->fs->rule_files;
    PF_LOCK(&files->lock);
    return follows_removal(&files->removal, place) ? files->removal.batch : pf_batch_new();
}

bool pf_rulefile_remove(const PfPlace *place, GError **error)
{
    g_autofree char *rule = pf_rule_from_file_name(place->name);
    int64_t batch = removal_batch(place);
    g_autoptr(GPtrArray) deltas =
        change(place, batch, (PfEdit){.kind = PF_EDIT_REMOVE, .name = rule}, error);
    if (!deltas)
        return false;

    PfRuleFiles *files = place->fs->rule_files;
    PF_LOCK(&files->lock);
    g_free(files->removal.rule);
    g_strfreev(files->removal.paths);
    files->removal = (Removal){place->pid, pf_now(), batch, g_steal_pointer(&rule),
                               g_strdupv(((PfDelta *)deltas->pdata[0])->before)};
    return true;
}

bool pf_rulefile_write(const PfPlace *place, const char *name, const PfText *bytes, GError **error)
{
    g_autofree char *rule = pf_rule_from_file_name(name);
    g_auto(GStrv) paths = pf_lines_decode(bytes->str, bytes->len, true, error);
    return paths && (paths[0] || refuse_blank(error)) &&
           apply(place, 0, (PfEdit){.kind = PF_EDIT_SET, .name = rule, .paths = paths}, error);
}

bool pf_rulefile_rename(const PfPlace *from, const PfPlace *to, GError **error)
{
    g_autofree char *source = pf_rule_from_file_name(from->name);
    g_autofree char *target = pf_rule_from_file_name(to->name);
    return apply(to, rename_batch(to->fs->rule_files, source, target),
                 (PfEdit){.kind = PF_EDIT_MOVE, .name = target, .from = source}, error);
}
