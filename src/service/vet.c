/* Who may change which rules, and to what. */
#include "base/path.h"
#include "service/state.h"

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

bool pf_service_check_rule_name(PfService *service, const char *name, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(service, error);
    return world && check_name(world, name, error);
}

/* Judged on the text alone, so that the answer says nothing about what exists out there. */
static bool is_written_under_roots(PfService *service, const PfWorld *world, const char *path)
{
    PF_EACH_STRING (root, world->setup->settings->roots) {
        g_autofree char *expanded = pf_path_expand(service->folders.home, root);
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

bool pf_check_rule_path(PfService *service, const PfWorld *world, const char *written,
                        bool confined, GError **error)
{
    if (!*written || !pf_is_plain(written))
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.200s\" is no path: one is UTF-8 text with no control character",
                       written);
    g_autofree char *path = pf_path_expand(service->folders.home, written);
    if (confined && !is_written_under_roots(service, world, path))
        return refuse_outside(world, written, error);

    pf_auto(PfInputs) inputs = pf_inputs_new(service->sources);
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
                   "%.300s: %s", pf_path_shorten(service->folders.home, written), fault->message);
}

bool pf_service_check_caller(const PfService *service, const PfCaller *caller, GError **error)
{
    if (service->options.read_only)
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

bool pf_check_edits(PfService *service, const PfCaller *caller, const PfEdit *edits, size_t count,
                    GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(service, error);
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (const PfEdit *edit = edits; world && edit < edits + count; edit++) {
        bool adds = edit->kind == PF_EDIT_SET || edit->kind == PF_EDIT_APPEND;
        if (!check_allowed(caller, edit->name, error) ||
            ((adds || edit->kind == PF_EDIT_MOVE) && !check_name(world, edit->name, error)))
            return false;
        PF_EACH_STRING (path, adds ? edit->paths : NULL) {
            if (g_hash_table_add(checked, (char *)path) &&
                !pf_check_rule_path(service, world, path, caller->allowed, error)) {
                g_prefix_error(error, "%s%s", count > 1 ? edit->name : "", count > 1 ? ": " : "");
                return false;
            }
        }
    }
    return world;
}
