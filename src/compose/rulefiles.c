/* The sections that hold the operator's own files: the header and the rules. */
#include "compose/composer.h"

#include "base/path.h"
#include "compose/pattern.h"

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
    g_autofree char *own = pf_path_expand(composer->recipe->home, PF_HEADER_FILE);
    g_autofree char *shipped = pf_path_shipped("HEADER.md");
    g_auto(PfRead) read = pf_composer_read(composer, own, (PfConfinement){0});
    if (read.text || read.error->code != PF_ERROR_NOT_FOUND) {
        part->path = g_strdup(pf_path_shorten(composer->recipe->home, read.file->path));
    } else {
        pf_read_clear(&read);
        read = pf_composer_read(composer, shipped, (PfConfinement){0});
    }
    fill(composer, part, PF_HEADER_FILE, &read);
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

static PfPart *add_part(PfComposer *composer, const PfChoice *choice, const char *path)
{
    PfPart *part = pf_build_add_part(composer->build, PF_SECTION_RULES, choice->rule);
    part->path = g_strdup(pf_path_shorten(composer->recipe->home, path));
    part->by_message = choice->by_message;
    return part;
}

static void add_file(PfComposer *composer, const PfChoice *choice, const char *written,
                     const PfRead *read)
{
    PfPart *part = add_part(composer, choice, read->file->path);
    fill(composer, part, written, read);
    if (part->status == PF_PART_REPEATED && read->text && read->placement.in_workspace)
        protect_earlier(composer, part, read->file);
}

/* A file of exactly the pattern's name wins, and with no match that one is missing. */
static void add_files(PfComposer *composer, const PfChoice *choice, const char *written)
{
    g_autofree char *path = pf_path_expand(composer->recipe->home, written);
    g_auto(PfRead) read = pf_composer_read(composer, path, (PfConfinement){0});
    bool expands = !read.text && read.error->code == PF_ERROR_NOT_FOUND && pf_is_pattern(path);
    g_autoptr(GPtrArray) matches =
        expands ? pf_pattern_files(composer->recipe->inputs, path) : NULL;
    if (matches && composer->recipe->trials)
        pf_trials_match(composer->recipe->trials, composer->recipe->inputs, path, matches);
    if (!matches || !matches->len) {
        add_file(composer, choice, written, &read);
        return;
    }
    for (guint i = 0; i < matches->len && composer->size <= PF_MAX_PROMPT; i++) {
        g_auto(PfRead) match = pf_composer_read(composer, matches->pdata[i], (PfConfinement){0});
        add_file(composer, choice, matches->pdata[i], &match);
    }
}

static void add_left_out(PfComposer *composer, const PfChoice *choice)
{
    g_autofree char *path = pf_path_expand(composer->recipe->home, choice->entry->path);
    pf_part_note(add_part(composer, choice, path), PF_PART_SKIPPED,
                 choice->verdict == PF_FOR_TURNS ? "only a turn can get it, %s"
                                                 : "left out by \"%s\"",
                 choice->condition->text);
}

/* An entry whose conditions cannot be judged may be a rule that is needed, so it leaves a marker.
 */
static void add_undecided(PfComposer *composer, const PfChoice *choice)
{
    const PfEntry *entry = choice->entry;
    g_autofree char *why =
        entry->fault ? g_strdup(entry->fault)
                     : g_strdup_printf(choice->verdict == PF_UNDECIDED ? "the router %s failed"
                                                                       : "there is no router %s",
                                       choice->condition->router);
    g_autofree char *path = pf_path_expand(composer->recipe->home, entry->path);
    PfPart *part = add_part(composer, choice, path);
    pf_part_mark(part, "%s may be missing: its conditions cannot be judged, since %s",
                 strrchr(path, '/') + 1, entry->fault ? "they are malformed" : why);
    pf_part_note(part, PF_PART_MARKER, "%s", why);
    pf_strings_add(composer->build->problems, "%s: %s: %s", choice->rule, entry->text, why);
}

/* What reads as a faulty condition may be part of a file's name. */
static bool is_file_name(const PfComposer *composer, const char *text)
{
    g_autofree char *path = pf_path_expand(composer->recipe->home, text);
    return pf_inputs_read(composer->recipe->inputs, path, PF_READ_SOURCE)->bytes;
}

/* A condition or a variable that needs the router leaves a marker of its own. */
static void add_failure(PfComposer *composer, const PfRoute *route)
{
    pf_strings_add(composer->build->problems, "%s%s", route->failure,
                   route->lost ? "" : PF_LAST_GOOD_ANSWER);
    if (!route->loses_rules)
        return;
    PfPart *part = pf_build_add_part(composer->build, PF_SECTION_RULES, route->router);
    pf_part_mark(part, "the router %s failed, so its rules are missing", route->router);
    part->by_message = route->by_message;
    pf_part_note(part, PF_PART_MARKER, "%s", route->failure);
}

void pf_add_rules(PfComposer *composer, const PfSection *section)
{
    const GArray *choices = composer->recipe->choices;
    for (guint i = 0; i < choices->len && composer->size <= PF_MAX_PROMPT; i++) {
        const PfChoice *choice = &g_array_index(choices, PfChoice, i);
        if (choice->verdict == PF_ROUTE_FAILED)
            add_failure(composer, choice->route);
        else if (choice->verdict == PF_TAKEN)
            add_files(composer, choice, choice->entry->path);
        else if (choice->verdict == PF_LEFT_OUT || choice->verdict == PF_FOR_TURNS)
            add_left_out(composer, choice);
        else if (choice->verdict == PF_MALFORMED && is_file_name(composer, choice->entry->text))
            add_files(composer, choice, choice->entry->text);
        else
            add_undecided(composer, choice);
    }
}
