/* The routers that are no programs: always, agent-id, mention, and the ego and context fields. */
#pragma once

#include "snapshot/private.h"

/* What the built-in router `name` answers. One that routes on the turn needs `turn`. */
PfRoute *pf_builtin_route(const PfSnapshot *snapshot, const char *name, const char *agent,
                          const PfTurn *turn, PfTopics *topics);
