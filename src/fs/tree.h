/* The table of what is where on the mount, and of how each kind of file is read and written. */
#pragma once

#include "fs/draft.h"

typedef struct {
    PfKind parent;
    mode_t mode;
    const char *name; /* NULL for any that `accepts` */
    PfReadFunc *read;
    PfOpenFunc *open; /* if writable */
    PfRemoveFunc *remove;
    PfStreamFunc *stream; /* if `read` gives no text */
    PfListFunc *list;     /* beside the fixed names */
    bool (*accepts)(const char *name);
    bool one_node; /* all its versions share a node; otherwise each gets its own */
} PfKindInfo;

extern const PfKindInfo pf_kinds[PF_KIND_NONE];
extern const PfDraftType *const pf_draft_types[PF_DRAFT_TYPES];

/* The place of `name` in the folder at `parent`; PF_KIND_NONE if nothing can be there. */
PfPlace pf_place_child(const PfPlace *parent, const char *name);
/* Its path from the root, for messages. */
char *pf_place_path(const PfPlace *place);
/* The names in a folder. */
GPtrArray *pf_place_list(const PfPlace *place, GError **error);
