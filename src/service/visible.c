#include "service/visible.h"

/* As much of a build as a record needs, for `text`: what `whole` has from outside workspaces. */
static PfBuild *without_workspace(const PfBuild *whole, PfText *text)
{
    PfBuild *build = pf_build_new(whole->agent, whole->home, whole->layout, NULL);
    PF_EACH (PfPart, part, whole->parts) {
        if (part->in_workspace)
            continue;
        PfPart *copy = pf_build_add_part(build, part->section, part->name);
        copy->path = g_strdup(part->path);
        copy->bytes = part->bytes;
        PF_EACH (PfFile, file, part->files)
            g_ptr_array_add(copy->files, pf_ref(file));
    }
    for (guint i = 0; whole->trials && i < whole->trials->len; i++)
        pf_build_add_trial(build, whole->trials->pdata[i]);
    build->text = pf_ref(text);
    build->hash = pf_digest(text->str, text->len);
    return build;
}

PfPrompt *pf_service_visible_base(PfService *service, const PfCaller *caller, const char *agent,
                                  GError **error)
{
    pf_auto(PfPrompt) whole = pf_service_prompt(service, agent, error);
    if (!whole)
        return NULL;
    pf_auto(PfText) text = pf_service_visible_text(service, caller, whole->build);
    if (g_str_equal(text->str, whole->build->text->str))
        return g_steal_pointer(&whole);
    pf_auto(PfBuild) build = without_workspace(whole->build, text);
    pf_auto(PfStamp) stamp = pf_stamp_new(&build->hash, whole->changed);
    PfPrompt *partial = pf_prompt_new(build, stamp, NULL, whole->uid, NULL);
    partial->base_changed = PF_PARTIAL_BASE;
    return partial;
}
