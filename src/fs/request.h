/* What every FUSE handler starts and fails with, and the handlers themselves. */
#pragma once

#define FUSE_USE_VERSION 312
#include "fs/handle.h"
#include "fs/nodes.h"
#include "fs/tree.h"

#include <fuse_lowlevel.h>

#define PF_FOREVER 86400.0 /* seconds that the kernel may cache something for */

typedef struct {
    PfFs *fs;
    PfNode *node;
    PfHandle *handle; /* if the request is about an open file or folder */
    PfPlace place;    /* of `node` */
    char name[PF_FILE_NAME_MAX + 1];
} PfRequest;

/*
 * Declares the PfRequest `request` for the node `id` and, unless it is NULL, the open file `info`.
 * If either is unknown, it answers ESTALE or EBADF and returns from the handler.
 */
#define PF_REQUEST(request, req, id, info)           \
    g_auto(PfRequest) request;                       \
    if (!pf_request_init(&(request), req, id, info)) \
    return
bool pf_request_init(PfRequest *request, fuse_req_t req, fuse_ino_t id,
                     const struct fuse_file_info *info);
void pf_request_clear(PfRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfRequest, pf_request_clear)

/* Answers an OPEN or an OPENDIR with a new handle for `content`. Returns whether it is open. */
bool pf_reply_open(fuse_req_t req, const PfRequest *request, struct fuse_file_info *info,
                   PfContent content);

/*
 * Replies with success for no `error`, and is otherwise the one place where an error becomes an
 * errno. With a `verb`, the reason is also kept for `errors`.
 */
void pf_reply(fuse_req_t req, const char *verb, const PfPlace *place, const GError *error);

/* names.c and files.c each fill in their part. */
void pf_add_name_handlers(struct fuse_lowlevel_ops *ops);
void pf_add_file_handlers(struct fuse_lowlevel_ops *ops);
