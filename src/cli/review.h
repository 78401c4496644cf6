/* Shows the result of comparing two snapshots. */
#pragma once

#include "base/report.h"

/* review.c: each of `changes` for a terminal, under its agents. */
void pf_print_differences(PfReport *out, const cJSON *changes);
/* The sentence that sums up a review. */
char *pf_review_summary(const cJSON *report);

/* markdown.c: all of a review, for a pull request. */
char *pf_review_markdown(const cJSON *report);
