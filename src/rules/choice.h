/*
 * Which entries a prompt gets: a pure function of its routes. An entry with a condition on the turn
 * belongs to the turn, whatever its rule, so that the base stays the start of every turn's prompt.
 */
#pragma once

#include "rules/route.h"

typedef enum {
    PF_TAKEN,
    PF_LEFT_OUT,     /* `condition` does not hold */
    PF_FOR_TURNS,    /* `condition` is on the turn, and this is the base */
    PF_UNDECIDED,    /* the router of `condition` failed, and has no last good keys */
    PF_MALFORMED,    /* the entry has a fault, or else the router of `condition` is unknown */
    PF_ROUTE_FAILED, /* no entry, but the place for news of the route's failure */
} PfVerdict;

/* All is borrowed from the routes. */
typedef struct {
    PfVerdict verdict;
    const PfRoute *route;
    const char *rule;
    const PfEntry *entry;
    const PfCondition *condition;
    bool by_message; /* the verdict depends on what was said */
} PfChoice;

/* All is borrowed. */
typedef struct {
    const GPtrArray *base;           /* of PfRoute: one for each router of the base */
    const GPtrArray *turn;           /* the same for the turn; NULL to choose for the base */
    const char *const *turn_routers; /* the names of the latter, in either case */
} PfKeys;

/* A PfChoice for each entry that is the base's, or the turn's, to decide; in the prompt's order. */
GArray *pf_choose(const PfKeys *keys);
/* A PF_TAKEN for each entry of `routes`, whatever its conditions. */
GArray *pf_choose_all(const GPtrArray *routes);

/* Whether the condition's key fits `key`. */
bool pf_condition_fits(const PfCondition *condition, const char *key);
