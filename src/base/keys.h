/* The keys that a router gives, whichever kind it is. */
#pragma once

#include "base/base.h"

/* Checks their number and form. The error is a noun phrase, such as "an invalid key: ...". */
bool pf_check_keys(char *const *keys, GError **error);
