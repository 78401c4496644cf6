/* The open files and folders, by id. */
#pragma once

#include "fs/place.h"

/* A shared value. */
typedef struct {
    uint64_t node;
    PfText *text;     /* a reader's bytes */
    PfDraft *draft;   /* or a writer's */
    GPtrArray *names; /* or a folder's listing */
} PfHandle;

PfHandles *pf_handles_new(void); /* a shared value */

/* Returns the id of a new handle, which takes over the references in `content`. */
uint64_t pf_handle_open(PfHandles *handles, PfHandle content);
/* A new reference, or NULL for an unknown id. */
PfHandle *pf_handle_get(PfHandles *handles, uint64_t id);
void pf_handle_close(PfHandles *handles, uint64_t id);

/* Calls pf_draft_follow() for every open writer. */
void pf_handles_follow(PfHandles *handles, const PfPlace *from, const PfPlace *to);
