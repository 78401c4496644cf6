/* The warnings of `check`. One that many agents share becomes one line, which says how many. */
#pragma once

#include "base/strings.h"

typedef struct PfWarnings PfWarnings; /* a shared value, for one thread */

PfWarnings *pf_warnings_new(void);
/* `agent` is NULL for a warning about none. Add all of one agent's before the next one's. */
void pf_warn(PfWarnings *warnings, const char *agent, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A new, sorted list of strings. */
GPtrArray *pf_warnings_lines(const PfWarnings *warnings);
