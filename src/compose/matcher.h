/*
 * Finds which of many names a message mentions. Case, Unicode normal form, the kind of quote or
 * dash, invisible characters and the amount of white space do not count. Only whole names match,
 * except beside a script written without spaces.
 */
#pragma once

#include "base/text.h"

typedef struct PfMatcher PfMatcher; /* a shared value, immutable once filled */

PfMatcher *pf_matcher_new(void);

/* Names are numbered from 0 in the order added. Each is UTF-8 of at most PF_MAX_NAME bytes. */
void pf_matcher_add(PfMatcher *matcher, const char *name);

/*
 * The numbers, as guint and ascending, of the names in the UTF-8 `message`. The time is linear in
 * the message, and does not depend on the number of names.
 */
GArray *pf_matcher_find(const PfMatcher *matcher, const char *message);
