/* One attempt to load one version of a router, on a thread of its own. Private to router/. */
#pragma once

#include "router/router.h"
#include "source/source.h"

/* Ends the `in_force` line of a router that asks for the turn. */
#define PF_FOR_TURNS " for-turns"

typedef struct PfLoad PfLoad; /* a shared value, safe across threads */

/* Has either `fault` or the other two. */
typedef struct {
    PfRouter *router;
    char *version; /* its line for `in_force` */
    GError *fault; /* PF_ERROR_NOT_FOUND means that there is no Node fit to run the file */
} PfLoadResult;

/* Returns at once. `spec` describes the router to be made from `file`, less its program. */
PfLoad *pf_load_start(const PfRouterSpec *spec, PfFile *file, const char *home, PfSources *sources);
/* Borrowed from `load`, or NULL while that runs. */
const PfLoadResult *pf_load_result(const PfLoad *load);
/* Whether each file that it has imported so far is still the same. */
bool pf_load_imports_hold(const PfLoad *load);

/* How long a load is worth waiting for: from its start, and from that of the router's own code. */
typedef struct {
    int64_t in_all;
    int64_t in_router;
} PfLoadLimit;

bool pf_load_is_overdue(const PfLoad *load, PfLoadLimit limit);
/* Returns once it has ended or is overdue. */
void pf_load_wait(PfLoad *load, PfLoadLimit limit);
