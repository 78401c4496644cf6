/* Whether a rule may have an entry. */
#include "base/path.h"
#include "compose/pattern.h"
#include "snapshot/private.h"

/* Judged on the text alone, so that the answer says nothing about what exists out there. */
static bool is_written_under_roots(const PfSnapshot *snapshot, const char *path)
{
    PF_EACH_STRING (root, snapshot->parts.setup->settings->roots) {
        g_autofree char *expanded = pf_path_expand(snapshot->parts.home->folder, root);
        g_autofree char *folder = g_canonicalize_filename(expanded, NULL);
        g_autofree char *plain = g_canonicalize_filename(path, NULL);
        if (pf_path_below(folder, plain) && !strstr(path, "/../"))
            return true;
    }
    return false;
}

static bool refuse_outside(const PfSnapshot *snapshot, const char *written, GError **error)
{
    g_autofree char *roots = g_strjoinv(", ", snapshot->parts.setup->settings->roots);
    return pf_fail(error, PF_ERROR_DENIED,
                   "%s: outside the roots (%s); the owner can add its folder to \"roots\" "
                   "in " PF_SETTINGS_FILE,
                   written, roots);
}

static bool check_file(const PfSnapshot *snapshot, const char *written, bool confined,
                       GError **error)
{
    if (!*written || !pf_is_plain(written))
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.200s\" is no path: one is UTF-8 text with no control character",
                       written);
    g_autofree char *path = pf_path_expand(snapshot->parts.home->folder, written);
    if (confined && !is_written_under_roots(snapshot, path))
        return refuse_outside(snapshot, written, error);

    pf_auto(PfInputs) inputs = pf_inputs_new(snapshot->parts.home->sources);
    PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    g_autoptr(GError) fault = NULL;
    PfPlacement placement;
    bool inside = pf_bounds_check(snapshot->parts.setup->bounds, file, NULL,
                                  (PfConfinement){.roots = confined}, &placement, &fault);
    if (confined && !inside)
        return refuse_outside(snapshot, written, error);
    if (inside && pf_file_decoded(file, &fault))
        return true;
    return pf_fail(error, (PfError)fault->code == PF_ERROR_FAILED ? PF_ERROR_INVALID : fault->code,
                   "%.300s: %s", pf_path_shorten(snapshot->parts.home->folder, written),
                   fault->message);
}

static bool check_path(const PfSnapshot *snapshot, const char *written, bool confined,
                       GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (check_file(snapshot, written, confined, &fault))
        return true;
    if (fault->code != PF_ERROR_NOT_FOUND || !pf_is_pattern(written)) {
        bool hints = fault->code == PF_ERROR_NOT_FOUND && pf_path_hints_at_condition(written);
        return pf_fail(error, (PfError)fault->code, "%s%s", fault->message,
                       hints ? "; a condition is \"if ROUTER:KEY\" or \"unless ROUTER:KEY\"" : "");
    }
    pf_auto(PfInputs) inputs = pf_inputs_new(snapshot->parts.home->sources);
    g_autofree char *pattern = pf_path_expand(snapshot->parts.home->folder, written);
    g_autoptr(GPtrArray) matches = pf_pattern_files(inputs, pattern);
    PF_EACH (char, match, matches)
        if (!check_file(snapshot, match, confined, error))
            return false;
    return matches->len || pf_fail(error, PF_ERROR_NOT_FOUND, "%s", fault->message);
}

bool pf_snapshot_check_router(const PfSnapshot *snapshot, const char *name, GError **error)
{
    const char *const *known = pf_snapshot_router_names(snapshot);
    if (g_strv_contains(known, name))
        return true;
    g_autofree char *hint = pf_suggest(name, known);
    return pf_fail(error, PF_ERROR_INVALID, "unknown router \"%s\"%s", name, hint);
}

static bool check_conditions(const PfSnapshot *snapshot, const PfEntry *entry, GError **error)
{
    if (entry->fault)
        return pf_fail(error, PF_ERROR_INVALID, "%s", entry->fault);
    PF_EACH (PfCondition, condition, entry->conditions) {
        if (!pf_snapshot_check_router(snapshot, condition->router, error))
            return false;
        if (!pf_is_plain(condition->key) || strlen(condition->key) > PF_MAX_NAME)
            return pf_fail(error, PF_ERROR_INVALID,
                           "a key has at most %d bytes of UTF-8 and no control character",
                           PF_MAX_NAME);
    }
    return true;
}

bool pf_snapshot_check_entry(const PfSnapshot *snapshot, const char *text, bool confined,
                             GError **error)
{
    pf_auto(PfEntry) entry = pf_entry_parse(text);
    g_autoptr(GError) fault = NULL;
    if (check_conditions(snapshot, entry, &fault))
        return check_path(snapshot, entry->path, confined, error);
    /* What reads as a faulty condition may be part of a file's name. */
    return check_file(snapshot, text, confined, NULL) ||
           pf_fail(error, PF_ERROR_INVALID, "%.300s: %s", text, fault->message);
}
