/* Routes: the keys that each router gave for one agent or turn, and the rules of those keys. */
#pragma once

#include "rules/entry.h"
#include "rules/rules.h"

#define PF_LAST_GOOD_ANSWER "; its last good answer stays in force"

/* One key that a router gave. */
typedef struct {
    char *rule;         /* ROUTER:KEY */
    const char *key;    /* within `rule` */
    GPtrArray *entries; /* of PfEntry; NULL if there is no such rule */
} PfMatch;

/* What one router answered. A shared value, immutable once it is part of a build. */
typedef struct {
    char *router;
    GPtrArray *matches; /* of PfMatch */
    char *failure;      /* NULL if the router answered */
    bool lost;          /* it failed, and there was no last good answer to use */
    bool loses_rules;   /* it is lost, and there are rules under its name */
    bool by_message;    /* the answer depends on what was said */
} PfRoute;

/* A route with a match for each of `keys`, which may be NULL. No match has entries yet. */
PfRoute *pf_route_new(const char *router, char *const *keys);
GPtrArray *pf_routes_new(void);
/* The route of the router `name`, or NULL. */
const PfRoute *pf_routes_find(const GPtrArray *routes, const char *name);

/* Gives each match of `routes` the entries of its rule. */
void pf_routes_look_up(GPtrArray *routes, const PfRules *rules);
