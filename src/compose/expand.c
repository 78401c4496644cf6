/* Includes and variables. */
#include "compose/composer.h"

#include "base/path.h"
#include "source/decode.h"

#define MAX_DEPTH 8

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
    g_autofree char *folder = g_path_get_dirname(outer->read->original->real);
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
        pf_part_remark(part, "%s is in the prompt already", written);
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
    g_autofree char *name = NULL;
    size_t len = pf_parse_variable(at, &name);
    if (!len)
        return 0;
    g_autofree char *shown = g_strconcat("prismfacet.", name, NULL);
    const PfRecipe *recipe = expansion->composer->recipe;
    const PfRoute *route =
        pf_routes_find(recipe->base ? recipe->base->routes : recipe->routes, name);

    if (g_str_equal(name, "agent")) {
        append_value(expansion, shown, recipe->agent);
    } else if (!route) {
        pf_part_remark(expansion->part, "{{%s}} is no variable", shown);
        return 0;
    } else if (route->lost) {
        refuse(expansion, "a router failed, so a value is missing", shown);
    } else if (!route->matches->len) {
        pf_part_remark(expansion->part, "{{%s}} is empty, since the router gave no key", shown);
    }
    for (guint i = 0; route && i < route->matches->len; i++) {
        g_string_append(expansion->out, i ? ", " : "");
        append_value(expansion, shown, ((PfMatch *)route->matches->pdata[i])->key);
    }
    return len;
}

static bool has_room(const Expansion *expansion)
{
    return expansion->composer->size + expansion->out->len <= PF_MAX_PROMPT;
}

static void append_text(Expansion *expansion, const char *text, const char *end)
{
    for (const char *at;
         has_room(expansion) && (at = memmem(text, (size_t)(end - text), "{{", 2));) {
        g_string_append_len(expansion->out, text, at - text);
        size_t len = substitute(expansion, at);
        if (!len)
            g_string_append_c(expansion->out, *at);
        text = at + MAX(len, 1);
    }
    g_string_append_len(expansion->out, text, end - text);
}

/* Keeps what was appended from the offset `from` on inside the list item that starts `line`. */
static void indent(Expansion *expansion, size_t from, const char *line)
{
    GString *out = expansion->out;
    g_autofree char *margin = pf_markdown_margin(line);
    g_autofree char *text = g_strdup(out->str + from);
    g_string_truncate(out, from);
    for (const char *at = text; *at && has_room(expansion); at = pf_next_line(at)) {
        g_string_append(out, at == text || *at == '\n' ? "" : margin);
        g_string_append_len(out, at, pf_next_line(at) - at);
    }
}

/* Returns where the including text goes on. */
static const char *replace_line(Expansion *expansion, const Frame *frame, const PfInclude *line)
{
    GString *out = expansion->out;
    size_t before = out->len;
    size_t from =
        g_string_append_len(out, line->line, line->in_list ? line->tag - line->line : 0)->len;
    include(expansion, frame, line->path, frame->read->placement.in_roots);
    if (out->len == from) { /* a line that adds nothing takes its newline with it */
        g_string_truncate(out, before);
        return pf_next_line(line->line);
    }
    if (from > before)
        indent(expansion, from, line->line);
    return strchrnul(line->line, '\n');
}

void pf_close_block(PfPart *part, const PfOpenBlock *block, GString *out)
{
    if (!block->closing)
        return;
    g_string_append(g_string_append_c(out, '\n'), block->closing);
    pf_part_remark(part, "it left a %s open, which is closed for it",
                   block->is_comment ? "comment" : "code fence");
}

static void expand(Expansion *expansion, const Frame *frame)
{
    PfFile *file = frame->read->file;
    const PfText *text = frame->read->text;
    const PfOutline *outline = pf_outline_of(file);
    if (frame->read->placement.in_workspace) {
        if (outline->includes->len || strstr(text->str, "{{prismfacet.") ||
            strstr(text->str, "{{ prismfacet."))
            pf_part_note(expansion->part, expansion->part->status,
                         "includes and variables do not work in a workspace's file");
        g_string_append_len(expansion->out, text->str, (gssize)text->len);
    } else {
        const char *done = text->str;
        for (guint i = 0; i < outline->includes->len && has_room(expansion); i++) {
            const PfInclude *line = outline->includes->pdata[i];
            append_text(expansion, done, line->line);
            done = replace_line(expansion, frame, line);
        }
        append_text(expansion, done, text->str + text->len);
    }
    pf_close_block(expansion->part, &outline->open, expansion->out);
    if (outline->conflict)
        pf_strings_add(expansion->composer->build->problems, "%s:%zu: " PF_CONFLICT,
                       pf_path_shorten(expansion->composer->recipe->home, file->path),
                       pf_file_line(file, outline->conflict));
}

void pf_expand(PfComposer *composer, PfPart *part, const PfRead *read, GString *out)
{
    expand(&(Expansion){composer, part, out}, &(Frame){NULL, read, 0});
    composer->size += out->len;
}
