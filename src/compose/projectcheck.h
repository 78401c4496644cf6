/* What `check` says about a workspace and its projects, which no base prompt would show. */
#pragma once

#include "compose/compose.h"

/*
 * Appends warnings about one agent's workspace to the strings in `warnings`. Of `recipe` it needs
 * `agent`, `home`, `bounds`, `inputs` and `layout`, which may be NULL. `setting` is "workspace" as
 * prismfacet.json writes it, or NULL, and `is_own` says that it is set for this agent alone.
 */
void pf_check_workspace(const PfRecipe *recipe, const char *setting, bool is_own,
                        GPtrArray *warnings);
