/* The agent programs that `run` starts and `hook` answers. */
#pragma once

#include "cli/exec.h"

typedef struct {
    const char *name;
    PfPrepare *prepare;
    size_t limit;     /* the UTF-16 units of a hook's text that it passes on whole, or 0 for all */
    bool wants_whole; /* it makes its system prompt anew on each turn, from our whole prompt */
} PfProgram;

/* By the name of its command. */
const PfProgram *pf_program_find(const char *name, GError **error);

PfPrepare pf_prepare_codex, pf_prepare_gemini;

/* Puts `words`, which end with NULL, right after the program's name. */
void pf_launch_add_options(PfLaunch *launch, const char *const *words);
/*
 * The value of each use of an option such as "--config", or of its `letter` form such as "-c" if
 * that is not NULL. With `take`, they are removed from the command line.
 */
GPtrArray *pf_launch_values(PfLaunch *launch, const char *name, const char *letter, bool take);
/*
 * Writes an extension's hooks/hooks.json at `name`, which calls the hook on each of `events`. The
 * hook is told that the program has the launch's base.
 */
bool pf_launch_write_hooks(PfLaunch *launch, const char *name, const char *const *events,
                           GError **error);
/* The path of this program, quoted for a shell. */
char *pf_quoted_self(void);
