/* What one descriptor has written to a writable file. */
#pragma once

#include "fs/place.h"

typedef enum {
    PF_AT_WRITE,   /* after a write that reached the end of the draft */
    PF_AT_SYNC,    /* fsync() */
    PF_AT_CLOSE,   /* the opener closes a copy of the descriptor, and can still be told of errors */
    PF_AT_RELEASE, /* the last copy has gone */
} PfMoment;

/* The vault holds these numbers. */
typedef enum {
    PF_DRAFT_RULE,
    PF_DRAFT_TEMP,
    PF_DRAFT_TURN,
    PF_DRAFT_RELOAD,
    PF_DRAFT_TYPES,
} PfDraftTypeId;

typedef struct {
    PfDraftTypeId id;
    size_t size; /* of a struct that starts with a PfDraft, or 0 for just that */
    size_t limit;
    bool (*store)(PfDraft *draft, PfMoment moment, GError **error);
    void (*retract)(PfDraft *draft); /* after a refusal */
    void (*clear)(PfDraft *draft);
    /* For a type with fields of its own: to the vault, and back. */
    GVariant *(*save)(const PfDraft *draft);
    void (*load)(PfDraft *draft, GVariant *saved);
} PfDraftType;

/* A shared value. */
struct PfDraft {
    const PfDraftType *type;
    uint64_t key;  /* of its two cells */
    PfPlace place; /* where it was opened, with its own copies of the strings */

    pthread_mutex_t lock; /* guards all below, and is held while `type` is called */
    char *name;  /* of its file now, or NULL once that is removed: then nothing is stored */
    PfKind kind; /* of its file now */
    struct {
        char *str; /* a cell, with room to grow and a NUL at `len` */
        size_t len;
    } bytes;
    void *cell;      /* with all the other fields, as they were after the last call */
    size_t peak;     /* the most that it has held */
    bool written;    /* since the last close */
    bool synced;     /* what was written since then has been stored by fsync() */
    bool emptied;    /* truncated, and not written since */
    GError *refusal; /* once set, all else fails with it */
};

/* `start` is what it holds at first, or NULL. All its bytes count against the opener's share. */
PfDraft *pf_draft_new(const PfDraftType *type, const PfPlace *place, const PfText *start,
                      GError **error);

/* Puts a new draft in the vault, once its type has filled it. Each later call does so by itself. */
void pf_draft_save(PfDraft *draft);
/* The drafts that the last daemon left, by the address of their key. `types` is by id. */
GHashTable *pf_drafts_recover(PfFs *fs, const PfDraftType *const *types);
/* Refuses all further calls, since a daemon died in the middle of one. */
void pf_draft_cut_off(PfDraft *draft);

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
