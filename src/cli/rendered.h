/* The list of what `render --all` wrote in a folder, so that it removes nothing else. */
#pragma once

#include "service/service.h"

#define PF_RENDERED_FILE "SYSTEM.md"

typedef struct PfRendered PfRendered; /* a shared value, for one thread */

/* Each home has its own list in `folder`. Where there is none yet, the record tells what is ours.
 */
PfRendered *pf_rendered_load(const char *folder, const char *home, PfService *service);

/* Notes that the file of `agent` now holds the text with this hash. */
void pf_rendered_note(PfRendered *rendered, const char *agent, const char *hash);

/*
 * Removes the file of each listed agent that is not in `agents`, and appends its path to `removed`.
 * A file stays, and is named in `problems`, if someone has changed it or if the home is so broken
 * that its agent may only seem to be gone.
 */
void pf_rendered_prune(PfRendered *rendered, const GPtrArray *agents, GPtrArray *removed,
                       GPtrArray *problems);

/* Writes the list if it has changed. */
bool pf_rendered_save(PfRendered *rendered, GError **error);
