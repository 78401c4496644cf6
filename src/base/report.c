#include "base/report.h"

#include <inttypes.h>
#include <time.h>

#define GUTTER 2
#define WIDEST_COLUMN 32 /* a longer cell pushes only its own row */
#define NARROWEST_WRAP 20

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

/* A path that is wider than `room` is taken a folder at a time. */
static const char *end_of_word(const char *at, size_t room)
{
    at += strspn(at, " ");
    const char *end = strchrnul(at, ' ');
    const char *slash = memchr(at, '/', (size_t)(end - at));
    return slash && width_of(at, end) > room ? slash + 1 : end;
}

/* Finishes a line that has reached `column`. Further lines start at `indent`. */
static void wrap(PfReport *report, PfStyle style, const char *text, size_t column, size_t indent)
{
    bool wraps = report->width >= indent + NARROWEST_WRAP;
    const char *start = text;
    for (const char *at = text, *end; wraps && *at; at = end) {
        end = end_of_word(at, report->width - indent);
        column += width_of(at, end);
        if (column > report->width && at > start) {
            put(report, style, start, at);
            end_line(report);
            pad(report, indent);
            start = at + strspn(at, " ");
            column = indent + width_of(start, end);
        }
    }
    put(report, style, start, start + strlen(start));
    end_line(report);
}

void pf_report_line(PfReport *report, PfStyle style, const char *format, ...)
{
    PF_FORMAT(raw, format);
    g_autofree char *line = pf_printable(raw, "");
    wrap(report, style, line, 0, strspn(line, " -"));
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

static void put_row(PfReport *report, Cell **cells, const size_t *widths, size_t count)
{
    size_t column = 0;
    for (size_t i = 0, start = 0; i < count; start += widths[i++] + GUTTER) {
        const Cell *cell = cells[i];
        size_t slack = report->align[i] == 'r' ? widths[i] - MIN(cell->width, widths[i]) : 0;
        size_t at = MAX(start + slack, i ? column + GUTTER : 0);
        pad(report, at - column);
        if (i + 1 == count)
            wrap(report, cell->style, cell->text, at, start);
        else
            put(report, cell->style, cell->text, cell->text + strlen(cell->text));
        column = at + cell->width;
    }
}

void pf_report_table_end(PfReport *report)
{
    GPtrArray *cells = report->cells;
    size_t count = strlen(report->align);
    g_autofree size_t *widths = g_new0(size_t, count);
    for (size_t i = 0; count && i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        widths[i % count] = MAX(widths[i % count], cell->width > WIDEST_COLUMN ? 0 : cell->width);
    }
    if (cells->len > count)
        pf_report_gap(report);
    for (size_t i = 0; cells->len > count && i + count <= cells->len; i += count)
        put_row(report, (Cell **)cells->pdata + i, widths, count);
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
