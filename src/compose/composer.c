#include "compose/composer.h"

#include "base/path.h"

void pf_read_clear(PfRead *read)
{
    g_clear_error(&read->error);
}

/* Puts a trial's stand-in in place of the file, unless that has gone, as at the end of a trial. */
static bool use_stand_in(PfComposer *composer, const PfTrial *trial, PfRead *read)
{
    const PfRecipe *recipe = composer->recipe;
    const PfStandIn *stand_in = g_hash_table_lookup(trial->by_original, read->original->real);
    PfFile *file = stand_in ? pf_inputs_read(recipe->inputs, stand_in->path, PF_READ_SOURCE) : NULL;
    if (!file || pf_file_is_missing(file))
        return false;
    read->file = file;
    pf_trial_confine(trial, recipe->bounds, file, read->placement, &read->error);
    if (!trial->members->promoting)
        pf_build_add_trial(composer->build, trial->name);
    return true;
}

PfRead pf_composer_read(PfComposer *composer, const char *path, PfConfinement demanded)
{
    const PfRecipe *recipe = composer->recipe;
    PfFile *file = pf_inputs_read(recipe->inputs, path, PF_READ_SOURCE);
    PfRead read = {file, file};
    if (!pf_bounds_check(recipe->bounds, file, composer->workspace, demanded, &read.placement,
                         &read.error))
        return read;
    for (guint i = 0; recipe->trials && i < recipe->trials->len; i++)
        if (use_stand_in(composer, recipe->trials->pdata[i], &read))
            break;
    if (!read.error)
        read.text = pf_file_prompt_text(read.file, &read.error);
    return read;
}

/* Returns false if the prompt has `key` already. */
static bool claim(PfComposer *composer, const char *key)
{
    const PfBuild *base = composer->build->base;
    return !(base && g_hash_table_contains(base->used, key)) &&
           g_hash_table_add(composer->build->used, g_strdup(key));
}

PfPartStatus pf_composer_take(PfComposer *composer, PfPart *part, const PfRead *read)
{
    if (!read->text->len) {
        if (!part->empty_files)
            part->empty_files = g_ptr_array_new_with_free_func(pf_unref);
        g_ptr_array_add(part->empty_files, pf_ref(read->file));
        return PF_PART_EMPTY;
    }
    if (!claim(composer, read->file->real))
        return PF_PART_REPEATED;
    g_ptr_array_add(part->files, pf_ref(read->file));
    part->in_workspace |= read->placement.in_workspace;
    return PF_PART_INCLUDED;
}

static void add_clause(char **text, const char *clause)
{
    if (!*text)
        *text = g_strdup(clause);
    else if (strlen(*text) < 1000 && !strstr(*text, clause))
        pf_set(text, g_strjoin("; ", *text, clause, NULL), g_free);
}

void pf_part_note(PfPart *part, PfPartStatus status, const char *format, ...)
{
    PF_FORMAT(note, format);
    part->status = status;
    add_clause(&part->reason, note);
}

void pf_part_remark(PfPart *part, const char *format, ...)
{
    PF_FORMAT(remark, format);
    add_clause(&part->remark, remark);
}

void pf_append_marker(GString *out, const char *format, ...)
{
    PF_FORMAT(text, format);
    g_autofree char *line = pf_printable(text, "");
    g_string_append_printf(out, "[prismfacet: %s]", line);
}

void pf_part_mark(PfPart *part, const char *format, ...)
{
    PF_FORMAT(text, format);
    GString *out = g_string_new(NULL);
    pf_append_marker(out, "%s", text);
    part->text = pf_text_take(out);
}

void pf_composer_lose(PfComposer *composer, PfPart *part, GString *out, const char *name,
                      const PfRead *read)
{
    const char *home = composer->recipe->home;
    const char *path = pf_path_shorten(home, read->file->path);
    const char *why = read->error->message;

    g_autofree char *loss = g_strconcat(why, ": ", read->file->path, NULL);
    if (part->section == PF_SECTION_RULES && !claim(composer, loss)) {
        part->status = part->files->len ? part->status : PF_PART_REPEATED;
        return;
    }

    /* The prompt gets no path of this host, which the name and a refusal could both hold. */
    name = pf_path_shorten(home, name);
    name = *name == '/' || *name == '~' ? strrchr(read->file->path, '/') + 1 : name;
    if (read->error->code == PF_ERROR_NOT_FOUND)
        pf_append_marker(out, "%s is missing", name);
    else
        pf_append_marker(out, "%s is unusable: %s", name,
                         strchr(why, '/') ? "it leads outside its folder" : why);

    pf_strings_add(composer->build->problems, "%s: %s", path, why);
    if (part->files->len)
        pf_part_note(part, part->status, "%s: %s", path, why);
    else
        pf_part_note(part, PF_PART_MARKER, "%s", why);
}
