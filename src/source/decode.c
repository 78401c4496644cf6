#include "source/decode.h"

#include "source/frontmatter.h"

static const struct {
    const char *mark;
    size_t len;
    const char *encoding;
} marks[] = {
    {"\xFF\xFE\0\0", 4, "UTF-32LE"}, {"\0\0\xFE\xFF", 4, "UTF-32BE"}, {"\xFF\xFE", 2, "UTF-16LE"},
    {"\xFE\xFF", 2, "UTF-16BE"},     {"\xEF\xBB\xBF", 3, "UTF-8"},
};

static PfText *convert(const char *bytes, size_t len, const char *encoding, GError **error)
{
    gsize used = 0;
    gsize size = 0;
    char *text = g_convert(bytes, (gssize)len, "UTF-8", encoding, &used, &size, NULL);
    if (text && used == len)
        return pf_text_adopt(text, size);
    g_free(text);
    g_autofree char *good = g_convert(bytes, (gssize)used, "UTF-8", encoding, NULL, &size, NULL);
    return pf_fail_null(error, PF_ERROR_INVALID, "line %zu is not valid %s",
                        pf_count_byte(good, good ? size : 0, '\n') + 1, encoding);
}

PfText *pf_decode(PfText *bytes, GError **error)
{
    size_t i = 0;
    while (i < G_N_ELEMENTS(marks) &&
           (bytes->len < marks[i].len || memcmp(bytes->str, marks[i].mark, marks[i].len) != 0))
        i++;
    pf_auto(PfText) text = i == G_N_ELEMENTS(marks)
                               ? pf_ref(bytes)
                               : convert(bytes->str + marks[i].len, bytes->len - marks[i].len,
                                         marks[i].encoding, error);
    const char *bad;
    if (!text || g_utf8_validate_len(text->str, text->len, &bad))
        return g_steal_pointer(&text);
    return pf_fail_null(error, PF_ERROR_INVALID, "line %zu %s; save it as UTF-8 text",
                        pf_count_byte(text->str, (size_t)(bad - text->str), '\n') + 1,
                        *bad ? "is not valid UTF-8" : "holds a NUL byte, as binary files do");
}

PfText *pf_tidy(const char *text, size_t len)
{
    while (len && g_ascii_isspace(text[len - 1]))
        len--;
    char *tidy = g_malloc(len + 1);
    char *out = tidy;
    for (const char *end = text + len; text < end;) {
        const char *crlf = memchr(text, '\r', (size_t)(end - text));
        size_t run = (size_t)((crlf ? crlf + 1 : end) - text);
        out = mempcpy(out, text, run);
        text += run;
        if (crlf && *text == '\n') /* in bounds, since the text does not end in a CR */
            out--;
    }
    *out = '\0';
    return pf_text_adopt(tidy, (size_t)(out - tidy));
}

const char *pf_next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

bool pf_ends_line(const char *at)
{
    at += strspn(at, " \t\r");
    return *at == '\n' || !*at;
}

const char *pf_skip_blank_lines(const char *line)
{
    while (*line && pf_ends_line(line))
        line = pf_next_line(line);
    return line;
}

bool pf_starts_include(const char *at)
{
    return strncmp(at, "<!--", 4) == 0 &&
           g_ascii_strncasecmp(at + 4 + strspn(at + 4, " \t\n"), "include:", 8) == 0;
}

static size_t lines_between(const char *start, const char *end)
{
    return pf_count_byte(start, (size_t)(end - start), '\n');
}

PfText *pf_prompt_text(const PfText *text, PfOrigin *origin)
{
    /* With no LF at all, a CR can only be the end of a line. */
    g_autofree char *lines =
        strchr(text->str, '\n') ? NULL : g_strdelimit(g_strdup(text->str), "\r", '\n');
    const char *whole = lines ? lines : text->str;
    const char *start = pf_skip_blank_lines(whole);
    PfMatter matter = pf_find_front_matter(start);
    *origin = (PfOrigin){
        .first_line = 1 + lines_between(whole, start),
        .matter_line = 1 + lines_between(whole, matter.start),
        .doubtful = matter.kind == PF_MATTER_DOUBTFUL,
    };
    if (matter.kind != PF_MATTER_METADATA)
        return pf_tidy(start, strlen(start));

    const char *rest = pf_skip_blank_lines(matter.end);
    origin->front_matter = pf_tidy(matter.start, (size_t)(matter.end - matter.start));
    origin->dropped_lines = lines_between(matter.start, rest);
    if (start == matter.start)
        return pf_tidy(rest, strlen(rest));
    g_autoptr(GString) kept = g_string_append(g_string_new_len(start, matter.start - start), rest);
    return pf_tidy(kept->str, kept->len);
}
