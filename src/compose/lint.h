/* Signs that a file is not what its author meant. Only `check` looks for them, never a read. */
#pragma once

#include "source/confine.h"

typedef struct PfLinter PfLinter; /* a shared value, for one thread */

/* What was found in one file. */
typedef struct {
    GPtrArray *warnings; /* each "PATH:LINE: what is wrong" */
    GHashTable
        *variables; /* by the name of each router used as one, "PATH:LINE" of its first use */
} PfLint;

/* `variables` are the names that may follow "prismfacet.". All must outlive the linter. */
PfLinter *pf_linter_new(const char *home, const PfBounds *bounds, PfSources *sources,
                        const char *const *variables);

/* Has the file at `path` judged as if it lay at `original`. Both must outlive the linter. */
void pf_linter_add_stand_in(PfLinter *linter, const char *path, const char *original);

/* Looks at each file once, and keeps the result. `file` must have a prompt text. */
const PfLint *pf_lint(PfLinter *linter, PfFile *file);
