/* The FUSE front end. */
#pragma once

#include "service/service.h"

#define PF_CONTROL_FOLDER ".prismfacet"
#define PF_NO_GROUP ((gid_t)-1)

typedef struct {
    const char *folder;
    gid_t group;               /* may read prompts and use its own sessions */
    void (*ready)(void *data); /* called once reads work */
    void *data;
} PfServeOptions;

/*
 * Mounts, and serves until it is unmounted or signalled. Call before any thread is started. If a
 * thread is then stuck on a hung file system, this ends the process rather than return.
 */
bool pf_fs_serve(PfService *service, const PfServeOptions *options, GError **error);
