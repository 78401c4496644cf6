#include "rules/edit.h"

#include "source/decode.h"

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

GPtrArray *pf_edits_resolve(const PfRules *rules, const PfEdit *edits, size_t count, GError **error)
{
    g_autoptr(GPtrArray) deltas = pf_deltas_new();
    for (size_t i = 0; i < count; i++)
        if (!resolve(rules, &edits[i], deltas, error))
            return NULL;
    return g_steal_pointer(&deltas);
}

char **pf_rule_parse_lines(const char *text, size_t len)
{
    GPtrArray *paths = pf_strings_new();
    g_autofree char *copy = g_strndup(text, len);
    for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));)
        if (*g_strstrip(line))
            g_ptr_array_add(paths, g_strdup(line));
    return pf_strings_end(paths);
}

char **pf_rule_parse_bytes(const char *bytes, size_t len, bool whole, GError **error)
{
    pf_auto(PfText) raw = pf_text_new(bytes, len);
    pf_auto(PfText) text = pf_decode(raw, NULL);
    if (!text) { /* perhaps only because the write ended inside a character */
        const char *newline = memrchr(bytes, '\n', len);
        pf_auto(PfText) lines = pf_text_new(bytes, whole     ? len
                                                   : newline ? (size_t)(newline + 1 - bytes)
                                                             : 0);
        text = pf_decode(lines, error);
    }
    if (!text)
        return NULL;
    const char *last = strrchr(text->str, '\n');
    return pf_rule_parse_lines(text->str, whole  ? text->len
                                          : last ? (size_t)(last - text->str)
                                                 : 0);
}

PfText *pf_rule_format_lines(char *const *paths)
{
    GString *text = g_string_new(NULL);
    PF_EACH_STRING (path, paths)
        g_string_append_c(g_string_append(text, path), '\n');
    return pf_text_take(text);
}
