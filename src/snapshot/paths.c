/* Whether a rule may point at a path. */
#include "base/path.h"
#include "snapshot/private.h"

/* Judged on the text alone, so that the answer says nothing about what exists out there. */
static bool is_written_under_roots(const PfSnapshot *snapshot, const char *path)
{
    PF_EACH_STRING (root, snapshot->parts.setup->settings->roots) {
        g_autofree char *expanded = pf_path_expand(snapshot->parts.home->folder, root);
        g_autofree char *folder = g_canonicalize_filename(expanded, NULL);
        g_autofree char *plain = g_canonicalize_filename(path, NULL);
        if (pf_path_below(folder, plain) && !strstr(path, "/../"))
            return true;
    }
    return false;
}

static bool refuse_outside(const PfSnapshot *snapshot, const char *written, GError **error)
{
    g_autofree char *roots = g_strjoinv(", ", snapshot->parts.setup->settings->roots);
    return pf_fail(error, PF_ERROR_DENIED,
                   "%s: outside the roots (%s); the owner can add its folder to \"roots\" "
                   "in " PF_SETTINGS_FILE,
                   written, roots);
}

bool pf_snapshot_check_path(const PfSnapshot *snapshot, const char *written, bool confined,
                            GError **error)
{
    if (!*written || !pf_is_plain(written))
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.200s\" is no path: one is UTF-8 text with no control character",
                       written);
    g_autofree char *path = pf_path_expand(snapshot->parts.home->folder, written);
    if (confined && !is_written_under_roots(snapshot, path))
        return refuse_outside(snapshot, written, error);

    pf_auto(PfInputs) inputs = pf_inputs_new(snapshot->parts.home->sources);
    PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    g_autoptr(GError) fault = NULL;
    PfPlacement placement;
    bool inside = pf_bounds_check(snapshot->parts.setup->bounds, file, NULL,
                                  (PfConfinement){.roots = confined}, &placement, &fault);
    if (confined && !inside)
        return refuse_outside(snapshot, written, error);
    if (inside && pf_file_decoded(file, &fault))
        return true;
    return pf_fail(error, (PfError)fault->code == PF_ERROR_FAILED ? PF_ERROR_INVALID : fault->code,
                   "%.300s: %s", pf_path_shorten(snapshot->parts.home->folder, written),
                   fault->message);
}
