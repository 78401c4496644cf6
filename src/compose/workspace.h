/* How a turn finds its projects, for `check` to do the same. Private to compose/. */
#pragma once

#include "compose/composer.h"
#include "compose/registry.h"

/* Reads MEMORY.md, and sets `name` to the spelling that it has. */
PfRead pf_workspace_read_registry(PfComposer *composer, const char **name);

/* Reads what a registry's File cell names. If its path is refused unread, there is no `file`. */
PfRead pf_workspace_read_project(PfComposer *composer, const char *cell);
