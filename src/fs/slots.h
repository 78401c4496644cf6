/*
 * A table that gives out the numbers by which the kernel names our nodes and open files.
 *
 * An id is an index in its low half and a generation in its high half. An index is used again, but
 * with a later generation, so an old id finds nothing. Generations start at random, so neither does
 * an id from another process. No id is below 2^32. The caller does the locking.
 */
#pragma once

#include "base/base.h"

typedef struct PfSlots PfSlots; /* a shared value, as is all that it holds */

PfSlots *pf_slots_new(void);

/* Takes over the reference to `value`. */
uint64_t pf_slots_add(PfSlots *slots, void *value);
/* A borrowed reference, or NULL. */
void *pf_slots_get(const PfSlots *slots, uint64_t id);
/* Takes a new reference to `value`, if the id is in use. */
void pf_slots_replace(PfSlots *slots, uint64_t id, void *value);
/* Hands back the table's reference, or NULL. */
void *pf_slots_remove(PfSlots *slots, uint64_t id);
