#include "compose/composer.h"

static PfSectionFunc *const add_section[] = {
    [PF_SECTION_HEADER] = pf_add_header,
    [PF_SECTION_RULES] = pf_add_rules,
    [PF_SECTION_WORKSPACE] = pf_add_workspace_file,
    [PF_SECTION_PROJECTS] = pf_add_projects,
    [PF_SECTION_HISTORY] = pf_add_history,
    [PF_SECTION_MEMORY] = pf_add_memory,
    [PF_SECTION_SUMMARY] = pf_add_summary,
    [PF_SECTION_INPUT] = pf_add_input,
};

static void close_part(PfPart *part, const PfOpenBlock *block)
{
    if (!block->closing)
        return;
    GString *text = g_string_new_len(part->text->str, (gssize)part->text->len);
    pf_close_block(part, block, text);
    pf_set(&part->text, pf_text_take(text), pf_unref);
}

/*
 * No part may leave a fence or a comment open for the next. Rule files were closed as they were
 * expanded, and trimmed files as they were cut. Chat text could close a stray fence and so escape
 * its own, so where the layout shows any, each part is parsed again as it finally stands.
 */
static void close_parts(PfComposer *composer)
{
    bool shows_chat = false;
    PF_EACH (PfSection, section, composer->recipe->layout->turn)
        shows_chat |= section->kind >= PF_SECTION_HISTORY;
    PF_EACH (PfPart, part, composer->build->parts) {
        if (!part->text || !part->files->len)
            continue;
        if (shows_chat) {
            g_auto(PfOpenBlock) block = pf_markdown_open_block(part->text);
            close_part(part, &block);
        } else if (part->section > PF_SECTION_RULES && part->status == PF_PART_INCLUDED) {
            close_part(part, &pf_outline_of(part->files->pdata[0])->open);
        }
    }
}

static void measure(PfPart *part)
{
    if (part->text)
        part->chars = pf_count_chars(part->text->str, part->text->len);
    if (part->status == PF_PART_EMPTY)
        pf_part_note(part, part->status, "it holds no text");
    if (part->status == PF_PART_REPEATED)
        pf_part_note(part, part->status, "it is in the prompt already");
}

/* Gives each part its place, after `start` bytes. Returns where the last one ends. */
static size_t place(PfBuild *build, size_t start, size_t separator)
{
    size_t end = start;
    PF_EACH (PfPart, part, build->parts) {
        if (!part->chars)
            continue;
        part->offset = end ? end + separator : 0;
        part->bytes = part->text->len;
        end = part->offset + part->bytes;
    }
    return end;
}

/* The base goes first, less its last newline, which is what makes it a prefix of every turn. */
static void join(PfBuild *build, size_t start, size_t end, const char *separator)
{
    char *text = g_malloc(end + 2);
    char *at = start ? mempcpy(text, build->base->text->str, start) : text;
    PF_EACH (PfPart, part, build->parts)
        if (part->bytes)
            at = mempcpy(stpcpy(at, part->offset ? separator : ""), part->text->str, part->bytes);
    at = stpcpy(at, end ? "\n" : "");

    build->text = pf_text_adopt(text, (size_t)(at - text));
    build->chars = (start ? build->base->chars - 1 : 0) +
                   pf_count_chars(text + start, build->text->len - start);
    build->hasher = start ? build->base->hasher : pf_hasher_new();
    pf_hasher_add(&build->hasher, text + start, end - start);
    build->hash = pf_hasher_end(build->hasher, text + end, build->text->len - end);
}

static bool assemble(PfComposer *composer, GError **error)
{
    PfBuild *build = composer->build;
    const PfBuild *base = build->base;
    const char *separator = composer->recipe->separator;
    size_t start = base && base->text->len ? base->text->len - 1 : 0;
    size_t end = place(build, start, strlen(separator));
    if (end >= PF_MAX_PROMPT || composer->size > PF_MAX_PROMPT)
        return pf_fail(error, PF_ERROR_TOO_BIG, "the prompt of %s is over the limit of %zu MiB",
                       build->agent, PF_MAX_PROMPT / PF_MIB);

    if (base && end == start) {
        build->text = pf_ref(base->text);
        build->chars = base->chars;
        build->hash = base->hash;
    } else {
        join(build, start, end, separator);
    }
    PF_EACH (PfPart, part, build->parts)
        pf_replace(&part->text, NULL);
    return true;
}

static void mark_amnesia(PfBuild *build, const char *why)
{
    PfPart *part = pf_build_add_part(build, PF_SECTION_RULES, "earlier turns");
    pf_part_mark(part, "what earlier turns put in force may be missing");
    pf_part_note(part, PF_PART_MARKER, "%s", why);
    pf_strings_add(build->problems, "a conversation's past cannot be read: %s", why);
}

PfBuild *pf_compose(const PfRecipe *recipe, GError **error)
{
    pf_auto(PfBuild) build =
        pf_build_new(recipe->agent, recipe->home, recipe->layout_name, recipe->base);
    PfComposer composer = {.recipe = recipe, .build = build};
    if (recipe->workspace)
        composer.workspace = pf_inputs_read(recipe->inputs, recipe->workspace, PF_READ_PLACE)->real;
    PF_EACH (PfRoute, route, recipe->routes)
        g_ptr_array_add(build->routes, pf_ref(route));
    build->topics = pf_ref(recipe->topics);
    if (recipe->amnesia)
        mark_amnesia(build, recipe->amnesia);

    const GPtrArray *sections = recipe->turn ? recipe->layout->turn : recipe->layout->base;
    PF_EACH (PfSection, section, sections)
        add_section[section->kind](&composer, section);
    close_parts(&composer);
    PF_EACH (PfPart, part, build->parts)
        measure(part);
    if (recipe->max_chars)
        pf_fit_budget(&composer);
    return assemble(&composer, error) ? g_steal_pointer(&build) : NULL;
}
