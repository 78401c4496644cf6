/* The daemon's work between requests. Any of it may hang with a file system, so each has a thread.
 */
#pragma once

#include "fs/place.h"

/* Cuts a sleep short. The caller blocks it before it starts any thread. */
#define PF_WAKE_SIGNAL SIGURG

typedef struct PfChore PfChore;
typedef void *PfChoreFunc(void *chore);

/* Tidies the service every second, and soon after an input changes. */
PfChoreFunc pf_chore_tidy;
/* Asks the kernel to forget names while the node table is crowded, until pf_nodes_stop(). */
PfChoreFunc pf_chore_evict;
/* Tells watchers of the prompts that have changed. */
PfChoreFunc pf_chore_tell;
/* Moves the latest records into the database, once. */
PfChoreFunc pf_chore_flush;

PfChore *pf_chore_start(PfFs *fs, PfChoreFunc *work);
/* Waits for it to end and frees it; or returns false after `patience`. */
bool pf_chore_stop(PfChore *chore, int64_t patience);
