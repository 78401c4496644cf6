#include "compose/composer.h"

#include "base/path.h"

void pf_read_clear(PfRead *read)
{
    g_clear_error(&read->error);
}

PfRead pf_composer_read(PfComposer *composer, const char *path, PfConfinement demanded)
{
    const PfRecipe *recipe = composer->recipe;
    PfRead read = {.file = pf_inputs_read(recipe->inputs, path, PF_READ_SOURCE)};
    if (pf_bounds_check(recipe->bounds, read.file, composer->workspace, demanded, &read.placement,
                        &read.error))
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
    if (!read->text->len)
        return PF_PART_EMPTY;
    if (!claim(composer, read->file->real))
        return PF_PART_REPEATED;
    g_ptr_array_add(part->files, pf_ref(read->file));
    part->in_workspace |= read->placement.in_workspace;
    return PF_PART_INCLUDED;
}

void pf_composer_problem(PfComposer *composer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(composer->build->problems, g_strdup_vprintf(format, args));
    va_end(args);
}

void pf_part_note(PfPart *part, PfPartStatus status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    part->status = status;
    if (!part->reason)
        part->reason = g_steal_pointer(&note);
    else if (strlen(part->reason) < 1000 && !strstr(part->reason, note))
        g_free(pf_exchange((void **)&part->reason, g_strjoin("; ", part->reason, note, NULL)));
}

void pf_append_marker(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = pf_printable(text, "");
    g_string_append_printf(out, "[prismfacet: %s]", line);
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

    pf_composer_problem(composer, "%s: %s", path, why);
    if (part->files->len)
        pf_part_note(part, part->status, "%s: %s", path, why);
    else
        pf_part_note(part, PF_PART_MARKER, "%s", why);
}
