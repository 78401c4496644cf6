#include "snapshot/files.h"

#include "snapshot/private.h"

static void add_read(GPtrArray *files, const PfInputs *inputs)
{
    PF_EACH (PfFile, file, pf_inputs_files(inputs))
        if (file->kind == PF_READ_DATA && file->bytes)
            g_ptr_array_add(files, file);
}

GPtrArray *pf_snapshot_files_in_force(const PfSnapshot *snapshot)
{
    const PfParts *parts = &snapshot->parts;
    GPtrArray *files = g_ptr_array_new();
    if (parts->setup->settings_file)
        g_ptr_array_add(files, parts->setup->settings_file);
    if (!parts->ego_file->fault)
        add_read(files, parts->ego_file->inputs);
    return files;
}

GPtrArray *pf_snapshot_files(const PfSnapshot *snapshot)
{
    const PfParts *parts = &snapshot->parts;
    GPtrArray *files = g_ptr_array_new();
    add_read(files, parts->setup->inputs);
    if (!parts->setup->error) {
        add_read(files, parts->revision->inputs);
        add_read(files, parts->ego_file->inputs);
    }
    return files;
}

bool pf_snapshot_is_prompt_file(const PfSnapshot *snapshot, const PfFile *file)
{
    PfPlacement placement = {0};
    return pf_bounds_check(snapshot->parts.setup->bounds, file, NULL, (PfConfinement){0},
                           &placement, NULL) &&
           !placement.in_workspace;
}
