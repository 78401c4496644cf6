/* Keeping a prompt within maxChars. */
#include "compose/composer.h"

#define NAMES_IN_MARKER 8

/* The sections whose optional parts may go, in the order that they do. */
static const struct {
    PfSectionKind kind;
    bool last_first;
} expendable[] = {
    {PF_SECTION_WORKSPACE, true},
    {PF_SECTION_HISTORY, false},
    {PF_SECTION_PROJECTS, true},
};

/* What has been dropped so far. */
typedef struct {
    size_t total; /* characters in the prompt without it */
    size_t separator;
    size_t messages;
    size_t files;
    GString *names;
    PfPart *last;
} Cut;

static size_t chars_of(const char *text)
{
    return pf_count_chars(text, strlen(text));
}

static void drop(PfComposer *composer, Cut *cut, PfPart *part)
{
    cut->total -= part->chars + cut->separator;
    cut->last = part;
    if (part->section == PF_SECTION_HISTORY)
        cut->messages++;
    else if (cut->files++ < NAMES_IN_MARKER)
        g_string_append_printf(cut->names, "%s%s", cut->names->len ? ", " : "", part->name);
    PF_EACH (PfFile, file, part->files)
        g_hash_table_remove(composer->build->used, file->real);
    pf_replace(&part->text, NULL);
    part->chars = 0;
    pf_part_note(part, PF_PART_DROPPED, "the prompt is over maxChars (%zu)",
                 composer->recipe->max_chars);
}

static GString *marker_for(const Cut *cut, bool brief)
{
    g_autoptr(GString) what = g_string_new(NULL);
    if (cut->messages)
        g_string_printf(what, "%zu older message%s%s", cut->messages, cut->messages > 1 ? "s" : "",
                        cut->files ? ", " : "");
    g_string_append(what, cut->names->str);
    if (cut->files > NAMES_IN_MARKER)
        g_string_append_printf(what, " and %zu more", cut->files - NAMES_IN_MARKER);
    GString *marker = g_string_new(NULL);
    if (brief)
        pf_append_marker(marker, "dropped");
    else
        pf_append_marker(marker, "dropped to fit maxChars: %s", what->str);
    return marker;
}

static bool fits(const Cut *cut, size_t budget, bool brief)
{
    g_autoptr(GString) marker = cut->last ? marker_for(cut, brief) : NULL;
    return cut->total + (marker ? chars_of(marker->str) + cut->separator : 0) <= budget;
}

/* Each part is followed by a separator, but the last by a newline. */
static size_t total_chars(const PfComposer *composer, size_t separator)
{
    const PfBuild *base = composer->build->base;
    size_t total = base && base->chars ? base->chars - 1 + separator : 0;
    PF_EACH (PfPart, part, composer->build->parts)
        total += part->chars ? part->chars + separator : 0;
    return total ? total - separator + 1 : 0;
}

void pf_fit_budget(PfComposer *composer)
{
    GPtrArray *parts = composer->build->parts;
    size_t budget = composer->recipe->max_chars;
    size_t separator = chars_of(composer->recipe->separator);
    g_autoptr(GString) names = g_string_new(NULL);
    Cut cut = {.total = total_chars(composer, separator), .separator = separator, .names = names};

    for (size_t i = 0; i < G_N_ELEMENTS(expendable); i++) {
        for (guint j = 0; j < parts->len; j++) {
            PfPart *part = parts->pdata[expendable[i].last_first ? parts->len - 1 - j : j];
            if (part->section == expendable[i].kind && part->optional && part->chars &&
                !fits(&cut, budget, false))
                drop(composer, &cut, part);
        }
    }
    if (!fits(&cut, budget, true))
        composer->build->over_budget =
            g_strdup_printf("the prompt of %s is over maxChars (%zu) with nothing left to drop",
                            composer->recipe->agent, budget);
    if (!cut.last)
        return;

    /* The marker stands where the last part went, in the shorter form if only that fits. */
    guint index = 0;
    g_ptr_array_find(parts, cut.last, &index);
    PfPart *part = pf_build_add_part(composer->build, cut.last->section, "budget");
    g_ptr_array_insert(parts, (int)index + 1, g_ptr_array_steal_index(parts, parts->len - 1));
    part->text =
        pf_text_take(marker_for(&cut, fits(&cut, budget, true) && !fits(&cut, budget, false)));
    part->chars = chars_of(part->text->str);
    part->by_message = cut.last->by_message;
    part->in_workspace = cut.last->in_workspace;
    pf_part_note(part, PF_PART_MARKER, "says what was dropped");
}
