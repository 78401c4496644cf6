/* build.json, for people. */
#pragma once

#include "base/report.h"

void pf_explain(PfReport *report, const cJSON *build);
