/* The sections that hold an agent's own files: its workspace files and the projects mentioned. */
#include "compose/workspace.h"

#include "base/path.h"

/* An agent writes its own registry, so these bound what one turn can be made to read. */
#define MAX_PROJECTS 1000
#define MAX_PROJECT_BYTES (2 * PF_MAX_PROMPT)

static char *registry_names[] = {"MEMORY.md", "memory.md", NULL};

static PfRead read_own(PfComposer *composer, const char *name)
{
    g_autofree char *path = g_build_filename(composer->recipe->workspace, name, NULL);
    return pf_composer_read(composer, path, (PfConfinement){.workspace = composer->workspace});
}

static bool is_absent(const PfRead *read)
{
    return read->error && read->error->code == PF_ERROR_NOT_FOUND;
}

/* Reads the first of `names` that exists, and else the first. */
static PfRead read_any(PfComposer *composer, char *const *names, const char **name)
{
    PfRead first = read_own(composer, *name = names[0]);
    for (size_t i = 1; names[i] && is_absent(&first); i++) {
        PfRead other = read_own(composer, names[i]);
        pf_read_clear(is_absent(&other) ? &other : &first);
        if (!first.error) {
            *name = names[i];
            return other;
        }
    }
    return first;
}

static PfPart *add_part(PfComposer *composer, PfSectionKind kind, const char *name,
                        const PfRead *read)
{
    PfPart *part = pf_build_add_part(composer->build, kind, name);
    part->path = read && read->file
                     ? g_strdup(pf_path_shorten(composer->recipe->home, read->file->path))
                     : NULL;
    part->in_workspace = true;
    part->optional = true;
    part->by_message = kind == PF_SECTION_PROJECTS;
    return part;
}

/* An unusable optional file leaves a marker. It is a problem only if its file system is hung. */
static void mark_unusable(PfComposer *composer, PfPart *part, const char *name, const PfRead *read)
{
    GString *out = g_string_new(NULL);
    GPtrArray *problems = composer->build->problems;
    guint count = problems->len;
    pf_composer_lose(composer, part, out, name, read);
    part->text = pf_text_take(out);
    if (part->optional && !pf_file_is_unanswered(read->file))
        g_ptr_array_set_size(problems, (int)count);
}

static void fill(PfComposer *composer, PfPart *part, const char *heading, const char *file,
                 const PfRead *read)
{
    if (is_absent(read) && part->optional) {
        pf_part_note(part, PF_PART_ABSENT, "%s", read->error->message);
        return;
    }
    if (!read->text) {
        mark_unusable(composer, part, file, read);
        return;
    }
    part->status = pf_composer_take(composer, part, read);
    if (part->status != PF_PART_INCLUDED)
        return;
    size_t limit = composer->recipe->max_file_chars;
    pf_auto(PfText) trimmed = pf_trim(read->text, limit);
    const PfText *body = trimmed ? trimmed : read->text;
    if (trimmed)
        pf_part_note(part, PF_PART_TRIMMED, "it is over maxFileChars (%zu)", limit);

    g_autofree char *name = pf_printable(part->name, "");
    GString *out = g_string_sized_new(body->len + 64);
    g_string_append(g_string_append(g_string_append(out, heading), name), "\n\n");
    part->text = pf_text_take(g_string_append_len(out, body->str, (gssize)body->len));
}

static void add_homeless(PfComposer *composer, const PfSection *section)
{
    PfPart *part = add_part(composer, section->kind, section->files[0], NULL);
    pf_part_note(part, section->required ? PF_PART_MARKER : PF_PART_ABSENT, "no workspace is set");
    if (!section->required)
        return;
    pf_part_mark(part, "%s is missing: no workspace is set", part->name);
    part->optional = false;
    pf_strings_add(composer->build->problems,
                   "the layout needs %s: set \"workspace\" in prismfacet.json", part->name);
}

void pf_add_workspace_file(PfComposer *composer, const PfSection *section)
{
    if (!composer->workspace) {
        add_homeless(composer, section);
        return;
    }
    const char *name;
    g_auto(PfRead) read = read_any(composer, section->files, &name);
    PfPart *part = add_part(composer, section->kind, name, &read);
    part->optional = !section->required;
    fill(composer, part, "## ", name, &read);
}

static const char *fault_in_path(const char *path)
{
    if (*path == '/' || g_str_has_prefix(path, "~/"))
        return "an absolute path is not allowed";
    int depth = 0;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name && depth >= 0; name++)
        depth += g_str_equal(*name, "..") ? -1 : **name && !g_str_equal(*name, ".");
    return depth < 0 ? "it climbs outside the workspace" : NULL;
}

/* The path in a cell such as "see notes.md (new)", or else the one that [[notes]] stands for. */
static char *markdown_path_in(const char *cell)
{
    const char *end = strcasestr(cell, ".md");
    if (!end)
        return g_strconcat(cell, ".md", NULL);
    const char *start = end;
    while (start > cell && !strchr(" \"'([@", start[-1]))
        start--;
    return g_strdelimit(g_strndup(start, (size_t)(end - start) + strlen(".md")), "\\", '/');
}

PfRead pf_workspace_read_project(PfComposer *composer, const char *cell)
{
    PfRead refused = {0};
    const char *fault = fault_in_path(cell);
    if (fault) {
        pf_error_set(&refused.error, PF_ERROR_DENIED, "%s", fault);
        return refused;
    }
    g_autofree char *other = markdown_path_in(cell);
    char *paths[] = {(char *)cell, fault_in_path(other) ? NULL : other, NULL};
    return read_any(composer, paths, &(const char *){NULL});
}

PfRead pf_workspace_read_registry(PfComposer *composer, const char **name)
{
    return read_any(composer, registry_names, name);
}

/* Returns how many bytes it read. */
static size_t add_project(PfComposer *composer, const char *name, const char *file)
{
    g_auto(PfRead) read = pf_workspace_read_project(composer, file);
    PfPart *part = add_part(composer, PF_SECTION_PROJECTS, name, &read);
    if (!read.file) {
        pf_part_note(part, PF_PART_MARKER, "%s: %s", file, read.error->message);
        pf_part_mark(part, "the file of %s is unusable: %s", name, read.error->message);
        return 0;
    }
    fill(composer, part, "## Project: ", file, &read);
    return read.file->bytes ? read.file->bytes->len : 0;
}

static void add_surplus(PfComposer *composer, guint count)
{
    PfPart *part = add_part(composer, PF_SECTION_PROJECTS, "more projects", NULL);
    pf_part_note(part, PF_PART_MARKER,
                 "%u more projects are over the limit of %d, or of %zu MiB, a turn", count,
                 MAX_PROJECTS, MAX_PROJECT_BYTES / PF_MIB);
    pf_part_mark(part, "%s", part->reason);
}

static void *derive_registry(const PfText *text)
{
    return pf_registry_share(text);
}

void pf_add_projects(PfComposer *composer, const PfSection *section)
{
    if (!composer->workspace || composer->recipe->turn->no_projects)
        return;
    const char *name;
    g_auto(PfRead) read = pf_workspace_read_registry(composer, &name);
    if (!read.text) {
        fill(composer, add_part(composer, section->kind, name, &read), "", name, &read);
        return;
    }
    const PfRegistry *registry = pf_file_derive(read.file, derive_registry);
    if (!registry->names->len)
        pf_part_note(add_part(composer, section->kind, name, &read), PF_PART_SKIPPED,
                     "it has no table with rows under Project and File");

    g_autoptr(GArray) rows = pf_matcher_find(registry->matcher, composer->recipe->turn->message);
    /* Those that are carried over come last, so they are the first to go past a limit. */
    pf_topics_carry(composer->recipe->topics, PF_TOPIC_PROJECT, registry->names, rows);
    guint done = 0;
    for (size_t bytes = 0; done < MIN(rows->len, MAX_PROJECTS) && bytes < MAX_PROJECT_BYTES;
         done++) {
        guint row = g_array_index(rows, guint, done);
        bytes += add_project(composer, registry->names->pdata[row], registry->files->pdata[row]);
    }
    if (done < rows->len)
        add_surplus(composer, rows->len - done);
}
