#include "compose/outline.h"

#include "source/decode.h"

#define VARIABLE "prismfacet."
#define CONFLICT_START "<<<<<<<"

/* The path in "<!-- include: path -->", if that is all the rest of the line. */
static char *include_path(const char *tag)
{
    if (!pf_starts_include(tag))
        return NULL;
    g_autofree char *line = g_strchomp(g_strndup(tag, strcspn(tag, "\n")));
    char *end = strstr(line, "-->");
    if (!end || end[3])
        return NULL;
    *end = '\0';
    const char *path = g_strstrip(strchr(line, ':') + 1);
    return *path ? g_strdup(path) : NULL;
}

static void include_free(void *data)
{
    g_free(((PfInclude *)data)->path);
    g_free(data);
}

static void find_includes(const PfText *text, const uint8_t *map, GPtrArray *includes)
{
    for (const char *line = text->str; *line; line = pf_next_line(line)) {
        size_t margin = pf_markdown_margin_length(line);
        const char *tag = line + margin;
        PfMarkup markup = map[tag - text->str];
        /* Backticks on the lines around it make no code span of a line that is a comment. */
        char *path = markup > PF_IN_SPAN || memchr(line, '>', margin) ? NULL : include_path(tag);
        PfInclude include = {line, tag, path, markup == PF_IN_LIST || strspn(line, " \t") < margin};
        if (path)
            g_ptr_array_add(includes, g_memdup2(&include, sizeof include));
    }
}

/* Git's three marks, in order. An example in a code fence is no conflict. */
static const char *find_conflict(const PfText *text, const uint8_t *map)
{
    const char *start = NULL;
    bool divided = false;
    for (const char *line = text->str; *line; line = pf_next_line(line)) {
        if (!start && g_str_has_prefix(line, CONFLICT_START) &&
            map[line - text->str] != PF_IN_FENCE)
            start = line;
        divided |= start && g_str_has_prefix(line, "=======");
        if (divided && g_str_has_prefix(line, ">>>>>>>"))
            return start;
    }
    return NULL;
}

static void outline_clear(void *data)
{
    PfOutline *outline = data;
    g_ptr_array_unref(outline->includes);
    pf_open_block_clear(&outline->open);
}

static void *derive_outline(const PfText *text)
{
    PfOutline *outline = pf_new(PfOutline, outline_clear);
    outline->includes = g_ptr_array_new_with_free_func(include_free);
    outline->open = pf_markdown_open_block(text);
    if (strstr(text->str, "<!--") || strstr(text->str, CONFLICT_START)) {
        g_autofree uint8_t *map = pf_markdown_map(text);
        find_includes(text, map, outline->includes);
        outline->conflict = find_conflict(text, map);
    }
    return outline;
}

const PfOutline *pf_outline_of(PfFile *file)
{
    return pf_file_derive(file, derive_outline);
}

size_t pf_parse_variable(const char *at, char **name)
{
    if (strncmp(at, "{{", 2) != 0)
        return 0;
    const char *start = at + 2 + strspn(at + 2, " \t");
    if (strncmp(start, VARIABLE, strlen(VARIABLE)) != 0)
        return 0;
    start += strlen(VARIABLE);
    size_t len = 0;
    while (len <= 64 && (g_ascii_isalnum(start[len]) || start[len] == '_' || start[len] == '-'))
        len++;
    const char *end = start + len + strspn(start + len, " \t");
    if (strncmp(end, "}}", 2) != 0)
        return 0;
    *name = g_strndup(start, len);
    return (size_t)(end + 2 - at);
}
