/* The sections that hold the operator's own files: the header and the rules. */
#include "compose/composer.h"

#include "base/path.h"

#define HEADER_FILE "prompts/HEADER.md"

static void fill(PfComposer *composer, PfPart *part, const char *written, const PfRead *read)
{
    GString *out = g_string_new(NULL);
    if (!read->text)
        pf_composer_lose(composer, part, out, written, read);
    else if ((part->status = pf_composer_take(composer, part, read)) == PF_PART_INCLUDED)
        pf_expand(composer, part, read, out);
    /* An include or a variable at either end may have come to nothing. */
    while (out->len && g_ascii_isspace(out->str[out->len - 1]))
        g_string_truncate(out, out->len - 1);
    g_string_erase(out, 0, (gssize)strspn(out->str, "\n"));
    if (!out->len && part->status == PF_PART_INCLUDED)
        part->status = PF_PART_EMPTY;
    part->text = pf_text_take(out);
}

void pf_add_header(PfComposer *composer, const PfSection *section)
{
    PfPart *part = pf_build_add_part(composer->build, section->kind, "header");
    g_autofree char *own = pf_path_expand(composer->recipe->home, HEADER_FILE);
    g_autofree char *shipped = pf_path_shipped("HEADER.md");
    g_auto(PfRead) read = pf_composer_read(composer, own, (PfConfinement){0});
    if (read.text || read.error->code != PF_ERROR_NOT_FOUND) {
        part->path = g_strdup(HEADER_FILE);
    } else {
        pf_read_clear(&read);
        read = pf_composer_read(composer, shipped, (PfConfinement){0});
    }
    fill(composer, part, HEADER_FILE, &read);
}

/* A rule's file may have come earlier as a workspace file, which could be dropped or trimmed. */
static void protect_earlier(PfComposer *composer, const PfPart *repeat, const PfFile *file)
{
    for (const PfBuild *build = composer->build; build; build = build->base) {
        PF_EACH (PfPart, part, build->parts) {
            if (!part->files->len ||
                !g_str_equal(((PfFile *)part->files->pdata[0])->real, file->real))
                continue;
            if (part->status == PF_PART_TRIMMED)
                pf_strings_add(composer->build->problems,
                               "%s: the rule %s gets it only trimmed, as a workspace file",
                               repeat->path, repeat->name);
            if (build == composer->build)
                part->optional = false;
        }
    }
}

static void add_match(PfComposer *composer, const PfRoute *route, const PfMatch *match)
{
    const char *home = composer->recipe->home;
    for (guint i = 0; match->entries && i < match->entries->len && composer->size <= PF_MAX_PROMPT;
         i++) {
        const PfEntry *entry = match->entries->pdata[i];
        PfPart *part = pf_build_add_part(composer->build, PF_SECTION_RULES, match->rule);
        g_autofree char *path = pf_path_expand(home, entry->path);
        g_auto(PfRead) read = pf_composer_read(composer, path, (PfConfinement){0});
        part->path = g_strdup(pf_path_shorten(home, path));
        part->by_message = route->by_message;
        fill(composer, part, entry->path, &read);
        if (part->status == PF_PART_REPEATED && read.text && read.placement.in_workspace)
            protect_earlier(composer, part, read.file);
    }
}

static void add_failure(PfComposer *composer, const PfRoute *route)
{
    pf_strings_add(composer->build->problems, "%s%s", route->failure,
                   route->lost ? "" : PF_LAST_GOOD_ANSWER);
    if (!route->lost)
        return;
    PfPart *part = pf_build_add_part(composer->build, PF_SECTION_RULES, route->router);
    pf_part_mark(part, "the router %s failed, so its rules are missing", route->router);
    part->by_message = route->by_message;
    pf_part_note(part, PF_PART_MARKER, "%s", route->failure);
}

void pf_add_rules(PfComposer *composer, const PfSection *section)
{
    PF_EACH (PfRoute, route, composer->recipe->routes) {
        if (route->failure)
            add_failure(composer, route);
        PF_EACH (PfMatch, match, route->matches)
            add_match(composer, route, match);
    }
}
