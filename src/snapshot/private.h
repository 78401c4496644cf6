/* What a snapshot is made of. Private to snapshot/. */
#pragma once

#include "compose/turn.h"
#include "router/routers.h"
#include "rules/route.h"
#include "snapshot/egofile.h"
#include "snapshot/mentions.h"
#include "snapshot/setup.h"
#include "snapshot/snapshot.h"
#include "snapshot/trialset.h"

/* Each part is a shared value, which the next snapshot takes over unless its inputs changed. */
typedef struct {
    PfHome *home;
    PfSetup *setup; /* if it has an error, the parts below are NULL */
    PfRevision *revision;
    PfRules *rules; /* the revision's, except in a dry run */
    PfMentions *mentions;
    PfEgoFile *ego_file;
    PfRouters *routers;
    PfTrialSet *trials;
} PfParts;

struct PfSnapshot {
    uint64_t serial;
    PfParts parts;
    GPtrArray *order;        /* the name of every router, built in or not */
    GPtrArray *turn_names;   /* those of them that route on the turn */
    GPtrArray *base_routers; /* the drop-in PfRouters, in that order */
    GPtrArray *turn_routers;
};

/* Takes references of its own to the parts. */
PfSnapshot *pf_snapshot_new(PfParts parts);
/* The drop-in router of that name, or NULL. */
PfRouter *pf_snapshot_dropin(const PfSnapshot *snapshot, const char *name);
bool pf_snapshot_is_turn_router(const PfSnapshot *snapshot, const char *name);

/* agents.c: appends what is probably a mistake in the ego file, or in how an id is spelt. */
void pf_agent_warnings(const PfSnapshot *snapshot, GPtrArray *warnings);
