/* A composition: one prompt, built from a snapshot, with all that says whether it is still current.
 */
#pragma once

#include "compose/build.h"
#include "compose/turn.h"
#include "snapshot/snapshot.h"

typedef struct PfComposition PfComposition; /* a shared, immutable value */

/* All is borrowed. */
typedef struct {
    const char *agent;
    const PfTurn *turn; /* NULL for the agent's base */
    PfBuild *base;      /* for a turn */
    PfRunPolicy run;
    int64_t arrival; /* with PF_RUN_ALL: an answer that was asked for since then is fresh enough */

    /* For a turn of a conversation. These may change only along with `base` or the snapshot. */
    const cJSON *topics; /* see `earlier` in PfTopics; NULL unless mentions stay in force */
    const char *amnesia; /* why its past could not be read, or NULL */
} PfRequest;

/*
 * Reuses what still holds of `previous`, which may be NULL, down to its build. Gives NULL with no
 * error if it would have to run a router that `request->run` rules out.
 */
PfComposition *pf_snapshot_compose(const PfSnapshot *snapshot, const PfRequest *request,
                                   PfComposition *previous, GError **error);

PfBuild *pf_composition_build(const PfComposition *composition);
/* About how much memory it holds on to. */
size_t pf_composition_weight(const PfComposition *composition);
/* Whether the files that its routers read are unchanged; and those, with the files of its text. */
bool pf_composition_answers_hold(const PfComposition *composition);
bool pf_composition_holds(const PfComposition *composition);
