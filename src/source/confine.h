/*
 * Confinement. Whoever can write inside a workspace or a root can plant a symlink there, so a path
 * that passes through one of those folders must also end inside it.
 */
#pragma once

#include "source/source.h"

#define PF_ANY_AGENT "{agent}" /* in the path of a workspace, it stands for an id */

typedef struct PfBounds PfBounds; /* a shared value, immutable once filled */

/* All paths are absolute. Where they really lead is read through `inputs`. */
PfBounds *pf_bounds_new(PfInputs *inputs, const char *home);
void pf_bounds_add_root(PfBounds *bounds, PfInputs *inputs, const char *root);
void pf_bounds_add_workspace(PfBounds *bounds, PfInputs *inputs, const char *workspace);

/* The folders that a file must stay in. */
typedef struct {
    bool roots;
    const char *workspace; /* a real path, or NULL */
} PfConfinement;

/* Where a file was found to lie. */
typedef struct {
    bool in_roots;
    bool in_workspace;
} PfPlacement;

/*
 * Checks `file` against `demanded` and against each folder that its path passes through. `own` is
 * the real path of the reading agent's workspace, or NULL. The error says which folder to add, and
 * is the same whether or not the file exists.
 */
bool pf_bounds_check(const PfBounds *bounds, const PfFile *file, const char *own,
                     PfConfinement demanded, PfPlacement *placement, GError **error);
