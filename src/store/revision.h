/* One version of the rules file. */
#pragma once

#include "rules/rules.h"
#include "source/source.h"

/* A shared value, immutable but for `in_journal`. */
typedef struct {
    PfRules *rules; /* NULL if the file is broken and there are no last good rules */
    GError *fault;  /* why the file is not what is in force */
    bool missing;

    /* Private to store/. */
    PfInputs *inputs;
    PfFile *file; /* borrowed from `inputs` */
    bool named;
    atomic_bool in_journal;
} PfRevision;

/* Whether it is still the current one. */
bool pf_revision_holds(const PfRevision *revision);
