/* The drop-in routers in force: the files in routers/, and those that should be there. */
#pragma once

#include "router/router.h"
#include "source/source.h"

/* All is borrowed, and paths are absolute. */
typedef struct {
    const char *home;
    const char *folder;
    bool folder_named; /* by the settings, so that it must exist */
    const char *ego;
    char **shipped;  /* built-in routers that a file may replace */
    char **reserved; /* names that no file may take */
    char **listed;   /* names in the settings' order */
    char **earlier;  /* the `in_force` of the last load, perhaps by an earlier process */
    bool (*has_rules)(const char *router, const void *data);
    const void *data;
    bool reload; /* load even the files that have not changed */
} PfRouterPlan;

/* A shared, immutable value. */
typedef struct {
    GHashTable *by_name; /* of PfRouter */
    GPtrArray *problems;
    GPtrArray *warnings;
    /* A line for each router that has ever loaded: its name, a space, and which version. Sorted. */
    GPtrArray *in_force;
    bool depends_on_rules; /* has_rules() was asked */

    /* Private. */
    PfInputs *inputs;
    GPtrArray *dropins; /* of PfDropin */
    bool loading;       /* any of them */
} PfRouters;

/*
 * Reads the folder, and starts to load what changed since `previous`, which may be NULL. It waits
 * for no router. While a file is loading, and if it does not load, its previous version stays in
 * force, or else a router that always fails. The same goes for a file that is gone while rules
 * still name it, unless a NAME.disabled says that this is meant.
 */
PfRouters *pf_routers_load(const PfRouterPlan *plan, const PfRouters *previous, PfSources *sources);
/* False once a file has changed, a load has ended or become overdue, or a retry is due. */
bool pf_routers_hold(const PfRouters *routers);
/*
 * Waits for the loads that a prompt should not go without; call it with no lock held. That is until
 * its deadline for a router with rules, briefly for one with none, and not at all for a file that
 * has failed before. With `all`, it waits to the end of every load except an automatic retry.
 * If this returns true, load the routers again, once: they are then no older than these files.
 */
bool pf_routers_wait(const PfRouters *routers, bool all);

/* Adds to `report` what is known of the file that is, or tries to be, the router `name`. */
void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report);

/* Stops spare helpers. Call every second or so. */
void pf_routers_tidy(const PfRouters *routers);

/* Whether `pid` belongs to a router, whose answer then fails: none may read the mount. */
bool pf_routers_catch(pid_t pid);
