/*
 * A snapshot: all that the agents of one home share, at one moment. That is the settings, the
 * rules, the ego file, the routers and the trials. A shared, immutable value, which a PfLoader
 * makes.
 */
#pragma once

#include "base/json.h"
#include "config/settings.h"
#include "rules/rules.h"
#include "store/revision.h"

typedef struct PfSnapshot PfSnapshot;

/* Why nothing can be served from it, or NULL. With an error, only the next three calls work. */
const GError *pf_snapshot_error(const PfSnapshot *snapshot);
/* Whether no input has changed since it was made, as of the last pf_sources_sync(). */
bool pf_snapshot_holds(const PfSnapshot *snapshot);
/* Appends what is wrong with the settings, the rules, the ego file, the routers and the trials. */
void pf_snapshot_problems(const PfSnapshot *snapshot, GPtrArray *problems);
/* A list with the name, kind and state of each router. */
cJSON *pf_snapshot_describe_routers(const PfSnapshot *snapshot);

/* Appends what is probably a mistake among the routers' files. */
void pf_snapshot_warnings(const PfSnapshot *snapshot, GPtrArray *warnings);

/* All borrowed. The routers' names are in the order that their rules apply. */
const PfSettings *pf_snapshot_settings(const PfSnapshot *snapshot);
PfRules *pf_snapshot_rules(const PfSnapshot *snapshot);
PfRevision *pf_snapshot_revision(const PfSnapshot *snapshot);
const char *const *pf_snapshot_router_names(const PfSnapshot *snapshot);

/* The same home as it would be with other rules. */
PfSnapshot *pf_snapshot_with_rules(const PfSnapshot *snapshot, PfRules *rules);

/* Which drop-in routers a call may run. Where it may not, it makes do with their last answers. */
typedef enum {
    PF_RUN_ALL,
    PF_RUN_DECLARED, /* only one whose declared inputs have changed */
    PF_RUN_NONE,
} PfRunPolicy;

/* The ids in the settings, the ego file, the agent-id rules and the modules' lists, sorted. */
GPtrArray *pf_snapshot_agents(const PfSnapshot *snapshot, PfRunPolicy run);

/* Whether there is a router of that name. */
bool pf_snapshot_check_router(const PfSnapshot *snapshot, const char *name, GError **error);
/* Whether a rule may have this entry; if `confined`, only into the roots. The error names it. */
bool pf_snapshot_check_entry(const PfSnapshot *snapshot, const char *text, bool confined,
                             GError **error);

/* Stops the routers' spare helpers. Call every second or so. */
void pf_snapshot_tidy(const PfSnapshot *snapshot);
