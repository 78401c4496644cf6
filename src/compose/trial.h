/* A trial: files that some agents get in place of the originals. */
#pragma once

#include "config/members.h"
#include "source/confine.h"

/* A shared, immutable value. */
typedef struct {
    char *name;     /* below the trial's folder, and so the original's below the home */
    char *path;     /* absolute */
    char *original; /* its real path; there may be no such file yet */
} PfStandIn;

/* A shared value, immutable once filled. */
typedef struct {
    char *name;
    char *folder;            /* real */
    PfMembers *members;      /* the last good ones, or else nobody, if trial.json is broken */
    GPtrArray *stand_ins;    /* of PfStandIn, in the order of their names */
    GHashTable *by_original; /* the same, borrowed */
    GPtrArray *problems;
} PfTrial;

PfTrial *pf_trial_new(const char *name, const char *folder);
void pf_trial_add(PfTrial *trial, const char *name, const char *path, const char *original);

/* The name of a file that both have a stand-in for, or NULL. */
const char *pf_trials_common_file(const PfTrial *a, const PfTrial *b);

/* Checks that `file`, a stand-in of `trial`, is confined as an original at `placement` is. */
bool pf_trial_confine(const PfTrial *trial, const PfBounds *bounds, const PfFile *file,
                      PfPlacement placement, GError **error);

/* Adds to the sorted `paths` the files that fit `pattern` and that only `trials` have so far. */
void pf_trials_match(const GPtrArray *trials, PfInputs *inputs, const char *pattern,
                     GPtrArray *paths);
