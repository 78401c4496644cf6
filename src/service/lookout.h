/* Finds out what prompts have come to while nobody reads them. Only one thread may use a lookout.
 */
#pragma once

#include "service/service.h"

typedef struct PfLookout PfLookout; /* a shared value */

PfLookout *pf_lookout_new(PfService *service);

/* Whether any prompt may have changed since the last call. It costs the same for any fleet. */
bool pf_lookout_has_news(PfLookout *lookout);
/* The agent's prompt, or NULL. A router's last answer is used for as long as its inputs hold. */
PfPrompt *pf_lookout_prompt(PfLookout *lookout, const char *agent);
/*
 * The same for an agent that nobody may ever read. It is not listed among those that were read, and
 * the result is NULL if that would take a router's first answer.
 */
PfPrompt *pf_lookout_unread_prompt(PfLookout *lookout, const char *agent);
