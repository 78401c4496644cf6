/*
 * Finds in /proc whether a file is open for writing. That takes milliseconds, so it is for when the
 * events cannot tell. A lease would be quicker, but it fails other programs' O_NONBLOCK opens.
 * Private to source/.
 */
#pragma once

#include "base/base.h"

typedef struct PfWriters PfWriters; /* the files that had a writer; a shared, immutable value */

/*
 * Looks through every process that we may inspect. `mappings` adds shared, writable mappings,
 * which outlive their descriptors. NULL if /proc cannot be read.
 */
PfWriters *pf_writers_find(bool mappings);
/* The same without mappings, reusing the last search if it began after `time`, on the real clock.
 */
PfWriters *pf_writers_since(int64_t time);

/* `device` is the major number in the high half, and the minor in the low. */
bool pf_writers_hold(const PfWriters *writers, uint64_t device, uint64_t inode);
