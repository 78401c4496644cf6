/* The one way that rules change: check, lock, reread, write, and journal. */
#include "base/io.h"
#include "base/path.h"
#include "engine/state.h"

#include <inttypes.h>
#include <pwd.h>
#include <unistd.h>

#define PATIENCE (10 * PF_SECOND)

static bool check_name(const PfWorld *world, const char *name, GError **error)
{
    if (!pf_rule_check_name(name, error))
        return false;
    g_autofree char *router = g_strndup(name, strcspn(name, ":"));
    const char *const *known = (const char **)world->order->pdata;
    return g_strv_contains(known, router) ||
           pf_fail(error, PF_ERROR_INVALID, "unknown router \"%s\"; did you mean \"%s\"?", router,
                   pf_nearest(router, known));
}

bool pf_engine_check_rule_name(PfEngine *engine, const char *name, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    return world && check_name(world, name, error);
}

/* Judged on the text alone, so that the answer says nothing about what exists out there. */
static bool is_written_under_roots(PfEngine *engine, const PfWorld *world, const char *path)
{
    PF_EACH_STRING (root, world->setup->settings->roots) {
        g_autofree char *expanded = pf_path_expand(engine->folders.home, root);
        g_autofree char *folder = g_canonicalize_filename(expanded, NULL);
        g_autofree char *plain = g_canonicalize_filename(path, NULL);
        if (pf_path_below(folder, plain) && !strstr(path, "/../"))
            return true;
    }
    return false;
}

static bool refuse_outside(const PfWorld *world, const char *written, GError **error)
{
    g_autofree char *roots = g_strjoinv(", ", world->setup->settings->roots);
    return pf_fail(error, PF_ERROR_DENIED,
                   "%s: outside the roots (%s); the owner can add its folder to \"roots\" "
                   "in " PF_SETTINGS_FILE,
                   written, roots);
}

bool pf_check_rule_path(PfEngine *engine, const PfWorld *world, const char *written, bool confined,
                        GError **error)
{
    if (!*written || !pf_is_plain(written))
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.200s\" is no path: one is UTF-8 text with no control character",
                       written);
    g_autofree char *path = pf_path_expand(engine->folders.home, written);
    if (confined && !is_written_under_roots(engine, world, path))
        return refuse_outside(world, written, error);

    pf_auto(PfInputs) inputs = pf_inputs_new(engine->sources);
    PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    g_autoptr(GError) fault = NULL;
    PfPlacement placement;
    bool inside = pf_bounds_check(world->setup->bounds, file, NULL,
                                  (PfConfinement){.roots = confined}, &placement, &fault);
    if (confined && !inside)
        return refuse_outside(world, written, error);
    if (inside && pf_file_decoded(file, &fault))
        return true;
    return pf_fail(error, (PfError)fault->code == PF_ERROR_FAILED ? PF_ERROR_INVALID : fault->code,
                   "%.300s: %s", pf_path_shorten(engine->folders.home, written), fault->message);
}

bool pf_engine_check_caller(const PfEngine *engine, const PfCaller *caller, GError **error)
{
    if (engine->options.read_only)
        return pf_fail(error, PF_ERROR_READ_ONLY, "the rules are frozen by --read-only");
    return pf_is_owner(caller->uid) ||
           pf_fail(error, PF_ERROR_DENIED, "only the owner of the mount changes rules");
}

static bool check_allowed(const PfCaller *caller, const char *name, GError **error)
{
    if (!caller->allowed)
        return true;
    PF_EACH_STRING (prefix, caller->allowed)
        if (g_str_has_prefix(name, prefix))
            return true;
    g_autofree char *prefixes = g_strjoinv(", ", caller->allowed);
    return pf_fail(error, PF_ERROR_DENIED,
                   "changing \"%.255s\" is not allowed: this server was started with %s%s", name,
                   *prefixes ? "--allow for " : "no --allow", prefixes);
}

static bool check_edits(PfEngine *engine, const PfCaller *caller, const PfEdit *edits, size_t count,
                        GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (const PfEdit *edit = edits; world && edit < edits + count; edit++) {
        bool adds = edit->kind == PF_EDIT_SET || edit->kind == PF_EDIT_APPEND;
        if (!check_allowed(caller, edit->name, error) ||
            ((adds || edit->kind == PF_EDIT_MOVE) && !check_name(world, edit->name, error)))
            return false;
        PF_EACH_STRING (path, adds ? edit->paths : NULL) {
            if (g_hash_table_add(checked, (char *)path) &&
                !pf_check_rule_path(engine, world, path, caller->allowed, error)) {
                g_prefix_error(error, "%s%s", count > 1 ? edit->name : "", count > 1 ? ": " : "");
                return false;
            }
        }
    }
    return world;
}

/* One change under way. Either `edits` or `undo` says what it is. */
typedef struct {
    PfEngine *engine;
    const PfCaller *caller;
    const PfEdit *edits;
    size_t count;
    bool undo;
    int64_t to;
    PfRulebook *book; /* what it is being made to */
    bool overtaken;   /* the file changed under it, so it starts again */
} Change;

static GPtrArray *plan_undo(Change *change, int64_t *to, GError **error)
{
    g_autoptr(GPtrArray) past = pf_journal_rewind(change->engine->journal, to, error);
    if (!past)
        return NULL;
    g_autofree PfEdit *edits = g_new0(PfEdit, past->len);
    for (guint i = 0; i < past->len; i++) {
        const PfDelta *delta = past->pdata[i];
        if (!pf_rule_check_name(delta->name, error))
            return NULL;
        edits[i] = (PfEdit){.kind = PF_EDIT_RESTORE, .name = delta->name, .paths = delta->after};
    }
    return pf_edits_resolve(change->book->rules, edits, past->len, error);
}

/* Editors do not take our lock, so this is the last look before the rename. */
static bool is_undisturbed(void *data, GError **error)
{
    Change *change = data;
    pf_sources_sync(change->engine->sources);
    change->overtaken = !pf_inputs_hold_settled(change->book->inputs);
    return !change->overtaken ||
           pf_fail(error, PF_ERROR_BUSY, "%s is being written by another program; try again",
                   change->book->path);
}

/* Looking a name up rereads the user database, and nearly every change is by the same user. */
static const char *user_name(PfEngine *engine, uid_t uid)
{
    if (!engine->changer || engine->changer_uid != uid) {
        char buffer[4096];
        struct passwd entry;
        struct passwd *user = NULL;
        getpwuid_r(uid, &entry, buffer, sizeof buffer, &user);
        g_free(engine->changer);
        engine->changer = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        engine->changer_uid = uid;
    }
    return engine->changer;
}

static void journal(Change *change, const GPtrArray *deltas, PfRules *rules, int64_t to)
{
    PfEngine *engine = change->engine;
    const PfCaller *caller = change->caller;
    g_autofree char *undo =
        change->undo ? g_strdup_printf("%s undo to %" PRId64, caller->via, to) : NULL;
    PfOrigin origin = {user_name(engine, caller->uid), undo ? undo : caller->via, caller->batch,
                       undo && change->to < 0 ? to : -1};
    /* If the journal is behind, or this fails, the change is logged later as an outside edit. */
    if (!(change->book->journalled || change->book->fault) ||
        !pf_journal_add(engine->journal, &origin, deltas, pf_rules_fingerprint(rules), NULL))
        return;
    PF_LOCK(&engine->lock);
    pf_replace(&engine->written, rules);
}

static bool store(Change *change, PfRules *rules, GError **error)
{
    PfEngine *engine = change->engine;
    PfText *text = pf_rules_text(rules);
    const PfFile *file = pf_inputs_files(change->book->inputs)->pdata[0];
    if (text->len > PF_MAX_DATA)
        return pf_fail(error, PF_ERROR_TOO_BIG, "the rules would be over the limit of %zu MiB",
                       PF_MAX_DATA / PF_MIB);
    g_autofree char *folder = g_path_get_dirname(file->real);
    if (!engine->changes++)
        pf_io_remove_leftovers(folder);
    if (!pf_io_replace(file->real, text, (PfReplace){true, is_undisturbed, change}, error))
        return false;
    pf_sources_expect(engine->sources, change->book->path, text);
    return true;
}

static GPtrArray *attempt(Change *change, GError **error)
{
    PfEngine *engine = change->engine;
    pf_auto(PfWorld) before = pf_world_require(engine, error);
    pf_autofd int lock = before ? pf_rulebook_lock(before->book, PATIENCE, error) : -1;
    pf_auto(PfWorld) world = lock >= 0 ? pf_world_require(engine, error) : NULL;
    if (!world)
        return NULL;
    PfRulebook *book = change->book = world->book;
    if (book->fault && !book->missing)
        return pf_fail_null(error, PF_ERROR_FAILED, "%s; mend the file before changing rules",
                            book->fault->message);
    if (!pf_rulebook_journal(engine, book, true, change->undo ? error : NULL) && change->undo)
        return NULL;

    int64_t to = change->to;
    g_autoptr(GPtrArray) deltas =
        change->undo ? plan_undo(change, &to, error)
                     : pf_edits_resolve(book->rules, change->edits, change->count, error);
    if (!deltas || change->caller->dry_run)
        return g_steal_pointer(&deltas);
    if (!deltas->len && !book->fault)
        return is_undisturbed(change, error) ? g_steal_pointer(&deltas) : NULL;
    pf_auto(PfRules) rules = pf_rules_apply(book->rules, deltas);
    if (!store(change, rules, error))
        return NULL;
    journal(change, deltas, rules, to);
    return g_steal_pointer(&deltas);
}

static GPtrArray *commit(Change *change, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + 3 * PF_SECOND; /* outlasts an abandoned save */
    PF_LOCK(&change->engine->changing);
    for (;; g_usleep(PF_MS)) {
        g_autoptr(GError) failure = NULL;
        change->overtaken = false;
        GPtrArray *deltas = attempt(change, &failure);
        if (failure && change->overtaken && g_get_monotonic_time() < deadline)
            continue;
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return deltas;
    }
}

GPtrArray *pf_engine_change_rules(PfEngine *engine, const PfCaller *caller, const PfEdit *edits,
                                  size_t count, GError **error)
{
    if (!pf_engine_check_caller(engine, caller, error) ||
        !check_edits(engine, caller, edits, count, error))
        return NULL;
    return commit(&(Change){engine, caller, .edits = edits, .count = count}, error);
}

GPtrArray *pf_engine_undo(PfEngine *engine, const PfCaller *caller, int64_t to, GError **error)
{
    if (!pf_engine_check_caller(engine, caller, error))
        return NULL;
    return commit(&(Change){engine, caller, .undo = true, .to = to}, error);
}

cJSON *pf_engine_rule_log(PfEngine *engine, int64_t limit, GError **error)
{
    return pf_engine_ready(engine, error) ? pf_journal_list(engine->journal, limit, error) : NULL;
}
