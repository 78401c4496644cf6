/*
 * Remembers the version that each thread's latest LOOKUP found, for the OPEN that follows. So one
 * open() builds once, and an edit between the two requests cannot fail it. An OPEN with no LOOKUP
 * before it, as through a bind mount of the file, finds nothing here and reads the file afresh.
 */
#pragma once

#include "fs/place.h"

PfLookups *pf_lookups_new(void); /* a shared value */

void pf_lookups_remember(PfLookups *lookups, const PfPlace *place, uint64_t node,
                         PfVersion *version);
/* A new reference, or NULL. */
PfVersion *pf_lookups_take(PfLookups *lookups, const PfPlace *place, uint64_t node);
/* Drops those that no OPEN followed, as after a stat(). */
void pf_lookups_sweep(PfLookups *lookups);
