/* The kernel's mount table. Reading it touches no file system, so it never hangs on a dead one. */
#pragma once

#include "base/base.h"

#define PF_MOUNT_TABLE "/proc/self/mountinfo"
#define PF_MOUNT_SUBTYPE "prismfacet"

typedef struct {
    uint64_t id;  /* as statx() gives it */
    char *device; /* "major:minor", which its bind mounts share */
    char *folder;
    char *source; /* for one of ours, its home */
    bool ours;    /* served by a PrismFacet daemon */
    bool local;   /* every change goes through this kernel, so inotify hears of it */
} PfMount;

/* Every PfMount, oldest first. */
GPtrArray *pf_mounts_read(void);
/* The topmost mount on `folder`, if that is one of ours. */
const PfMount *pf_mounts_find_ours(const GPtrArray *mounts, const char *folder);
