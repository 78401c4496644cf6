#include "router/imports.h"

struct PfImports {
    PfSources *sources;
    atomic_bool overtaken;

    pthread_mutex_t lock; /* guards the next */
    PfInputs *inputs;     /* replaced, never added to, since other threads may be checking it */
};

static void imports_clear(void *data)
{
    PfImports *imports = data;
    pf_unref(imports->inputs);
    pf_unref(imports->sources);
}

PfImports *pf_imports_new(PfSources *sources)
{
    PfImports *imports = pf_new(PfImports, imports_clear);
    imports->sources = pf_ref(sources);
    imports->inputs = pf_inputs_new(sources);
    return imports;
}

static PfInputs *inputs_of(PfImports *imports)
{
    PF_LOCK(&imports->lock);
    return pf_ref(imports->inputs);
}

static void merge(PfImports *imports, PfInputs *more)
{
    PF_LOCK(&imports->lock);
    pf_set(&imports->inputs, pf_inputs_union(imports->inputs, more), pf_unref);
}

bool pf_imports_add(PfImports *imports, const PfFrame *frame, GError **error)
{
    pf_auto(PfInputs) inputs = pf_inputs_new(imports->sources);
    const char *changed = NULL;
    pf_sources_sync(imports->sources);
    for (const char *path, *digest = NULL;
         (path = pf_frame_next(frame, digest)) && (digest = pf_frame_next(frame, path));) {
        PfFile *file = *path == '/' ? pf_inputs_read(inputs, path, PF_READ_DATA) : NULL;
        if (file && !g_str_equal(digest, file->bytes ? pf_file_digest(file)->hex : ""))
            changed = path;
    }
    merge(imports, inputs);
    if (!changed)
        return true;
    imports->overtaken = true;
    return pf_fail(error, PF_ERROR_FAILED, "%s was being written as it was imported", changed);
}

bool pf_imports_were_overtaken(const PfImports *imports)
{
    return imports->overtaken;
}

bool pf_imports_hold(PfImports *imports)
{
    pf_auto(PfInputs) inputs = inputs_of(imports);
    return pf_inputs_hold(inputs);
}
