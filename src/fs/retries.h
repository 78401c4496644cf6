/*
 * Second tries of an open(). A crash between its LOOKUP and its OPEN loses the version that was
 * found, and if the file has changed, the OPEN gets ESTALE. The kernel then tries once more, and
 * only once. So the version that this second LOOKUP finds goes into the vault, where no crash loses
 * it.
 */
#pragma once

#include "fs/place.h"

PfRetries *pf_retries_new(PfVault *vault); /* a shared value, safe across threads */

/* The calling thread is about to get ESTALE. */
void pf_retries_expect(PfRetries *retries, const PfPlace *place);
/* Call with each LOOKUP. Returns whether it is a second try, which an OPEN is sure to follow. */
bool pf_retries_note(PfRetries *retries, const PfPlace *place, uint64_t node,
                     const PfVersion *version);
/* The bytes that the second try found, or NULL. */
PfVersion *pf_retries_find(PfRetries *retries, const PfPlace *place, uint64_t node);
/* Call once an OPEN is answered. */
void pf_retries_end(PfRetries *retries, const PfPlace *place);
/* Drops those that have not ended in time. */
void pf_retries_sweep(PfRetries *retries);
