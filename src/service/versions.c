/* Which files get versions, and going back to one. */
#include "history/versions.h"
#include "base/io.h"
#include "base/path.h"
#include "service/private.h"

#include <stdlib.h>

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
    g_autofree char *real_home = realpath(home, NULL);
    /* After a symlink, only a walk can tell where ".." leads. */
    Name name = {strstr(file->path, "/../") ? g_strdup(file->real)
                                            : g_canonicalize_filename(file->path, NULL),
                 g_strdup(file->real)};
    name.name = (PfFileName){pf_path_shorten(home, name.path),
                             pf_path_shorten(real_home ? real_home : home, name.real)};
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
