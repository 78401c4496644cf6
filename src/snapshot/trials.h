/* The trials of a home: each folder in trials/. */
#pragma once

#include "compose/build.h"
#include "compose/trial.h"
#include "snapshot/snapshot.h"

#define PF_TRIALS_FOLDER "trials"
#define PF_MEMBERS_FILE "trial.json"
#define PF_ORIGINALS_FILE "originals.json" /* the hash of each original at the start */

bool pf_check_trial_name(const char *name, GError **error);

/* The PfTrials, in the order of their names. Borrowed. */
const GPtrArray *pf_snapshot_trials(const PfSnapshot *snapshot);

/* Whether a trial may have a stand-in for `original`. The error is a clause with no subject. */
bool pf_snapshot_check_original(const PfSnapshot *snapshot, const PfFile *original, GError **error);

/* The same, and whether `stand_in`, a file of `trial`, stays where that original must. */
bool pf_snapshot_check_stand_in(const PfSnapshot *snapshot, const PfTrial *trial,
                                const PfFile *original, const PfFile *stand_in, GError **error);

/* The ids that the home or one of its trials names, sorted. */
GPtrArray *pf_snapshot_trial_candidates(const PfSnapshot *snapshot, PfRunPolicy run);
/* Appends what is wrong with the trials. pf_snapshot_problems() has these too. */
void pf_snapshot_trial_problems(const PfSnapshot *snapshot, GPtrArray *problems);

/*
 * For `check`: a new list with a PfBuild of each stand-in by itself, whether or not anyone gets it.
 * Appends to `warnings` what is probably a mistake.
 */
GPtrArray *pf_snapshot_try_stand_ins(const PfSnapshot *snapshot, GPtrArray *warnings);
