/* The phrases that mention rules, and conditions on a mention, look for. Private to snapshot/. */
#pragma once

#include "compose/topics.h"
#include "rules/rules.h"

typedef struct PfMentions PfMentions; /* a shared value, safe across threads */

/* This costs nothing until the first search. */
PfMentions *pf_mentions_new(PfRules *rules);
/* The phrases that are in `message`, or that `topics`, unless NULL, carries over. Sorted. */
char **pf_mentions_find(PfMentions *mentions, const char *message, PfTopics *topics);
