#include "compose/trial.h"

#include "base/path.h"

static void stand_in_clear(void *data)
{
    PfStandIn *stand_in = data;
    g_free(stand_in->name);
    g_free(stand_in->path);
    g_free(stand_in->original);
}

static void trial_clear(void *data)
{
    PfTrial *trial = data;
    g_free(trial->name);
    g_free(trial->folder);
    pf_unref(trial->members);
    g_hash_table_unref(trial->by_original);
    g_ptr_array_unref(trial->stand_ins);
    g_ptr_array_unref(trial->problems);
}

PfTrial *pf_trial_new(const char *name, const char *folder)
{
    PfTrial *trial = pf_new(PfTrial, trial_clear);
    *trial = (PfTrial){
        .name = g_strdup(name),
        .folder = g_strdup(folder),
        .stand_ins = g_ptr_array_new_with_free_func(pf_unref),
        .by_original = g_hash_table_new(g_str_hash, g_str_equal),
        .problems = pf_strings_new(),
    };
    return trial;
}

void pf_trial_add(PfTrial *trial, const char *name, const char *path, const char *original)
{
    PfStandIn *stand_in = pf_new(PfStandIn, stand_in_clear);
    *stand_in = (PfStandIn){g_strdup(name), g_strdup(path), g_strdup(original)};
    g_ptr_array_add(trial->stand_ins, stand_in);
    g_hash_table_insert(trial->by_original, stand_in->original, stand_in);
}

const char *pf_trials_common_file(const PfTrial *a, const PfTrial *b)
{
    PF_EACH (PfStandIn, stand_in, a->stand_ins)
        if (g_hash_table_contains(b->by_original, stand_in->original))
            return stand_in->name;
    return NULL;
}

bool pf_trial_confine(const PfTrial *trial, const PfBounds *bounds, const PfFile *file,
                      PfPlacement placement, GError **error)
{
    bool leaves = !pf_path_below(trial->folder, file->real);
    PfPlacement reached;
    if (!pf_bounds_check(bounds, file, NULL, (PfConfinement){.roots = leaves && placement.in_roots},
                         &reached, error))
        return false;
    /* Text must not pass for the operator's when an agent wrote it, nor the other way round. */
    return !leaves || !(placement.in_workspace || reached.in_workspace) ||
           pf_fail(error, PF_ERROR_DENIED, "leads outside its trial");
}

void pf_trials_match(const GPtrArray *trials, PfInputs *inputs, const char *pattern,
                     GPtrArray *paths)
{
    const char *wanted = strrchr(pattern, '/') + 1;
    g_autofree char *folder = g_path_get_dirname(pattern);
    const char *real = pf_inputs_read(inputs, folder, PF_READ_PLACE)->real;
    PF_EACH (PfTrial, trial, trials) {
        PF_EACH (PfStandIn, stand_in, trial->stand_ins) {
            const char *name = pf_path_below(real, stand_in->original);
            if (name && !strchr(name, '/') && (*name != '.' || *wanted == '.') &&
                pf_fits_pattern(wanted, name))
                g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
        }
    }
    pf_strings_sort_unique(paths);
}
