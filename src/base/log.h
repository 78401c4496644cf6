/* The daemon's log. It is off until it has a place. Never give it prompt or chat text. */
#pragma once

#include "base/base.h"

#define PF_LOG_FILE "daemon.log" /* in the state */

void pf_log_to_stderr(void);
/* Once the file has 1 MiB, it becomes PATH.1 in place of the one before, and starts again. */
void pf_log_to_file(const char *path);

bool pf_log_is_on(void);

/* One line, such as "problem: ...". It never waits: what a full pipe will not take is left out. */
void pf_log(const char *format, ...) G_GNUC_PRINTF(1, 2);
