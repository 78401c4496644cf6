/* Reading trials/, and choosing an agent's trials. Private to snapshot/. */
#pragma once

#include "snapshot/setup.h"
#include "snapshot/trials.h"

/* A shared, immutable value. It depends on which stand-ins there are, and not on their text. */
typedef struct {
    PfInputs *inputs;
    GPtrArray *trials;   /* of PfTrial, in the order of their names */
    GPtrArray *problems; /* those of no one trial */
    char *home;          /* real */
    GPtrArray *reserved; /* the real path of each file or folder that holds no prompt text */
} PfTrialSet;

PfTrialSet *pf_trial_set_load(PfHome *home, const PfSetup *setup);

/*
 * A new list that borrows the trials whose files `agent` gets, the first to be asked first. Of two
 * with a file in common it has only one, and that is appended to `problems`.
 */
GPtrArray *pf_trial_set_choose(const PfTrialSet *set, const char *agent, GPtrArray *problems);
