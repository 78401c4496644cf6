/* One router's file, and what came of loading it. Private to router/. */
#pragma once

#include "router/routers.h"

/* A shared, immutable value. */
typedef struct {
    char *name;
    PfFile *file;
    char *label;         /* how messages name the file */
    PfProgram *program;  /* made from `file`, or NULL if that was refused */
    char *version;       /* the line for `in_force`, or NULL if no version has ever loaded */
    GError *fault;       /* why `file` is not in force */
    PfRouter *loaded;    /* from `file` or an earlier version of it, or NULL */
    PfRouter *stand_in;  /* always fails; in force when nothing has loaded */
    int64_t retry_after; /* or 0 for never */
    int64_t retry_at;
} PfDropin;

/* Loads `file`, or returns `old` if nothing changed. With a `refusal`, which it takes, runs
 * nothing. */
PfDropin *pf_dropin_update(PfDropin *old, const PfRouterPlan *plan, const char *name, PfFile *file,
                           GError *refusal, PfSources *sources);
/* False once an imported file has changed, or a failed load is due for another try. */
bool pf_dropin_holds(const PfDropin *dropin);
/* The line of `plan->earlier` for the router `name`, or NULL. */
const char *pf_dropin_earlier_version(const PfRouterPlan *plan, const char *name);
