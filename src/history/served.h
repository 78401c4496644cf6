/* What all agents were last served, at the cost of one query. */
#pragma once

#include "history/history.h"

/* By agent, the hash that pf_history_served() gives, where there is one. */
GHashTable *pf_history_served_hashes(PfHistory *history);

/*
 * By agent, a JSON list of those who read its base or its last turn, the latest first. Each is the
 * `uid`, `program` and `via` of its last record, with the `promptHash` of the base that it got.
 */
GHashTable *pf_history_readers(PfHistory *history);
