/* Asks one drop-in router, and falls back on its last good answer. Private to snapshot/. */
#pragma once

#include "compose/turn.h"
#include "router/router.h"
#include "snapshot/home.h"

/* What one router said about one agent, or turn. A shared, immutable value. */
typedef struct {
    uint64_t router; /* its serial */
    char *name;
    char **keys; /* NULL if it failed and there is no last good answer */
    char *failure;
    PfInputs *inputs;
    bool reusable; /* for as long as the inputs hold */
    int64_t asked;
} PfAnswer;

/* With no `agent`, the question is which agents there are. `turn` and `previous` may be NULL. */
PfAnswer *pf_answer_ask(PfHome *home, PfRouter *router, const char *agent, const PfTurn *turn,
                        const PfAnswer *previous);
/* Whether `answer`, which may be NULL, will do for a request that came at `arrival`. */
bool pf_answer_serves(const PfAnswer *answer, const PfRouter *router, int64_t arrival);
