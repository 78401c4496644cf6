/* Whose prompt differs between two snapshots. */
#pragma once

#include "compose/build.h"
#include "snapshot/snapshot.h"

typedef void PfDifferenceFunc(const PfBuild *before, const PfBuild *after, void *data);

/* Calls `visit` for each agent that either snapshot knows, if its base prompt differs. */
bool pf_snapshots_compare(const PfSnapshot *from, const PfSnapshot *to, PfDifferenceFunc *visit,
                          void *data, GError **error);
