#include "service/caller.h"

#include <sys/random.h>

/* Processes share the journal, so a count would not do. */
int64_t pf_batch_new(void)
{
    int64_t batch = 0;
    return getrandom(&batch, sizeof batch, 0) > 0 ? batch : 0;
}

bool pf_check_rule_name(const PfSnapshot *snapshot, const char *name, GError **error)
{
    if (!pf_rule_check_name(name, error))
        return false;
    g_autofree char *router = g_strndup(name, strcspn(name, ":"));
    return pf_snapshot_check_router(snapshot, router, error);
}

static bool check_allowed(const PfCaller *caller, const char *name, GError **error)
{
    if (!caller->confined)
        return true;
    PF_EACH_STRING (prefix, caller->prefixes)
        if (g_str_has_prefix(name, prefix))
            return true;
    g_autofree char *prefixes = g_strjoinv(", ", caller->prefixes);
    return pf_fail(error, PF_ERROR_DENIED,
                   "changing \"%.255s\" is not allowed: this server was started with %s%s", name,
                   *prefixes ? "--allow for " : "no --allow", prefixes);
}

bool pf_authorize_edits(const PfSnapshot *snapshot, const PfCaller *caller, const PfEdit *edits,
                        size_t count, GError **error)
{
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (const PfEdit *edit = edits; edit < edits + count; edit++) {
        bool adds = edit->kind == PF_EDIT_SET || edit->kind == PF_EDIT_APPEND;
        if (!check_allowed(caller, edit->name, error) ||
            ((adds || edit->kind == PF_EDIT_MOVE) &&
             !pf_check_rule_name(snapshot, edit->name, error)))
            return false;
        PF_EACH_STRING (path, adds ? edit->paths : NULL) {
            if (g_hash_table_add(checked, (char *)path) &&
                !pf_snapshot_check_entry(snapshot, path, caller->confined, error)) {
                g_prefix_error(error, "%s%s", count > 1 ? edit->name : "", count > 1 ? ": " : "");
                return false;
            }
        }
    }
    return true;
}
