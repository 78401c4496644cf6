/* The only way to tell the time, so that a test can make it pass. All is in microseconds. */
#pragma once

#include <stdint.h>

#define PF_MS INT64_C(1000)
#define PF_SECOND (1000 * PF_MS)

/* On a clock that never goes back: for deadlines and ages. */
int64_t pf_now(void);
/* Since 1970: for times that are stored or shown. */
int64_t pf_wall_time(void);
void pf_sleep(int64_t duration);

/* For tests. From now on, time passes only in pf_sleep(), which returns at once. */
void pf_clock_freeze(void);
/* For tests. Sets the wall clock alone ahead, or back. */
void pf_clock_shift_wall(int64_t shift);
