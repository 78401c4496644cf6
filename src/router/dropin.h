/* One router's file, and how far loading it has come. Private to router/. */
#pragma once

#include "router/load.h"
#include "router/routers.h"

/* A shared, immutable value. As its loads move on, pf_dropin_update() makes a new one. */
typedef struct {
    char *name;
    PfFile *file;
    char *label; /* how messages name the file */
    char *ego;

    PfRouter *loaded;   /* from `file` or an earlier version of it, or NULL */
    PfRouter *stand_in; /* with no `loaded`: a router that always fails */
    char *version;      /* the line for `in_force`, or NULL if no version has ever loaded */
    GError *fault;      /* why `file` was refused, or did not load */

    PfLoad *load; /* the latest of `file`, or NULL if that was refused */
    /*
     * The loads that had not ended, oldest first. One of a replaced version stays here, since
     * readers who came before the replacement are waiting for its result.
     */
    GPtrArray *running;
    bool loading;   /* `load` is among them */
    bool has_rules; /* known only while `loading` */
    bool overdue;   /* readers have stopped waiting for `load` */
    bool is_retry;  /* only the passing of time started `load` */

    int64_t retry_after; /* the pause after the last failure, or 0 */
    int64_t retry_at;    /* or 0 for never */
} PfDropin;

/*
 * Takes in the loads of `old` that have ended, and starts one if `file` needs it. Returns `old` if
 * nothing changed. With a `refusal`, which it takes, `file` is not run.
 */
PfDropin *pf_dropin_update(PfDropin *old, const PfRouterPlan *plan, const char *name, PfFile *file,
                           GError *refusal, PfSources *sources);
/* False once an import has changed, a load has ended or become overdue, or a retry is due. */
bool pf_dropin_holds(const PfDropin *dropin);
/* As pf_routers_wait(). */
bool pf_dropin_wait(const PfDropin *dropin, bool all);
/* Why its file is not in force although it should be by now, or NULL. */
const char *pf_dropin_problem(const PfDropin *dropin);

/* The line of `plan->earlier` for the router `name`, or NULL. */
const char *pf_dropin_earlier_version(const PfRouterPlan *plan, const char *name);
