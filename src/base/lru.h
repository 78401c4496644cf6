/* A cache of shared values by name, which forgets the least recently used. Safe across threads. */
#pragma once

#include "base/base.h"

typedef struct PfLru PfLru; /* a shared value */

/* Holds at most `budget`, in the units of the weights, though always the newest entry. */
PfLru *pf_lru_new(size_t budget);

/* A new reference to the value, or NULL. */
void *pf_lru_get(PfLru *lru, const char *key);
/* Adds or replaces. The cache takes its own reference. */
void pf_lru_put(PfLru *lru, const char *key, void *value, size_t weight);
void pf_lru_remove(PfLru *lru, const char *key);

/* Appends a new reference to each value. */
void pf_lru_collect(PfLru *lru, GPtrArray *values);
