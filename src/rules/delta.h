/* A change to the rules, as both the rule set and its journal see it. */
#pragma once

#include "base/json.h"

/* What happens to one rule. NULL stands for no rule. */
typedef struct {
    char *name;
    char **before;
    char **after;
} PfDelta;

GPtrArray *pf_deltas_new(void);
/* Takes `before` and `after`. */
void pf_deltas_add(GPtrArray *deltas, const char *name, char **before, char **after);

/* To a list of {rule, before, after}, and back; NULL from anything else. */
cJSON *pf_deltas_to_json(const GPtrArray *deltas);
GPtrArray *pf_deltas_from_json(const cJSON *list);
