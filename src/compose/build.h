/* A build: one composed prompt and the account of how it came to be. Immutable once made. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "compose/layout.h"
#include "compose/topics.h"
#include "rules/route.h"
#include "source/file.h"

typedef enum {
    PF_PART_INCLUDED,
    PF_PART_TRIMMED,
    PF_PART_MARKER, /* the text is a marker, in place of what should be there */
    PF_PART_EMPTY,
    PF_PART_REPEATED,
    PF_PART_ABSENT,
    PF_PART_SKIPPED,
    PF_PART_DROPPED,
} PfPartStatus;

/* A piece of the prompt, or one that was considered and left out. */
typedef struct {
    PfSectionKind section;
    PfPartStatus status;
    char *name;             /* the rule, file, project or speaker */
    char *path;             /* of the file to edit: relative to the home if it is inside */
    char *reason;           /* for any status but INCLUDED */
    char *remark;           /* more for `explain` to say, of which `check` makes no warning */
    GPtrArray *files;       /* the PfFile behind it, then those that it includes */
    GPtrArray *empty_files; /* the same for those with no text; NULL if there are none */
    bool optional;          /* the budget may drop it */
    bool by_message;
    bool in_workspace; /* some of its text is from a workspace */

    PfText *text;                /* only until the parts are joined */
    size_t offset, bytes, chars; /* in the prompt; no bytes if it was left out */
} PfPart;

typedef struct PfBuild PfBuild;
struct PfBuild {
    PfBuild *base; /* for a turn, the build that it appends to; the lists hold only its own */
    char *agent;
    char *home;
    char *layout;
    GPtrArray *routes;
    GPtrArray *parts;
    GPtrArray *trials; /* the sorted names of those with a stand-in here or in the base, or NULL */
    GPtrArray *problems; /* with its files and routers */
    char *over_budget;   /* one more problem, or NULL: it is longer than maxChars */
    GHashTable *used;    /* the real path of each file in the prompt, and a key for each marker */
    PfTopics *topics;    /* NULL unless it is a turn whose mentions stay in force */
    bool earlier;        /* a base that a conversation has kept, and no longer the agent's */
    PfText *text;
    size_t chars;
    PfDigest hash;
    PfHasher hasher;            /* has the text less its last newline, for turns to go on from */
    atomic_bool versions_noted; /* the service has offered its files to the history */
};

PfBuild *pf_build_new(const char *agent, const char *home, const char *layout, PfBuild *base);
/* Appends an empty part, which the build owns. */
PfPart *pf_build_add_part(PfBuild *build, PfSectionKind section, const char *name);

void pf_build_add_trial(PfBuild *build, const char *name);
/* Puts the list `trials` in `json`. */
void pf_build_put_trials(const PfBuild *build, cJSON *json);

/* A new list of the part's files, the empty ones too, which it borrows. */
GPtrArray *pf_part_all_files(const PfPart *part);

/* A list of {path, sha256}: each file whose text is in the prompt. */
cJSON *pf_build_sources(const PfBuild *build);
/* All of build.json but the time. It borrows the text from the build. */
cJSON *pf_build_to_json(const PfBuild *build);
/* The text of the parts that hold nothing from a workspace. */
PfText *pf_build_public_text(const PfBuild *build, const char *separator);
/* Appends the problems of the build and its base. */
void pf_build_problems(const PfBuild *build, GPtrArray *problems);
