/* The open files and folders, by id. */
#pragma once

#include "fs/pins.h"

/* What an open file or folder holds. One of these is set. */
typedef struct {
    PfText *text;     /* a reader's bytes; or a folder's names, each followed by a NUL */
    PfDraft *draft;   /* a writer's */
    PfExport *stream; /* a reader's, of a .jsonl file */
    PfAsk *ask;
} PfContent;

/* A shared value, immutable once it has an id, but for the last field. */
typedef struct {
    uint64_t node;
    PfContent content;
    PfFs *fs;
    PfPin pin;
    uint64_t id;
    void *cell;                /* what the next daemon needs of it */
    atomic_bool keeps_listing; /* for one more read from the start, which is a replay */
} PfHandle;

/* Takes over the references in `content`. Fails if the caller at `place` has too much open. */
PfHandle *pf_handle_new(const PfPlace *place, uint64_t node, PfContent content, GError **error);

PfHandles *pf_handles_new(void); /* a shared value */
/* Opens again, under their ids, those that the last daemon left. `drafts` are those that it left.
 */
void pf_handles_recover(PfFs *fs, GHashTable *drafts);
/* Call last before a planned exit: saves what would be too costly to save all the time. */
void pf_handles_hand_over(PfHandles *handles);

/* Returns the id that `handle` now has. */
uint64_t pf_handle_open(PfHandles *handles, PfHandle *handle);
/* Gives the id of an open folder, if it still is open, to a newer listing. */
void pf_handle_replace(PfHandles *handles, uint64_t id, PfHandle *handle);
/* A new reference, or NULL for an unknown id. */
PfHandle *pf_handle_get(PfHandles *handles, uint64_t id);
void pf_handle_close(PfHandles *handles, uint64_t id);

/* Calls pf_draft_follow() for every open writer. */
void pf_handles_follow(PfHandles *handles, const PfPlace *from, const PfPlace *to);

/* Whether a FUSE request with this `opcode` changes what the handle holds. */
bool pf_handle_is_changed_by(const PfHandle *handle, uint32_t opcode);
/* A daemon died in the middle of such a request. */
void pf_handle_cut_off(PfHandle *handle);
