#include "rules/edit.h"

static char **appended(char *const *paths, char *const *more)
{
    GPtrArray *all = pf_strings_new();
    pf_strings_extend_strv(all, paths);
    pf_strings_extend_strv(all, more);
    return pf_strings_end(all);
}

static char **withdrawn(char *const *paths, char *const *unwanted)
{
    g_autoptr(GPtrArray) left = pf_strings_new();
    pf_strings_extend_strv(left, paths);
    PF_EACH_STRING (path, unwanted) {
        guint i = left->len;
        while (i && !g_str_equal(left->pdata[i - 1], path))
            i--;
        if (i)
            g_ptr_array_remove_index(left, i - 1);
    }
    return left->len ? pf_strings_end(g_steal_pointer(&left)) : NULL;
}

static bool no_such_rule(const char *name, GError **error)
{
    return pf_fail(error, PF_ERROR_NOT_FOUND, "there is no rule \"%s\"", name);
}

static bool resolve(const PfRules *rules, const PfEdit *edit, GPtrArray *deltas, GError **error)
{
    g_auto(GStrv) before = pf_rules_get(rules, edit->name);
    g_auto(GStrv) after = NULL;
    switch (edit->kind) {
    case PF_EDIT_SET:
    case PF_EDIT_RESTORE:
        if (edit->expected && !pf_strv_equal(before, edit->expected))
            return true;
        after = g_strdupv((char **)edit->paths);
        break;
    case PF_EDIT_APPEND:
        after = appended(before, edit->paths);
        break;
    case PF_EDIT_WITHDRAW:
        after = withdrawn(before, edit->paths);
        break;
    case PF_EDIT_REMOVE:
        if (!before)
            return no_such_rule(edit->name, error);
        break;
    case PF_EDIT_MOVE:
        after = pf_rules_get(rules, edit->from);
        if (!after)
            return no_such_rule(edit->from, error);
        if (!g_str_equal(edit->from, edit->name))
            pf_deltas_add(deltas, edit->from, g_strdupv(after), NULL);
        break;
    }
    if (!pf_strv_equal(before, after))
        pf_deltas_add(deltas, edit->name, g_steal_pointer(&before), g_steal_pointer(&after));
    return true;
}

PfEdit *pf_edits_new(PfEditKind kind, const GPtrArray *deltas)
{
    PfEdit *edits = g_new(PfEdit, deltas->len);
    for (guint i = 0; i < deltas->len; i++) {
        const PfDelta *delta = deltas->pdata[i];
        edits[i] = (PfEdit){.kind = kind, .name = delta->name, .paths = delta->after};
    }
    return edits;
}

GPtrArray *pf_edits_resolve(const PfRules *rules, const PfEdit *edits, size_t count, GError **error)
{
    g_autoptr(GPtrArray) deltas = pf_deltas_new();
    for (size_t i = 0; i < count; i++)
        if (!resolve(rules, &edits[i], deltas, error))
            return NULL;
    return g_steal_pointer(&deltas);
}
