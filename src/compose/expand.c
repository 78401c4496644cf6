/* Includes and variables. */
#include "compose/composer.h"

#include "base/path.h"
#include "compose/markdown.h"
#include "source/decode.h"

#define MAX_DEPTH 8
#define VARIABLE "{{prismfacet."
#define INCLUDE "include:"

/* One file in a chain of includes. */
typedef struct Frame {
    const struct Frame *outer;
    const PfRead *read;
    int depth;
} Frame;

typedef struct {
    PfComposer *composer;
    PfPart *part;
    GString *out;
} Expansion;

static void expand(Expansion *expansion, const Frame *frame);

/* The path in "<!-- include: path -->", if that is the whole line. */
static char *include_path(const char *start)
{
    if (strncmp(start, "<!--", 4) != 0)
        return NULL;
    g_autofree char *line = g_strchomp(g_strndup(start + 4, strcspn(start + 4, "\n")));
    char *end = strstr(g_strchug(line), "-->");
    if (!end || end[3] || g_ascii_strncasecmp(line, INCLUDE, strlen(INCLUDE)) != 0)
        return NULL;
    *end = '\0';
    const char *path = g_strstrip(line + strlen(INCLUDE));
    return *path ? g_strdup(path) : NULL;
}

static void append_chain(GString *chain, const Frame *frame)
{
    if (frame->outer) {
        append_chain(chain, frame->outer);
        g_string_append(chain, " -> ");
    }
    g_string_append(chain, strrchr(frame->read->file->path, '/') + 1);
}

static void refuse(Expansion *expansion, const char *what, const char *detail)
{
    PfPart *part = expansion->part;
    pf_append_marker(expansion->out, "%s: %s", what, detail);
    pf_part_note(part, part->status, "%s: %s", what, detail);
    pf_strings_add(expansion->composer->build->problems, "%s: %s: %s",
                   part->path ? part->path : part->name, what, detail);
}

static bool check_chain(Expansion *expansion, const Frame *frame)
{
    const Frame *outer = frame->outer;
    while (outer && !g_str_equal(outer->read->file->real, frame->read->file->real))
        outer = outer->outer;
    if (!outer && frame->depth <= MAX_DEPTH)
        return true;
    g_autoptr(GString) chain = g_string_new(NULL);
    append_chain(chain, frame);
    refuse(expansion,
           outer ? "include loop"
                 : "includes are over the limit of " G_STRINGIFY(MAX_DEPTH) " deep",
           chain->str);
    return false;
}

static void include(Expansion *expansion, const Frame *outer, const char *written, bool confined)
{
    PfComposer *composer = expansion->composer;
    PfPart *part = expansion->part;
    g_autofree char *folder = g_path_get_dirname(outer->read->file->real);
    g_autofree char *path = pf_path_expand(folder, written);
    g_auto(PfRead) read = pf_composer_read(composer, path, (PfConfinement){.roots = confined});
    Frame frame = {outer, &read, outer->depth + 1};

    if (!read.text)
        pf_composer_lose(composer, part, expansion->out, written, &read);
    else if (!check_chain(expansion, &frame))
        return;
    else if (pf_composer_take(composer, part, &read) == PF_PART_INCLUDED)
        expand(expansion, &frame);
    else if (read.text->len)
        pf_part_note(part, part->status, "%s is in the prompt already", written);
}

static const PfRoute *find_route(const PfComposer *composer, const char *name)
{
    const PfRecipe *recipe = composer->recipe;
    PF_EACH (PfRoute, route, recipe->base ? recipe->base->routes : recipe->routes)
        if (g_str_equal(route->router, name))
            return route;
    return NULL;
}

/* Agents can write their own ego values, so only harmless ones reach the prompt. */
static void append_value(Expansion *expansion, const char *name, const char *value)
{
    if (pf_is_word(value, "._-"))
        g_string_append(expansion->out, value);
    else
        refuse(expansion, "a value is not 1 to 64 letters, digits, dots, dashes or underscores",
               name);
}

/* Returns the length of the variable at `at`, or 0 if it is none and stays as it is. */
static size_t substitute(Expansion *expansion, const char *at)
{
    const char *start = at + strlen(VARIABLE);
    const char *end = start;
    while (end - start <= 64 && (g_ascii_isalnum(*end) || *end == '_' || *end == '-'))
        end++;
    if (strncmp(end, "}}", 2) != 0)
        return 0;
    g_autofree char *name = g_strndup(start, (size_t)(end - start));
    g_autofree char *shown = g_strconcat("prismfacet.", name, NULL);
    const PfRoute *route = find_route(expansion->composer, name);

    if (g_str_equal(name, "agent")) {
        append_value(expansion, shown, expansion->composer->recipe->agent);
    } else if (!route) {
        pf_part_note(expansion->part, expansion->part->status, "{{%s}} is no variable", shown);
        return 0;
    } else if (route->lost) {
        refuse(expansion, "a router failed, so a value is missing", shown);
    }
    for (guint i = 0; route && i < route->matches->len; i++) {
        g_string_append(expansion->out, i ? ", " : "");
        append_value(expansion, shown, ((PfMatch *)route->matches->pdata[i])->key);
    }
    return (size_t)(end + 2 - at);
}

static bool has_room(const Expansion *expansion)
{
    return expansion->composer->size + expansion->out->len <= PF_MAX_PROMPT;
}

static void append_text(Expansion *expansion, const char *text, const char *end)
{
    for (const char *at; has_room(expansion) &&
                         (at = memmem(text, (size_t)(end - text), VARIABLE, strlen(VARIABLE)));) {
        g_string_append_len(expansion->out, text, at - text);
        size_t len = substitute(expansion, at);
        if (!len)
            g_string_append_c(expansion->out, *at);
        text = at + MAX(len, 1);
    }
    g_string_append_len(expansion->out, text, end - text);
}

static void expand(Expansion *expansion, const Frame *frame)
{
    const PfText *text = frame->read->text;
    const char *done = text->str;
    if (frame->read->placement.in_workspace) {
        if (strstr(text->str, "<!-- " INCLUDE) || strstr(text->str, VARIABLE))
            pf_part_note(expansion->part, expansion->part->status,
                         "includes and variables do not work in a workspace's file");
        g_string_append_len(expansion->out, text->str, (gssize)text->len);
        return;
    }
    g_autoptr(GHashTable) code = NULL;
    const char *first = strstr(text->str, "<!--") ? text->str : "";
    for (const char *line = first; *line && has_room(expansion); line = pf_next_line(line)) {
        const char *start = line + strspn(line, " \t");
        g_autofree char *path = include_path(start);
        if (path && !code)
            code = pf_markdown_tags_in_code(text);
        if (!path || g_hash_table_contains(code, start))
            continue;
        append_text(expansion, done, line);
        size_t before = expansion->out->len;
        include(expansion, frame, path, frame->read->placement.in_roots);
        /* A line that adds nothing takes its newline with it. */
        done = expansion->out->len == before ? pf_next_line(line) : strchrnul(line, '\n');
    }
    append_text(expansion, done, text->str + text->len);
}

void pf_expand(PfComposer *composer, PfPart *part, const PfRead *read, GString *out)
{
    expand(&(Expansion){composer, part, out}, &(Frame){NULL, read, 0});
    composer->size += out->len;
}
