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
} PfRouters;

/*
 * Reads the folder and loads what changed since `previous`, which may be NULL. A file that does not
 * load leaves its previous version in force, or else a router that always fails. So does one that
 * is gone while rules still name it, unless a NAME.disabled says that this is meant.
 */
PfRouters *pf_routers_load(const PfRouterPlan *plan, const PfRouters *previous, PfSources *sources);
/* False once a file has changed, or one that did not load is due for another try. */
bool pf_routers_hold(const PfRouters *routers);

/* Adds to `report` what is known of the file that is, or tries to be, the router `name`. */
void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report);

/* Stops spare helpers. Call every second or so. */
void pf_routers_tidy(const PfRouters *routers);

/* Whether `pid` belongs to a router, whose answer then fails: none may read the mount. */
bool pf_routers_catch(pid_t pid);
