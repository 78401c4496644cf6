/* Everything that is wrong with a home, found without serving anything. */
#pragma once

#include "snapshot/snapshot.h"

typedef void PfProgressFunc(size_t done, size_t total);

/* Builds every known agent's prompt and examines every rule. The result is `check`'s report. */
cJSON *pf_snapshot_check(const PfSnapshot *snapshot, PfProgressFunc *progress);
