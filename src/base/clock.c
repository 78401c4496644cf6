#include "base/clock.h"

#include <glib.h>
#include <stdatomic.h>

static _Atomic int64_t frozen_now;  /* 0 while the real clocks count */
static _Atomic int64_t wall_offset; /* from the real wall clock, or else from `frozen_now` */

int64_t pf_now(void)
{
    return frozen_now ? frozen_now : g_get_monotonic_time();
}

int64_t pf_wall_time(void)
{
    return (frozen_now ? frozen_now : g_get_real_time()) + wall_offset;
}

void pf_sleep(int64_t duration)
{
    if (frozen_now)
        frozen_now += duration;
    else
        g_usleep((gulong)duration);
}

void pf_clock_freeze(void)
{
    frozen_now = g_get_monotonic_time();
    wall_offset = g_get_real_time() - frozen_now;
}

void pf_clock_shift_wall(int64_t shift)
{
    wall_offset += shift;
}
