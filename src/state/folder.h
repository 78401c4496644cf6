/* The state folder. */
#pragma once

#include "base/base.h"

#define PF_FORGOTTEN_FILE "forgotten" /* each forget makes it longer */

/* Its size, which tells a process that another has erased something. */
uint64_t pf_state_forgotten_size(const char *folder);

/* Makes the state folder and an empty file at `path`, if need be, for the owner alone. */
bool pf_state_prepare(const char *folder, const char *path, GError **error);
