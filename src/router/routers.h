/* The routers in force: the shipped ones, overlaid with the files in routers/. */
#pragma once

#include "router/router.h"
#include "source/source.h"

/* All is borrowed, and paths are absolute. */
typedef struct {
    const char *home;
    const char *folder;
    const char *ego;
    char **ego_fields;
    char **reserved; /* names of routers that are not programs */
    bool reload;     /* load even the files that have not changed */
} PfRouterPlan;

/* A shared, immutable value. */
typedef struct {
    GHashTable *by_name; /* of PfRouter */
    GPtrArray *problems;
    GPtrArray *warnings;

    /* Private. */
    PfInputs *inputs;
    int64_t retry_at;
    GHashTable *dropins;
    GHashTable *shipped;
    PfProgram *shipped_program;
} PfRouters;

/*
 * Reads the folder and loads what changed since `previous`, which may be NULL. A file that does not
 * load leaves its forerunner in force, or else a router that always fails.
 */
PfRouters *pf_routers_load(const PfRouterPlan *plan, const PfRouters *previous, PfSources *sources);
/* False once a file has changed, or one that did not load is due for another try. */
bool pf_routers_hold(const PfRouters *routers);

/* Adds the state of the router `name` to `report`. */
void pf_routers_report(const PfRouters *routers, const char *name, cJSON *report);

/* Stops spare helpers. Call every second or so. */
void pf_routers_tidy(const PfRouters *routers);

/* Whether `pid` belongs to a router, whose answer then fails: none may read the mount. */
bool pf_routers_catch(pid_t pid);
