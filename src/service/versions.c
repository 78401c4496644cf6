/* Which files get versions, and going back to one. */
#include "history/versions.h"
#include "base/io.h"
#include "base/path.h"
#include "service/private.h"
#include "snapshot/files.h"

#include <sys/stat.h>

/* What the history calls a file. Names within the home outlast a move of it. */
typedef struct {
    char *path, *real;
    PfFileName name;
} Name;

static void name_clear(Name *name)
{
    g_free(name->path);
    g_free(name->real);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Name, name_clear)

static Name name_of(const PfService *service, const PfFile *file)
{
    g_autofree char *home = g_canonicalize_filename(service->folders.home, NULL);
    pf_auto(PfInputs) inputs = pf_inputs_new(service->home->sources);
    const char *real_home = pf_inputs_read(inputs, service->folders.home, PF_READ_PLACE)->real;
    /* After a symlink, only a walk can tell where ".." leads. */
    Name name = {strstr(file->path, "/../") ? g_strdup(file->real)
                                            : g_canonicalize_filename(file->path, NULL),
                 g_strdup(file->real)};
    name.name =
        (PfFileName){pf_path_shorten(home, name.path), pf_path_shorten(real_home, name.real)};
    return name;
}

PfFile *pf_service_read(PfService *service, const char *path)
{
    g_autofree char *whole = pf_path_expand(service->folders.home, path);
    pf_sources_sync(service->home->sources);
    pf_auto(PfInputs) inputs = pf_inputs_new(service->home->sources);
    return pf_retain(pf_inputs_read(inputs, whole, PF_READ_DATA));
}

static bool rescue(PfService *service, const PfFile *file, GError **error)
{
    g_auto(Name) name = name_of(service, file);
    if (pf_file_is_missing(file))
        return true;
    if (file->error)
        return pf_fail(error, file->error->code, "%s: %s", name.name.path, file->error->message);
    if (pf_versions_rescue(service->history, name.name, file->bytes, error))
        return true;
    g_prefix_error(error, "%s stays as it is, since its text cannot be stored: ", name.name.path);
    return false;
}

bool pf_service_keep_version(PfService *service, const char *path, GError **error)
{
    pf_auto(PfFile) file = pf_service_read(service, path);
    return rescue(service, file, error);
}

static void note(PfService *service, const PfFile *file)
{
    g_auto(Name) name = name_of(service, file);
    pf_versions_note(service->history, name.name, file->bytes);
}

void pf_service_note_snapshot(PfService *service, const PfSnapshot *snapshot)
{
    g_autoptr(GPtrArray) files = pf_snapshot_files_in_force(snapshot);
    PF_EACH (PfFile, file, files)
        if (!pf_versions_seen(service->history, file->path, file->bytes))
            note(service, file);
}

static void note_prompt_file(PfService *service, const PfFile *file)
{
    if (!file->bytes || pf_versions_seen(service->history, file->path, file->bytes))
        return;
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, NULL);
    if (snapshot && pf_snapshot_is_prompt_file(snapshot, file))
        note(service, file);
}

void pf_service_note_build(PfService *service, PfBuild *build)
{
    for (; build && !build->versions_noted; build = build->base) {
        PF_EACH (PfPart, part, build->parts) {
            /* A turn can name a workspace of its own, which the snapshot does not know. */
            if (part->section != PF_SECTION_RULES || (part->in_workspace && build->base))
                continue;
            g_autoptr(GPtrArray) files = pf_part_all_files(part);
            PF_EACH (PfFile, file, files)
                note_prompt_file(service, file);
        }
        build->versions_noted = true;
    }
}

static cJSON *list_versions(PfService *service, PfFile *file, GError **error)
{
    g_auto(Name) name = name_of(service, file);
    cJSON *versions = pf_versions_list(service->history, name.name, error);
    if (!versions)
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "file", name.name.path);
    pf_json_put(report, "current", file->bytes ? pf_file_digest(file)->hex : NULL);
    cJSON_AddItemToObject(report, "versions", versions);
    return report;
}

cJSON *pf_service_versions(PfService *service, const char *path, GError **error)
{
    pf_unref(
        pf_loader_current(service->loader, PF_WAIT_FOR_NOTHING)); /* which notes the settings */
    pf_auto(PfFile) file = pf_service_read(service, path);
    return list_versions(service, file, error);
}

/* The hash that starts with `prefix`; or with none, the latest that is not the file's present one.
 */
static const char *choose(const cJSON *list, const char *prefix, GError **error)
{
    const char *file = pf_json_string(list, "file");
    const char *chosen = NULL;
    const cJSON *version;
    cJSON_ArrayForEach (version, pf_json_get(list, "versions")) {
        const char *hash = pf_json_string(version, "sha256");
        if (prefix ? !*prefix || g_ascii_strncasecmp(hash, prefix, strlen(prefix)) != 0
                   : g_strcmp0(hash, pf_json_string(list, "current")) == 0)
            continue;
        if (prefix && chosen && !g_str_equal(chosen, hash))
            return pf_fail_null(
                error, PF_ERROR_INVALID,
                "the hash %s is ambiguous: it fits %.12s and %.12s; give more digits", prefix,
                chosen, hash);
        chosen = hash;
    }
    if (!chosen && prefix)
        return pf_fail_null(
            error, PF_ERROR_NOT_FOUND,
            "unknown hash: no version of %s starts with \"%.70s\"; log --file lists them", file,
            prefix);
    if (!chosen)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "no earlier version of %s is on record",
                            file);
    return chosen;
}

/* A file on its way to being replaced. */
typedef struct {
    PfService *service;
    const PfFile *stored;
} Replacement;

static bool is_unchanged(void *data, GError **error)
{
    const Replacement *replacement = data;
    const PfFile *stored = replacement->stored;
    pf_auto(PfFile) now = pf_service_read(replacement->service, stored->path);
    return (stored->bytes ? pf_text_equal(now->bytes, stored->bytes) : pf_file_is_missing(now)) ||
           pf_fail(error, PF_ERROR_BUSY, "%s was edited just now, and stays as it is",
                   stored->path);
}

static bool replace(PfService *service, const PfFile *file, const PfText *bytes, GError **error)
{
    if (!rescue(service, file, error))
        return false;
    g_autofree char *folder = g_path_get_dirname(file->path);
    if (g_mkdir_with_parents(folder, ACCESSPERMS) < 0)
        return pf_fail_errno(error, "cannot make %s", folder);
    PfReplace how = {true, is_unchanged, &(Replacement){service, file}};
    if (!pf_io_replace(file->path, bytes, how, error) || !pf_io_sync_name(file->path, error))
        return false;
    g_auto(Name) name = name_of(service, file);
    pf_versions_note(service->history, name.name, bytes);
    return true;
}

cJSON *pf_service_restore(PfService *service, const char *path, const char *prefix, GError **error)
{
    pf_unref(
        pf_loader_current(service->loader, PF_WAIT_FOR_NOTHING)); /* for the history's limits */
    pf_auto(PfFile) file = pf_service_read(service, path);
    g_autoptr(cJSON) list = list_versions(service, file, error);
    const char *hash = list ? choose(list, prefix, error) : NULL;
    pf_auto(PfText) bytes = hash ? pf_versions_bytes(service->history, hash, error) : NULL;
    if (!bytes)
        return NULL;
    bool changed = !pf_text_equal(bytes, file->bytes);
    if (changed && !replace(service, file, bytes, error))
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "file", pf_json_string(list, "file"));
    pf_json_put(report, "restored", hash);
    pf_json_put(report, "replaced", pf_json_string(list, "current"));
    cJSON_AddBoolToObject(report, "changed", changed);
    return report;
}
