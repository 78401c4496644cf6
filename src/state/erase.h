/* Erasing a text from the files of the state that are no live database. */
#pragma once

#include "state/needle.h"

/* Writes stars over each line of the daemon's logs that holds it, and adds them to `*count`. */
bool pf_erase_from_logs(const char *folder, const PfNeedle *needle, int64_t *count, GError **error);
/* Deletes each corrupt file that was set aside and may hold it, and appends its path. */
bool pf_erase_set_aside(const char *folder, const PfNeedle *needle, GPtrArray *deleted,
                        GError **error);
