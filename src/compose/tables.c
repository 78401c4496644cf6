#include "compose/tables.h"

#include "source/decode.h"

#define MAX_COLUMNS 64
#define MARGIN " \t>" /* what puts a table under a list item or in a quotation */

/* Signs that stand in for those of a table, when it is drawn or typed in another script. */
static const struct {
    const char *signs;
    char plain;
} stand_ins[] = {
    {"｜│┃║", '|'},
    {"─━═", '-'},
    {"┌┬┐├┼┤└┴┘╔╦╗╠╬╣╚╩╝╭╮╰╯", '+'},
    {"\u00A0\u202F\u3000", ' '},
    {"\uFEFF\u200B", '\0'},
};

typedef struct {
    GString *out;
    GArray *lines;
    guint number; /* of the line being read */
    bool in_table;
} Writer;

static char *with_plain_signs(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        size_t i = 0;
        size_t len = (size_t)(g_utf8_next_char(at) - at);
        while (len > 1 && i < G_N_ELEMENTS(stand_ins) &&
               !memmem(stand_ins[i].signs, strlen(stand_ins[i].signs), at, len))
            i++;
        if (len == 1 || i == G_N_ELEMENTS(stand_ins))
            g_string_append_len(out, at, (gssize)len);
        else if (stand_ins[i].plain)
            g_string_append_c(out, stand_ins[i].plain);
    }
    return g_string_free(out, false);
}

static bool is_blank(const char *line)
{
    line += strspn(line, MARGIN);
    return *line == '\n' || !*line;
}

static bool has_pipe(const char *line)
{
    return line[strcspn(line, "|\n")] == '|';
}

/* A row of dashes of any kind. */
static bool is_ruler(const char *line)
{
    size_t len = strcspn(line, "\n");
    return strspn(line, "|+-=:–—" MARGIN) == len && strcspn(line, "|+\n") < len &&
           strcspn(line, "-=–—\n") < len;
}

/* A dot within a word, as in notes.md, tells a row with a ruler under it from a new header. */
static bool names_a_file(const char *line)
{
    for (; *line && *line != '\n'; line++)
        if (*line == '.' && g_ascii_isalpha(line[1]))
            return true;
    return false;
}

static void end_line(Writer *writer)
{
    g_string_append_c(writer->out, '\n');
    g_array_append_val(writer->lines, writer->number);
}

/* From the inside of [[target#heading|label]], writes an ordinary link. */
static void append_wiki_link(GString *out, const char *inside, size_t len)
{
    g_autofree char *target = g_strndup(inside, len);
    const char *bar = strchr(target, '|');
    g_autofree char *label = g_strdelimit(g_strdup(bar ? bar + 1 : target), "|", ' ');
    target[strcspn(target, "#|\\")] = '\0';
    g_string_append_printf(out, "[%s](", label);
    g_string_append_uri_escaped(out, g_strstrip(target), "/", true);
    g_string_append_c(out, ')');
}

static void append_row(Writer *writer, const char *line, const char *end)
{
    for (const char *open; (open = memmem(line, (size_t)(end - line), "[[", 2));) {
        size_t len = strcspn(open + 2, "[]\n");
        bool is_link = strncmp(open + 2 + len, "]]", 2) == 0;
        bool embeds = is_link && open > line && open[-1] == '!';
        g_string_append_len(writer->out, line, open - line - embeds + !is_link);
        if (is_link)
            append_wiki_link(writer->out, open + 2, len);
        line = is_link ? open + len + 4 : open + 1;
    }
    g_string_append_len(writer->out, line, end - line);
    end_line(writer);
}

/* Parts the header from any text right above it, and gives it a ruler that is wide enough. */
static void start_table(Writer *writer, const char *line, const char *end)
{
    gssize margin = (gssize)strspn(line, MARGIN);
    size_t columns = pf_count_byte(line, (size_t)(end - line), '|') + 1;
    g_string_append_len(writer->out, line, margin);
    end_line(writer);
    append_row(writer, line, end);
    g_string_append_len(writer->out, line, margin);
    for (size_t i = 0; i < MIN(columns, MAX_COLUMNS); i++)
        g_string_append(writer->out, "|---");
    end_line(writer);
    writer->in_table = true;
}

/* A table goes on over blank lines and rulers, up to other text or the next header. */
static void take_line(Writer *writer, const char *line, PfHeaderFunc *is_header)
{
    const char *end = strchrnul(line, '\n');
    if (is_ruler(line) || (writer->in_table && is_blank(line)))
        return;
    if (!has_pipe(line)) {
        if (writer->in_table)
            end_line(writer);
        writer->in_table = false;
        g_string_append_len(writer->out, line, end - line);
        end_line(writer);
    } else if (writer->in_table
                   ? is_ruler(pf_next_line(line)) && !names_a_file(line)
                   : is_ruler(pf_next_line(line)) || is_header(line, (size_t)(end - line))) {
        start_table(writer, line, end);
    } else {
        append_row(writer, line, end);
    }
}

/* Comments go here, since md4c is told to ignore HTML, which would hide a fence under a tag. */
GString *pf_tables_regularise(const char *markdown, PfHeaderFunc *is_header, GArray *lines)
{
    g_autofree char *text = with_plain_signs(markdown);
    Writer writer = {g_string_new(NULL), lines, 1, false};
    const char *last_close = g_strrstr(text, "-->");
    for (const char *line = text, *next; *line; line = next) {
        const char *start = line + strspn(line, " ");
        bool is_comment = strncmp(start, "<!--", 4) == 0 && last_close && start < last_close;
        next = pf_next_line(is_comment ? strstr(start, "-->") : line);
        if (!is_comment)
            take_line(&writer, line, is_header);
        writer.number += (guint)pf_count_byte(line, (size_t)(next - line), '\n');
    }
    return writer.out;
}
