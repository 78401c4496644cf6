/* The daemon's work between requests. Any of it may hang with a file system, so each has a thread.
 */
#pragma once

#include "fs/place.h"

/* Cuts a sleep short. The caller blocks it before it starts any thread. */
#define PF_WAKE_SIGNAL SIGURG

typedef struct PfChore PfChore;

/* Tidies the service every second, and soon after an input changes. */
PfChore *pf_start_tidying(PfFs *fs);
/* Asks the kernel to forget names while the node table is crowded, until pf_nodes_stop(). */
PfChore *pf_start_evicting(PfFs *fs);
/* Moves the latest records into the database, once. */
PfChore *pf_start_flushing(PfFs *fs);

/* Waits for it to end and frees it; or returns false after `patience`. */
bool pf_chore_stop(PfChore *chore, int64_t patience);
