/* Between the name of a rule and that of its file in rules/. */
#pragma once

#include "base/base.h"

/* Whether editors give this name to their temporary files. */
bool pf_is_temporary_name(const char *file_name);

/* Percent-encodes / and %, and whatever would make the name look temporary. */
char *pf_rule_to_file_name(const char *rule);
char *pf_rule_from_file_name(const char *file_name);
