/* Finds what in an agent program's own settings would keep our text from its model. */
#pragma once

#include "cli/run.h"

/* Warns if hooks are off. It can still take the base. */
void pf_check_claude_settings(PfLaunch *launch);
/* Fails if extensions are forbidden, and warns if hooks are off. `folder` is the user's .gemini. */
bool pf_check_gemini_settings(const char *folder, GError **error);
