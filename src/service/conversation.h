/*
 * Conversations that remember: "stickyTurns" and "sessionBase". Building a turn only reads its
 * conversation's past. The turn counts, and so becomes part of that past, when it is first served.
 */
#pragma once

#include "compose/build.h"
#include "compose/turn.h"
#include "config/settings.h"
#include "history/history.h"

typedef struct PfConversations PfConversations; /* a shared value, safe across threads */

PfConversations *pf_conversations_new(PfHistory *history);

/* Whether one turn has counted. A shared value, which all builds of that turn have in common. */
typedef struct {
    atomic_bool counted;
    pthread_mutex_t counting; /* so that two first readers count it once */
} PfTally;

/* What a turn gets from those before it. A shared, immutable value. */
typedef struct {
    PfBuild *base;   /* to build on: the agent's current one, or an earlier */
    cJSON *topics;   /* see `earlier` in PfTopics; NULL unless mentions stay in force */
    GError *failure; /* why it may be incomplete */

    /* Private. */
    PfBuild *current;
    PfTally *tally;
    int64_t sticky_turns;
    bool is_stored, drops_base, wants_base;
} PfPast;

/* NULL if the settings have conversations remember nothing. */
PfPast *pf_past_read(PfConversations *conversations, const PfSettings *settings, PfSelection which,
                     const PfTurn *turn, PfTally *tally, PfBuild *current);

/* Counts the turn that was built as `build`, unless it has counted or was forgotten since
 * `forget_mark`. */
void pf_past_count(const PfPast *past, PfHistory *history, PfSelection which, const PfBuild *build,
                   uint64_t forget_mark);
