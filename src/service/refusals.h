/* The latest operations that were refused, since an errno alone does not say why. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct PfRefusals PfRefusals; /* a shared value, safe across threads */

PfRefusals *pf_refusals_new(void);
void pf_refusals_add(PfRefusals *refusals, uid_t uid, const char *what, const GError *why);
/* A line for each of the latest of `uid`, or of PF_ANY_USER. */
GPtrArray *pf_refusals_list(PfRefusals *refusals, uid_t uid);
/* How many there have been in all. */
int64_t pf_refusals_count(const PfRefusals *refusals);
