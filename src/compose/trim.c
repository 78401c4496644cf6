/* Keeping a file within maxFileChars. */
#include "compose/composer.h"

#include "compose/markdown.h"
#include "source/decode.h"

#define MAX_WHOLE_LINE 200 /* to leave out a longer one would lose too much */

static const char *start_of_line(const PfText *text, const char *at)
{
    const char *newline = memrchr(text->str, '\n', (size_t)(at - text->str));
    return newline ? newline + 1 : text->str;
}

/* Half of such a line could open or close a block that the whole line does not. */
static bool must_stay_whole(const char *line)
{
    size_t len = strcspn(line, "\n");
    return len <= MAX_WHOLE_LINE && pf_markdown_has_delimiter(line, len);
}

static PfOpenBlock open_at(const char *start, const char *end)
{
    pf_auto(PfText) before = pf_tidy(start, (size_t)(end - start));
    return pf_markdown_open_block(before);
}

/* Closes what `out` leaves open from the offset `from` on. */
static void close_block(GString *out, size_t from)
{
    g_auto(PfOpenBlock) block = open_at(out->str + from, out->str + out->len);
    if (block.closing)
        g_string_append_printf(out, "%s%s", out->str[out->len - 1] == '\n' ? "" : "\n",
                               block.closing);
}

/* About `kept` characters of `text`, with the marker between them and outside any block. */
static GString *cut(const PfText *text, size_t kept, const char *marker)
{
    const char *end = text->str + text->len;
    const char *head_end = g_utf8_offset_to_pointer(text->str, (glong)(kept - kept / 4));
    const char *tail = g_utf8_offset_to_pointer(end, -(glong)(kept / 4));
    if (must_stay_whole(start_of_line(text, head_end)))
        head_end = start_of_line(text, head_end);
    const char *tail_line = start_of_line(text, tail);
    if (tail > tail_line && must_stay_whole(tail_line))
        tail = tail_line = pf_next_line(tail);

    GString *out = g_string_new_len(text->str, head_end - text->str);
    close_block(out, 0);
    size_t from = g_string_append(out, marker)->len;
    if (tail < end && pf_markdown_has_delimiter(text->str, (size_t)(tail - text->str))) {
        g_auto(PfOpenBlock) block = open_at(text->str, tail_line);
        if (block.opening)
            g_string_append_printf(out, "%s\n%s", block.opening,
                                   tail > tail_line ? block.margin : "");
    }
    close_block(g_string_append_len(out, tail, end - tail), from);
    return out;
}

PfText *pf_trim(const PfText *text, size_t limit)
{
    size_t chars = text->len > limit ? pf_count_chars(text->str, text->len) : 0;
    if (chars <= limit)
        return NULL;
    g_autoptr(GString) marker = g_string_new("\n");
    if (limit < 256)
        pf_append_marker(marker, "trimmed");
    else
        pf_append_marker(marker, "trimmed here; the file has %zu characters", chars);
    g_string_append_c(marker, '\n');

    /* Lines that close and reopen a block need room too. The doubling step bounds the tries. */
    for (size_t kept = limit - marker->len, step = 8;; step *= 2) {
        pf_auto(PfText) trimmed = pf_text_take(cut(text, kept, marker->str));
        size_t size = pf_count_chars(trimmed->str, trimmed->len);
        if (size <= limit)
            return g_steal_pointer(&trimmed);
        kept -= MIN(kept, MAX(size - limit, step));
    }
}
