/* One version of one input. */
#pragma once

#include "base/digest.h"
#include "source/decode.h"

#include <sys/types.h>

typedef enum {
    PF_READ_SOURCE, /* a regular file of up to PF_MAX_SOURCE */
    PF_READ_DATA,   /* a regular file of up to PF_MAX_DATA */
    PF_READ_PLACE,  /* only where the path leads; `bytes` stays NULL */
    /* The same for a caller that must not wait for a file system that is not local. */
    PF_READ_LOCAL_PLACE, /* is unanswered there, and `real` is where it stopped */
    PF_READ_QUICK_PLACE, /* waits only briefly */
    PF_READ_LISTING,     /* a folder's names, sorted and each followed by a slash */
} PfReadKind;

/* A shared, immutable value. While an input does not change, every read gives the same pointer. */
typedef struct {
    char *path; /* as asked for */
    PfReadKind kind;
    char *real;       /* without symlinks */
    GPtrArray *links; /* the real path of each symlink on the way */
    mode_t mode;
    uid_t owner;
    PfText *bytes;
    GError *error;   /* why there are no bytes; it holds no path, so it can stand in a prompt */
    PfOrigin origin; /* set once pf_file_prompt_text() has given a text */

    /* Private: what was worked out from the bytes so far. */
    pthread_mutex_t lock;
    PfText *decoded;
    PfText *prompt;
    PfDigest digest;
    GHashTable *derived; /* by the function that made each; NULL while there are none */
} PfFile;

PfFile *pf_file_new(const char *path, PfReadKind kind);
bool pf_file_equal(const PfFile *a, const PfFile *b);
bool pf_file_is_missing(const PfFile *file);
/* Whether its file system did not answer, and there was no earlier version to give. */
bool pf_file_is_unanswered(const PfFile *file);
#define PF_UNANSWERED "is on a file system that does not answer"

/* Each is worked out once, and lives as long as the file. An error holds no path. */
PfText *pf_file_decoded(PfFile *file, GError **error);
PfText *pf_file_prompt_text(PfFile *file, GError **error);
const PfDigest *pf_file_digest(PfFile *file);

/* The line of the file that `at`, a place in its prompt text, comes from. */
size_t pf_file_line(const PfFile *file, const char *at);

/* About how many bytes it takes, with all that has been worked out from it so far. */
size_t pf_file_weight(PfFile *file);

/* The shared value that `derive` makes of the prompt text. Each `derive` runs once. */
void *pf_file_derive(PfFile *file, void *(*derive)(const PfText *text));
