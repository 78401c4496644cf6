/*
 * One version of a router's code, and the helpers that run it. A helper takes one question at a
 * time, so when all are busy another starts: a slow answer holds up only its own reader.
 * Private to router/, and safe across threads.
 */
#pragma once

#include "router/helper.h"
#include "router/router.h"
#include "source/source.h"

#define PF_ROUTER_DEADLINE (2 * PF_SECOND) /* for the router's own code: to load, or to answer */
#define PF_TIME_TO_START (10 * PF_SECOND)  /* for the interpreter, before any of that code */
#define PF_TIME_TO_READ (5 * PF_SECOND)    /* for our reads on its behalf, on top of its deadline */

/* Takes `argv`. Helpers get a copy of `code`, if any. The result is a shared value. */
PfProgram *pf_program_new(const char *name, char **argv, const char *folder, PfText *code,
                          PfSources *sources);

/* Starts the first helper, to learn whether the code loads. */
bool pf_program_load(PfProgram *program, GError **error);
/* When its first helper began on the router's own code, or 0 if it has not yet. */
int64_t pf_program_entered_at(const PfProgram *program);
/* Whether each file that a script has imported, even in a failed load, is still the same. */
bool pf_program_imports_hold(PfProgram *program);
/* The PF_ROUTER_ flags, once it has loaded. */
unsigned pf_program_flags(const PfProgram *program);

/*
 * Sends `frame` and serves the helper's reads until it gives keys. The error is PF_ERROR_INVALID if
 * the router itself said that it failed, and PF_ERROR_BUSY after `timeout` without an answer.
 */
char **pf_program_ask(PfProgram *program, const PfFrame *frame, const PfQuestion *question,
                      int64_t timeout, GError **error);

/* The last thing that any of its helpers printed, or NULL. */
char *pf_program_log(PfProgram *program);
/* Stops the helpers that were not needed since the last call, except the last one. */
void pf_program_trim(PfProgram *program);
