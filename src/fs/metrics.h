/* The status and the read times, in Prometheus's text format. No label grows with the fleet. */
#pragma once

#include "base/json.h"

typedef enum {
    PF_TIMED_OPEN,
    PF_TIMED_ASK,
    PF_TIMED_KINDS,
} PfTimed;

/* Adds a duration to this process's histogram. It takes no lock. */
void pf_metrics_observe(PfTimed what, int64_t duration);
/* `status` is what status.json holds. */
PfText *pf_metrics_print(const cJSON *status);
