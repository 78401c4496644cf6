/* Whose prompt differs between two snapshots, and how. */
#pragma once

#include "snapshot/check.h"

typedef struct {
    bool public_only;         /* show no text from a workspace */
    bool each_agent;          /* add "agents" to the result */
    PfProgressFunc *progress; /* or NULL */
} PfCompareOptions;

/*
 * Compares the prompts of each agent that either snapshot knows. Neither may have an error.
 *
 *     changes     one for each difference: "agents", "when" and "diff". "when" is null for the base
 *                 prompt, and else says what fires the turn's text. The diff is the first agent's.
 *     changed     how many agents that is
 *     compared    out of how many
 *     added       the agents that only `to` knows
 *     removed     those that only `from` knows
 *     agents      each "agent" that changes, with its own "diff"
 *
 * Appends to `failures` why a prompt of `to` could not be built.
 */
cJSON *pf_snapshots_compare(const PfSnapshot *from, const PfSnapshot *to, PfCompareOptions options,
                            GPtrArray *failures);
