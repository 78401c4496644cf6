/* The phrases that mention rules, and conditions on a mention, look for. Private to snapshot/. */
#pragma once

#include "rules/rules.h"

typedef struct PfMentions PfMentions; /* a shared value, safe across threads */

/* This costs nothing until the first search. */
PfMentions *pf_mentions_new(PfRules *rules);
/* The phrases that are in `message`. */
char **pf_mentions_find(PfMentions *mentions, const char *message);
