#include "compose/projectcheck.h"

#include "base/path.h"
#include "compose/workspace.h"
#include "source/decode.h"

#define SETTINGS_FILE "prismfacet.json"
#define MAX_WARNINGS 20 /* for one registry, which an agent may fill with any number of rows */

static char *place_of_setting(const PfRecipe *recipe, const char *setting)
{
    g_autofree char *path = g_build_filename(recipe->home, SETTINGS_FILE, NULL);
    const PfText *text =
        pf_file_decoded(pf_inputs_read(recipe->inputs, path, PF_READ_SOURCE), NULL);
    g_autoptr(GString) quoted = g_string_new(NULL);
    pf_json_quote(quoted, setting);
    const char *at = text ? strstr(text->str, quoted->str) : NULL;
    if (!at)
        return g_strdup(SETTINGS_FILE);
    return g_strdup_printf(SETTINGS_FILE ":%zu",
                           pf_count_byte(text->str, (size_t)(at - text->str), '\n') + 1);
}

/* Under a pattern for all, an agent need not have a folder. The one that holds them must exist. */
static void warn_of_folder(const PfRecipe *recipe, const char *setting, bool is_own,
                           GPtrArray *warnings)
{
    const PfFile *folder = pf_inputs_read(recipe->inputs, recipe->workspace, PF_READ_PLACE);
    g_autofree char *parent = pf_path_expand(recipe->home, setting);
    char *wild = strstr(parent, PF_ANY_AGENT);
    if (wild && !is_own && pf_file_is_missing(folder)) {
        *wild = '\0';
        char *slash = strrchr(parent, '/');
        slash[slash == parent] = '\0';
        folder = pf_inputs_read(recipe->inputs, parent, PF_READ_PLACE);
    }
    if (!folder->error)
        return;
    g_autofree char *place = place_of_setting(recipe, setting);
    pf_strings_add(warnings, "%s: \"workspace\" needs the folder %s: %s", place,
                   pf_path_shorten(recipe->home, folder->path), folder->error->message);
}

static bool has_projects(const PfLayout *layout)
{
    PF_EACH (PfSection, section, layout->turn)
        if (section->kind == PF_SECTION_PROJECTS)
            return true;
    return false;
}

static void check_rows(PfComposer *composer, const PfRegistry *registry, const char *path,
                       GPtrArray *warnings)
{
    for (guint i = 0; i < registry->names->len; i++) {
        const char *file = registry->files->pdata[i];
        g_auto(PfRead) read = pf_workspace_read_project(composer, file);
        if (!read.text || !read.text->len)
            pf_strings_add(warnings, "%s:%u: the project %s adds nothing: %s: %s", path,
                           g_array_index(registry->lines, guint, i),
                           (char *)registry->names->pdata[i], file,
                           read.text ? "it holds no text" : read.error->message);
    }
}

static void check_registry(PfComposer *composer, GPtrArray *warnings)
{
    const char *name;
    g_auto(PfRead) read = pf_workspace_read_registry(composer, &name);
    const char *path = pf_path_shorten(composer->recipe->home, read.file->path);
    if (!read.text) {
        if (read.error->code != PF_ERROR_NOT_FOUND)
            pf_strings_add(warnings, "%s: %s", path, read.error->message);
        return;
    }
    /* With its front matter, so that lines have the numbers that an editor shows. */
    const PfText *decoded = pf_file_decoded(read.file, NULL);
    pf_auto(PfText) text = pf_tidy(decoded->str, decoded->len);
    g_strdelimit(text->str, "\r", '\n');
    pf_auto(PfRegistry) registry = pf_registry_parse(text);

    g_autoptr(GPtrArray) found = pf_strings_new();
    PF_EACH (char, flaw, registry->flaws)
        pf_strings_add(found, "%s:%s", path, flaw);
    check_rows(composer, registry, path, found);
    if (found->len > MAX_WARNINGS) {
        pf_strings_add(warnings, "%s: %u more rows add nothing", path, found->len - MAX_WARNINGS);
        g_ptr_array_set_size(found, MAX_WARNINGS);
    }
    pf_strings_extend(warnings, found);
}

void pf_check_workspace(const PfRecipe *recipe, const char *setting, bool is_own,
                        GPtrArray *warnings)
{
    if (!setting)
        return;
    g_autofree char *pattern = pf_path_expand(recipe->home, setting);
    g_autofree char *workspace = pf_substitute(pattern, PF_ANY_AGENT, recipe->agent);
    PfRecipe own = *recipe;
    own.workspace = workspace;
    const PfFile *folder = pf_inputs_read(own.inputs, workspace, PF_READ_PLACE);
    if (folder->error)
        warn_of_folder(&own, setting, is_own, warnings);
    else if (!own.layout || has_projects(own.layout))
        check_registry(&(PfComposer){.recipe = &own, .workspace = folder->real}, warnings);
}
