/* The keys that a router gives, whichever kind it is. */
#pragma once

#include "base/base.h"

/* The routers that are there whatever the settings say. */
#define PF_ALWAYS "always"
#define PF_AGENT_ID "agent-id"
#define PF_MENTION "mention"

/* Checks their number and form. The error is a noun phrase, such as "an invalid key: ...". */
bool pf_check_keys(char *const *keys, GError **error);
