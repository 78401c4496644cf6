#include "rules/lines.h"

#include "base/strings.h"
#include "source/decode.h"

char **pf_lines_split(const char *text, size_t len)
{
    GPtrArray *lines = pf_strings_new();
    g_autofree char *copy = g_strndup(text, len);
    for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));)
        if (*g_strstrip(line))
            g_ptr_array_add(lines, g_strdup(line));
    return pf_strings_end(lines);
}

static size_t finished_length(const char *bytes, size_t len, bool whole)
{
    const char *newline = memrchr(bytes, '\n', len);
    return whole ? len : newline ? (size_t)(newline + 1 - bytes) : 0;
}

char **pf_lines_decode(const char *bytes, size_t len, bool whole, GError **error)
{
    pf_auto(PfText) raw = pf_text_new(bytes, len);
    pf_auto(PfText) text = pf_decode(raw, NULL);
    if (!text) { /* perhaps only because the write ended inside a character */
        pf_auto(PfText) finished = pf_text_new(bytes, finished_length(bytes, len, whole));
        text = pf_decode(finished, error);
    }
    return text ? pf_lines_split(text->str, finished_length(text->str, text->len, whole)) : NULL;
}

PfText *pf_lines_join(char *const *lines)
{
    GString *text = g_string_new(NULL);
    PF_EACH_STRING (line, lines)
        g_string_append_c(g_string_append(text, line), '\n');
    return pf_text_take(text);
}
