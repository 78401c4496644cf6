/* Compares two versions of a home. It reads and writes no state. */
#pragma once

#include "snapshot/compare.h"

/*
 * `from` and `to` are each a folder, or else a git revision of `home`. NULL means HEAD for the
 * first, and `home` for the second. The result is that of pf_snapshots_compare(), and:
 *
 *     from, to    what was compared; "to" is null for the home as it stands
 *     problems    those that only `to` has
 *     healthy     whether there are none
 *     warnings    why the prompts could not be compared, if `from` is broken
 */
cJSON *pf_review(const char *home, const char *from, const char *to, PfProgressFunc *progress,
                 GError **error);
