/* What an open file or folder holds. */
#pragma once

#include "fs/tree.h"

/* A shared value. One of the three is set. */
typedef struct {
    PfVersion *version; /* a reader's */
    PfDraft *draft;     /* a writer's */
    GPtrArray *names;   /* a folder's */
    GList link;
} PfHandle;

/* A shared value that holds every handle, since no RELEASE comes for those open at an unmount. */
PfHandles *pf_handles_new(void);

/* Puts a new handle in `info`. It takes the references in `content`. */
void pf_handle_open(PfFs *fs, struct fuse_file_info *info, PfHandle content);
void pf_handle_close(PfFs *fs, const struct fuse_file_info *info);
/* Borrowed, until the request is answered. */
PfHandle *pf_handle_of(const struct fuse_file_info *info);

/* Calls pf_draft_follow() for every open writer. */
void pf_handles_follow(PfFs *fs, const PfPlace *from, const PfPlace *to);
