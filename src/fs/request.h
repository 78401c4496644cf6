/* What every FUSE handler starts and fails with, and the handlers themselves. */
#pragma once

#include "fs/handle.h"
#include "fs/nodes.h"

typedef struct {
    fuse_req_t req;
    PfFs *fs;
    PfNode *node;
    PfPlace place; /* of `node` */
    char name[PF_FILE_NAME_MAX + 1];
} PfRequest;

void pf_request_init(PfRequest *request, fuse_req_t req, fuse_ino_t id);

/*
 * Replies with success for no `error`, and is otherwise the one place where an error becomes an
 * errno. With a `verb`, the reason is also kept for `errors`.
 */
void pf_reply(fuse_req_t req, const char *verb, const PfPlace *place, const GError *error);

/* names.c and files.c each fill in their part. */
void pf_add_name_handlers(struct fuse_lowlevel_ops *ops);
void pf_add_file_handlers(struct fuse_lowlevel_ops *ops);
