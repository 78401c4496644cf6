/* What one descriptor has written to a writable file. */
#pragma once

#include "fs/place.h"

typedef enum {
    PF_AT_WRITE,   /* after a write that reached the end of the draft */
    PF_AT_SYNC,    /* fsync() */
    PF_AT_CLOSE,   /* the opener closes a copy of the descriptor, and can still be told of errors */
    PF_AT_RELEASE, /* the last copy has gone */
} PfMoment;

typedef struct {
    size_t size; /* of a struct that starts with a PfDraft, or 0 for just that */
    size_t limit;
    bool (*store)(PfDraft *draft, PfMoment moment, GError **error);
    void (*retract)(PfDraft *draft); /* after a refusal */
    void (*clear)(PfDraft *draft);
} PfDraftType;

/* A shared value. */
struct PfDraft {
    const PfDraftType *type;
    PfPlace place; /* where it was opened, with its own copies of the strings */

    pthread_mutex_t lock; /* guards all below, and is held while `type` is called */
    char *name;  /* of its file now, or NULL once that is removed: then nothing is stored */
    PfKind kind; /* of its file now */
    GString *bytes;
    size_t peak;     /* the most that it has held */
    bool written;    /* since the last close */
    bool synced;     /* what was written since then has been stored by fsync() */
    bool emptied;    /* truncated, and not written since */
    GError *refusal; /* once set, all else fails with it */
};

/* `start` is what it holds at first, or NULL. All its bytes count against the opener's share. */
PfDraft *pf_draft_new(const PfDraftType *type, const PfPlace *place, const PfText *start,
                      GError **error);

/* A negative `offset` appends. */
bool pf_draft_write(PfDraft *draft, const char *bytes, size_t size, off_t offset, GError **error);
bool pf_draft_truncate(PfDraft *draft, size_t size, GError **error);
/* Stores what is due at a sync, a close or a release. `pid` is the thread that asks. */
bool pf_draft_close(PfDraft *draft, PfMoment moment, pid_t pid, GError **error);

/*
 * Follows a rename or, with no `to`, a removal, if `from` is the draft's file or its session.
 * As on any file system, what is written to a removed file goes nowhere.
 */
void pf_draft_follow(PfDraft *draft, const PfPlace *from, const PfPlace *to);
void pf_draft_set_file(PfDraft *draft, const PfPlace *file);

PfText *pf_draft_copy(PfDraft *draft, size_t offset, size_t size);
size_t pf_draft_size(PfDraft *draft);
bool pf_draft_is_refused(PfDraft *draft);
