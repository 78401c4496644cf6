/* Topics: the phrases and projects that a turn mentions, or that earlier turns carry into it. */
#pragma once

#include "base/json.h"

#define PF_TOPIC_MENTION "mention:"
#define PF_TOPIC_PROJECT "project:"

/* A shared value, filled while one turn is composed. A topic is its kind and then its name. */
typedef struct {
    cJSON *earlier;  /* by topic in force, how many turns ago it was last mentioned */
    cJSON *carried;  /* those of them that this turn uses and does not mention */
    GPtrArray *said; /* the topics that this turn mentions */
} PfTopics;

/* Copies `earlier`. */
PfTopics *pf_topics_new(const cJSON *earlier);

/*
 * `found` has the numbers of those `names` that the message mentions. This notes them, and appends
 * the numbers of the others that are in force. With no `topics` it does nothing.
 */
void pf_topics_carry(PfTopics *topics, const char *kind, const GPtrArray *names, GArray *found);
