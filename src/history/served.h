/* What all agents were last served, at the cost of one query. */
#pragma once

#include "history/history.h"

/* By agent, the hash that pf_history_served() gives, where there is one. */
GHashTable *pf_history_served_hashes(PfHistory *history);
