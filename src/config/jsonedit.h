/* Changes one value of a JSON file that a person wrote, and leaves every other byte as it is. */
#pragma once

#include "base/json.h"

/*
 * `text` must be a valid JSON object. `keys` lead from its top to a member, and end with NULL.
 * Sets that member to the JSON in `value`, making any object on the way. A NULL `value` removes it.
 */
void pf_json_edit(GString *text, const char *const *keys, const char *value);
