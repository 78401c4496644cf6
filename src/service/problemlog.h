/* Tells the log when each problem starts, and when it ends. */
#pragma once

#include "base/strings.h"

typedef struct PfProblemLog PfProblemLog; /* a shared value, safe across threads */

PfProblemLog *pf_problem_log_new(void);
/* Whether a second has passed since the last update. */
bool pf_problem_log_is_due(const PfProblemLog *log);
/* `problems` are all that there are now. It sorts them. */
void pf_problem_log_update(PfProblemLog *log, GPtrArray *problems);
