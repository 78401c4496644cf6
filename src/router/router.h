/* One drop-in router: a name that can be asked for an agent's keys. Safe across threads. */
#pragma once

#include "base/json.h"

typedef struct PfProgram PfProgram;
typedef struct PfRouter PfRouter; /* a shared value; new code makes a new one */

typedef enum {
    PF_ROUTER_MODULE,
    PF_ROUTER_SCRIPT,
    PF_ROUTER_EXECUTABLE,
} PfRouterKind;

typedef struct {
    const char *agent;   /* NULL asks for the ids of the agents that the router knows of */
    const char *turn;    /* as JSON, or NULL */
    const char *message; /* with `turn` */
    /* Serves the router's reads: the decoded text, or NULL, with no error if the file is absent. */
    PfText *(*read)(void *reader, const char *path, GError **error);
    void *reader;
    bool quiet; /* leave it out of the router's state and timing */
} PfQuestion;

/* With no `program`, every question fails for `fault`. `file` is how messages name it. */
typedef struct {
    const char *name;
    PfRouterKind kind;
    const char *file;
    const char *ego;
    PfProgram *program;
    const char *fault;
    bool unused;    /* with no `program`: it is loading and has no rules, so no prompt misses it */
    bool for_turns; /* with no `program`: whether the last version that loaded asked for the turn */
} PfRouterSpec;
PfRouter *pf_router_new(const PfRouterSpec *spec);

const PfRouterSpec *pf_router_spec(const PfRouter *router);
/* Unique to this router. Unlike a reference, holding it does not keep the helpers alive. */
uint64_t pf_router_serial(const PfRouter *router);
/* Whether asking it runs the operator's code, which may be slow. */
bool pf_router_runs_code(const PfRouter *router);
bool pf_router_wants_turn(const PfRouter *router);
/* Whether an answer holds until a file that the router read changes. */
bool pf_router_declares_inputs(const PfRouter *router);

/*
 * The keys, of which there may be none, or NULL and an error that names the router's file. The code
 * is PF_ERROR_INVALID when the same inputs would fail again. After a time-out, questions about the
 * same agent fail at once for a while.
 */
char **pf_router_ask(PfRouter *router, const PfQuestion *question, GError **error);

/* Adds its name, kind, state, last error, log and timing to `report`. */
void pf_router_report(PfRouter *router, cJSON *report);
