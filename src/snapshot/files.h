/* The files behind a snapshot. Each list borrows its PfFiles from the snapshot. */
#pragma once

#include "snapshot/snapshot.h"

/* The settings and the ego file, unless they are missing, or broken and so not in force. */
GPtrArray *pf_snapshot_files_in_force(const PfSnapshot *snapshot);
/* The settings, layouts, rules and ego file, broken or not. It works on a snapshot with an error.
 */
GPtrArray *pf_snapshot_files(const PfSnapshot *snapshot);
/* Whether a prompt may take text from `file`, and it lies in no workspace. */
bool pf_snapshot_is_prompt_file(const PfSnapshot *snapshot, const PfFile *file);
