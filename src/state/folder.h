/* The state folder. */
#pragma once

#include "base/base.h"

/* Makes the state folder and an empty file at `path`, if need be, for the owner alone. */
bool pf_state_prepare(const char *folder, const char *path, GError **error);
