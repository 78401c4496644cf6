/* One message of a turn's history, as OpenAI's and Anthropic's APIs shape it. */
#pragma once

#include "base/json.h"

/* Whether it has a role and content, or is an item with only a type, such as a function call. */
cJSON_bool pf_is_message(const cJSON *node);

/* Who speaks. It is untrusted, and borrowed. */
const char *pf_message_role(const cJSON *message);
/* Its text, tool calls and tool results. Images and the like are only named, and thinking is left
 * out. */
char *pf_message_text(const cJSON *message);
