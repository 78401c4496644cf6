#include "compose/registry.h"

#include "base/strings.h"
#include "source/decode.h"

#include <md4c.h>

typedef struct {
    PfRegistry *registry;
    int name_column; /* -1 until the table's header has been met */
    int file_column;
    GPtrArray *texts;   /* of the row's cells so far */
    GPtrArray *targets; /* the same cells, but only the target of a link, or a code span */
    GString *text;
    GString *path; /* the same, with the underscores that Markdown takes for emphasis */
    char *link;
} Reader;

static bool is_blank(const char *line)
{
    line += strspn(line, " \t");
    return *line == '\n' || !*line;
}

static bool has_pipe(const char *line)
{
    return line[strcspn(line, "|\n")] == '|';
}

/* The row of dashes under a table's header. */
static bool is_ruler(const char *line)
{
    size_t len = strcspn(line, "\n");
    return has_pipe(line) && memchr(line, '-', len) && strspn(line, "|-: \t>") == len;
}

/*
 * People's tables are looser than md4c's. Parts a header from a title right above it, lengthens
 * short dashes, and closes up blank lines between rows. None of that moves a code fence. Comments
 * go here, since md4c is told to ignore HTML, which would hide a fence right under a tag.
 */
static GString *regularise(const char *text)
{
    GString *out = g_string_new(NULL);
    bool in_table = false;
    const char *last_close = g_strrstr(text, "-->");
    for (const char *line = text, *next; *line; line = next) {
        const char *start = line + strspn(line, " ");
        if (strncmp(start, "<!--", 4) == 0 && last_close && start < last_close) {
            next = pf_next_line(strstr(start, "-->"));
            continue;
        }
        if (in_table && is_blank(line)) {
            for (next = line; *next && is_blank(next);)
                next = pf_next_line(next);
            in_table = has_pipe(next);
            g_string_append(out, in_table ? "" : "\n");
            continue;
        }
        next = pf_next_line(line);
        bool ruler = is_ruler(line);
        in_table = ruler || (in_table && has_pipe(line));
        if (!ruler && has_pipe(line) && is_ruler(next))
            g_string_append_c(out, '\n');
        for (const char *at = line; at < next; at++)
            g_string_append_len(out, ruler && *at == '-' ? "---" : at, ruler && *at == '-' ? 3 : 1);
    }
    return out;
}

static int find_column(const GPtrArray *cells, const char *title, const char *other)
{
    for (guint i = 0; i < cells->len; i++)
        if (!g_ascii_strcasecmp(cells->pdata[i], title) ||
            !g_ascii_strcasecmp(cells->pdata[i], other))
            return (int)i;
    return -1;
}

/* The header need not be the first row, which may be a title. */
static void end_row(Reader *reader)
{
    if (reader->name_column < 0 || reader->file_column < 0) {
        reader->name_column = find_column(reader->texts, "project", "progetto");
        reader->file_column = find_column(reader->texts, "file", "file");
    } else if ((guint)MAX(reader->name_column, reader->file_column) < reader->texts->len) {
        const char *name = reader->texts->pdata[reader->name_column];
        const char *file = reader->targets->pdata[reader->file_column];
        if (*name && strlen(name) <= PF_MAX_NAME && *file) {
            g_ptr_array_add(reader->registry->names, g_strdup(name));
            g_ptr_array_add(reader->registry->files, g_strdup(file));
            pf_matcher_add(reader->registry->matcher, name);
        }
    }
    g_ptr_array_set_size(reader->texts, 0);
    g_ptr_array_set_size(reader->targets, 0);
}

static char *trimmed(const char *text)
{
    return g_strstrip(g_strdup(text));
}

/* Underscores around a whole path are emphasis, but those in pkg/__init__.md are part of it. */
static char *target_of(const Reader *reader)
{
    if (reader->link)
        return trimmed(reader->link);
    g_autofree char *path = trimmed(reader->path->str);
    size_t len = strlen(path);
    size_t marks = 0;
    while (marks < len / 2 && path[marks] == '_' && path[len - 1 - marks] == '_')
        marks++;
    return g_strndup(path + marks, len - 2 * marks);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    if (type == MD_BLOCK_TABLE)
        reader->name_column = reader->file_column = -1;
    g_string_truncate(reader->text, 0);
    g_string_truncate(reader->path, 0);
    g_clear_pointer(&reader->link, g_free);
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
        g_ptr_array_add(reader->texts, trimmed(reader->text->str));
        g_ptr_array_add(reader->targets, target_of(reader));
    } else if (type == MD_BLOCK_TR) {
        end_row(reader);
    }
    return 0;
}

/* With MD_FLAG_UNDERLINE, each pair of underscores is a span of its own. */
static int note_underscore(MD_SPANTYPE type, void *detail, void *data)
{
    g_string_append(((Reader *)data)->path, type == MD_SPAN_U ? "_" : "");
    return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    note_underscore(type, detail, data);
    const MD_ATTRIBUTE *href = type == MD_SPAN_A ? &((MD_SPAN_A_DETAIL *)detail)->href : NULL;
    if (!href || !href->size || reader->link)
        return 0;
    g_autofree char *target = g_strndup(href->text, href->size);
    target[strcspn(target, "#")] = '\0';
    g_autofree char *plain = g_uri_unescape_string(target, NULL);
    reader->link = g_utf8_make_valid(plain ? plain : target, -1);
    return 0;
}

static int take_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    Reader *reader = data;
    size_t start = reader->text->len;
    if (type == MD_TEXT_ENTITY && strncmp(text, "&amp;", size) == 0)
        g_string_append_c(reader->text, '&');
    else if (type == MD_TEXT_ENTITY && strncmp(text, "&nbsp;", size) == 0)
        g_string_append_c(reader->text, ' ');
    else if (type != MD_TEXT_HTML)
        g_string_append_len(reader->text, text, size);
    g_string_append(reader->path, reader->text->str + start);
    if (type == MD_TEXT_CODE && !reader->link)
        reader->link = g_strndup(text, size);
    return 0;
}

static void registry_clear(void *data)
{
    PfRegistry *registry = data;
    g_ptr_array_unref(registry->names);
    g_ptr_array_unref(registry->files);
    pf_unref(registry->matcher);
}

PfRegistry *pf_registry_parse(const PfText *markdown)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_TABLES | MD_FLAG_WIKILINKS | MD_FLAG_NOHTMLBLOCKS | MD_FLAG_UNDERLINE,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = enter_span,
        .leave_span = note_underscore,
        .text = take_text,
    };
    PfRegistry *registry = pf_new(PfRegistry, registry_clear);
    *registry = (PfRegistry){pf_strings_new(), pf_strings_new(), pf_matcher_new()};

    g_autoptr(GString) regular = regularise(markdown->str);
    g_autoptr(GPtrArray) texts = pf_strings_new();
    g_autoptr(GPtrArray) targets = pf_strings_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    Reader reader = {registry, -1, -1, texts, targets, text, path, NULL};
    md_parse(regular->str, (MD_SIZE)regular->len, &parser, &reader);
    g_free(reader.link);
    return registry;
}
