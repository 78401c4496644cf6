#include "compose/pattern.h"

#include "base/strings.h"

#include <sys/stat.h>

bool pf_is_pattern(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strchr(slash ? slash : path, '*');
}

GPtrArray *pf_pattern_files(PfInputs *inputs, const char *pattern)
{
    const char *wanted = strrchr(pattern, '/') + 1;
    g_autofree char *folder = g_path_get_dirname(pattern);
    const PfFile *listing = pf_inputs_read(inputs, folder, PF_READ_LISTING);
    g_autofree char *names = g_strdup(listing->bytes ? listing->bytes->str : "");
    GPtrArray *paths = pf_strings_new();
    for (char *rest = names, *name; *(name = strsep(&rest, "/"));) {
        if ((*name == '.' && *wanted != '.') || !pf_fits_pattern(wanted, name))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!S_ISDIR(pf_inputs_read(inputs, path, PF_READ_SOURCE)->mode))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    pf_strings_sort_unique(paths);
    return paths;
}
