#include "base/report.h"

#include <inttypes.h>
#include <time.h>

#define GUTTER 2
#define WIDEST_COLUMN 48  /* a longer cell moves only its own row */
#define NARROWEST_WRAP 20 /* text is not wrapped into a narrower strip */
#define HANG 4            /* the indent of a line that continues another */

typedef struct {
    PfStyle style;
    size_t width;
    char text[];
} Cell;

static const char *const escapes[] = {
    [PF_BOLD] = "1",  [PF_DIM] = "2",  [PF_GOOD] = "32",
    [PF_WARN] = "33", [PF_BAD] = "31", [PF_ACCENT] = "36",
};

PfReport pf_report_new(bool colour, size_t width)
{
    return (PfReport){g_string_new(NULL), colour, width, NULL,
                      g_ptr_array_new_with_free_func(g_free)};
}

void pf_report_clear(PfReport *report)
{
    g_string_free(report->text, true);
    g_ptr_array_unref(report->cells);
}

static size_t width_of(const char *text, const char *end)
{
    size_t width = 0;
    for (; text < end; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : 1 + (size_t)g_unichar_iswide(c);
    }
    return width;
}

static void put(PfReport *report, PfStyle style, const char *text, const char *end)
{
    bool styled = report->colour && escapes[style] && text < end;
    if (styled)
        g_string_append_printf(report->text, "\033[%sm", escapes[style]);
    g_string_append_len(report->text, text, end - text);
    g_string_append(report->text, styled ? "\033[0m" : "");
}

static void pad(PfReport *report, size_t count)
{
    while (count--)
        g_string_append_c(report->text, ' ');
}

static void end_line(PfReport *report)
{
    GString *text = report->text;
    while (text->len && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

/* Only a path that is wider than a whole line is taken a folder at a time. */
static const char *end_of_word(const PfReport *report, const char *at)
{
    at += strspn(at, " ");
    const char *end = strchrnul(at, ' ');
    const char *slash = memchr(at, '/', (size_t)(end - at));
    return slash && width_of(at, end) > report->width ? slash + 1 : end;
}

/* `indent`, or as much of it as leaves room on the line for `width` columns. */
static size_t indent_for(const PfReport *report, size_t indent, size_t width)
{
    return width > report->width ? indent : MIN(indent, report->width - width);
}

/* Continues a line that has reached `column`, and further ones at `indent`. Returns the column. */
static size_t wrap(PfReport *report, PfStyle style, const char *text, size_t column, size_t indent)
{
    const char *start = text;
    for (const char *at = text, *end; *at; at = end) {
        end = end_of_word(report, at);
        column += width_of(at, end);
        const char *word = at + strspn(at, " ");
        if (report->width && column > report->width && at > start && *word) {
            put(report, style, start, at);
            end_line(report);
            start = word;
            column = indent_for(report, indent, width_of(word, end));
            pad(report, column);
            column += width_of(word, end);
        }
    }
    put(report, style, start, start + strlen(start));
    return column;
}

void pf_report_line(PfReport *report, PfStyle style, const char *format, ...)
{
    PF_FORMAT(raw, format);
    g_autofree char *line = pf_printable(raw, "");
    size_t indent = strspn(line, " ");
    wrap(report, style, line, 0, indent + (g_str_has_prefix(line + indent, "- ") ? 2 : HANG));
    end_line(report);
}

void pf_report_gap(PfReport *report)
{
    if (report->text->len && !g_str_has_suffix(report->text->str, "\n\n"))
        g_string_append_c(report->text, '\n');
}

void pf_report_verbatim(PfReport *report, PfStyle style, const char *text)
{
    g_autofree char *safe = pf_printable(text, "\n\t");
    size_t len = strlen(safe);
    put(report, style, safe, safe + len - (len && safe[len - 1] == '\n'));
    g_string_append(report->text, len ? "\n" : "");
}

void pf_report_list(PfReport *report, PfStyle style, const char *title, const cJSON *list)
{
    if (!list || !list->child)
        return;
    pf_report_gap(report);
    pf_report_line(report, style, "%s", title);
    for (const cJSON *item = list->child; item; item = item->next)
        pf_report_line(report, PF_PLAIN, "  - %s", item->valuestring);
}

void pf_report_table(PfReport *report, const char *align, const char *titles)
{
    g_auto(GStrv) words = g_strsplit(titles, " ", -1);
    report->align = align;
    PF_EACH_STRING (word, words)
        pf_report_cell(report, PF_BOLD, "%s", word);
}

void pf_report_cell(PfReport *report, PfStyle style, const char *format, ...)
{
    PF_FORMAT(raw, format);
    g_autofree char *text = pf_printable(raw, "");
    size_t len = strlen(text);
    Cell *cell = g_malloc(sizeof *cell + len + 1);
    cell->style = style;
    cell->width = width_of(text, text + len);
    memcpy(cell->text, text, len + 1);
    g_ptr_array_add(report->cells, cell);
}

/* The least room in which a cell of the last column reads well. */
static size_t room_to_wrap(const PfReport *report, const Cell *cell)
{
    size_t room = MIN(cell->width, NARROWEST_WRAP);
    for (const char *at = cell->text, *end; *at; at = end) {
        end = end_of_word(report, at);
        room = MAX(room, width_of(at + strspn(at, " "), end));
    }
    return room;
}

/*
 * On a terminal, a cell whose column is taken by the one before goes to that column of the next
 * line, and a cell that would cross the right edge goes to an indented line.
 */
static void put_row(PfReport *report, Cell **cells, const size_t *widths, size_t count)
{
    size_t column = 0;
    for (size_t i = 0, start = 0; i < count; start += widths[i++] + GUTTER) {
        const Cell *cell = cells[i];
        if (!*cell->text)
            continue;
        size_t at = start + (report->align[i] == 'r' ? widths[i] - MIN(cell->width, widths[i]) : 0);
        size_t room = i + 1 == count ? room_to_wrap(report, cell) : cell->width;
        size_t free_from = column ? column + GUTTER : 0;
        if (!report->width)
            at = MAX(at, free_from);
        else if (i && at + room > report->width)
            at = indent_for(report, HANG, room);
        if (at < free_from) {
            end_line(report);
            column = 0;
        }
        pad(report, at - column);
        column = wrap(report, cell->style, cell->text, at, MAX(at, HANG));
    }
    end_line(report);
}

/* The width of a column's title, or of its widest cell that is within `limit`. */
static size_t column_width(const GPtrArray *cells, size_t column, size_t count, size_t limit)
{
    size_t width = ((Cell *)cells->pdata[column])->width;
    for (size_t i = column; i < cells->len; i += count) {
        const Cell *cell = cells->pdata[i];
        width = MAX(width, cell->width > limit ? 0 : cell->width);
    }
    return width;
}

/* Narrows the widest columns until the titles fit on one line, and the last column can wrap. */
static void fit_columns(const PfReport *report, size_t *widths, size_t count)
{
    size_t last = count - 1;
    size_t limit = WIDEST_COLUMN;
    widths[last] = column_width(report->cells, last, count, WIDEST_COLUMN);
    size_t needed;
    do {
        needed = MIN(column_width(report->cells, last, count, SIZE_MAX), NARROWEST_WRAP);
        for (size_t i = 0; i < last; i++) {
            widths[i] = column_width(report->cells, i, count, limit);
            needed += widths[i] + GUTTER;
        }
    } while (report->width && needed > report->width && limit--);
}

void pf_report_table_end(PfReport *report)
{
    GPtrArray *cells = report->cells;
    size_t count = strlen(report->align);
    if (count && cells->len > count) {
        g_autofree size_t *widths = g_new0(size_t, count);
        fit_columns(report, widths, count);
        pf_report_gap(report);
        for (size_t i = 0; i + count <= cells->len; i += count)
            put_row(report, (Cell **)cells->pdata + i, widths, count);
    }
    g_ptr_array_set_size(cells, 0);
}

PfWord pf_word_count(int64_t number)
{
    PfWord word = {0};
    char digits[24];
    int len = g_snprintf(digits, sizeof digits, "%" PRId64, number);
    for (int i = 0, at = 0; i < len; i++) {
        if (i && (len - i) % 3 == 0)
            word.text[at++] = ',';
        word.text[at++] = digits[i];
    }
    return word;
}

PfWord pf_word_plural(int64_t count, const char *noun)
{
    PfWord word;
    g_snprintf(word.text, sizeof word.text, "%s %s%s", pf_word_count(count).text, noun,
               count == 1 ? "" : "s");
    return word;
}

PfWord pf_word_time(int64_t ms)
{
    PfWord word = {0};
    struct tm local;
    if (localtime_r(&(time_t){ms / 1000}, &local))
        strftime(word.text, sizeof word.text, "%F %T", &local);
    return word;
}

char *pf_report_join(const cJSON *list)
{
    g_auto(GStrv) strings = pf_json_to_strv(list);
    return strings ? g_strjoinv(", ", strings) : g_strdup("");
}
