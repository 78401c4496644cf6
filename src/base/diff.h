/* The lines in which two texts differ. */
#pragma once

#include "base/digest.h"
#include "base/text.h"

typedef struct PfDiff PfDiff; /* a shared, immutable value */

PfDiff *pf_diff_new(const PfText *old, const PfText *new);

/* As `diff -u` prints it: empty if the texts are equal. */
char *pf_diff_unified(const PfDiff *diff, const char *old_label, const char *new_label);

/*
 * The same for two diffs that remove and add the same lines, wherever those stand. Empty lines
 * count only if nothing else changed, since a paragraph has one before it or after it by its place.
 */
PfDigest pf_diff_digest(const PfDiff *diff);
