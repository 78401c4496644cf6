/* What is where on the mount, and what it holds. Like all here but fs.h, private to fs/. */
#pragma once

#define FUSE_USE_VERSION 312
#include "fs/fs.h"

#include <fuse_lowlevel.h>

#define PF_FILE_NAME_MAX 1024

typedef enum {
    PF_KIND_ROOT,
    PF_KIND_RULES,
    PF_KIND_RULE,
    PF_KIND_SCRATCH, /* an editor's temporary file in rules/ */
    PF_KIND_CONTROL,
    PF_KIND_STATUS,
    PF_KIND_ERRORS,
    PF_KIND_RELOAD,
    PF_KIND_PID,
    PF_KIND_AGENT,
    PF_KIND_PROMPT,
    PF_KIND_EXPLAIN,
    PF_KIND_BUILD,
    PF_KIND_HISTORY,
    PF_KIND_SESSIONS,
    PF_KIND_SESSION,
    PF_KIND_TURN_PROMPT,
    PF_KIND_TURN_EXPLAIN,
    PF_KIND_TURN_BUILD,
    PF_KIND_MESSAGE,
    PF_KIND_TURN_JSON,
    PF_KIND_RECORDS,
    PF_KIND_RECORD,
    PF_KIND_NONE,
} PfKind;

typedef struct PfNodes PfNodes;
typedef struct PfTickets PfTickets;
typedef struct PfHandles PfHandles;
typedef struct PfRuleDir PfRuleDir;
typedef struct PfDraft PfDraft;

typedef struct {
    PfService *service;
    struct fuse_session *session;
    uid_t uid;
    gid_t gid;
    int64_t started; /* microseconds since the epoch */
    PfNodes *nodes;
    PfTickets *tickets;
    PfHandles *handles;
    PfRuleDir *rule_dir;
} PfFs;

/* A name on the mount, and who asks about it. `agent` and `session` are those of its folders. */
typedef struct {
    PfFs *fs;
    uid_t uid;
    pid_t pid;
    PfKind kind;
    const char *agent;
    const char *session;
    const char *name;
} PfPlace;

/* One version of a file. A shared, immutable value. */
typedef struct {
    PfText *text;
    PfPrompt *prompt; /* goes on record when this is opened */
    PfDigest digest;
    int64_t changed; /* or 0 if the file has no time of its own */
} PfVersion;

/* Both take the references that they are given. The second gives NULL for NULL. */
PfVersion *pf_version_take(PfVersion content);
PfVersion *pf_version_new(PfText *text);

typedef PfVersion *PfReadFunc(const PfPlace *place, GError **error);
typedef PfDraft *PfOpenFunc(const PfPlace *place, int flags, GError **error);
typedef GPtrArray *PfListFunc(const PfPlace *place, GError **error);
typedef bool PfRemoveFunc(const PfPlace *place, GError **error);

typedef struct {
    PfKind parent;
    mode_t mode;
    const char *name; /* NULL for any that `accepts` */
    PfReadFunc *read;
    PfOpenFunc *open; /* if writable */
    PfRemoveFunc *remove;
    PfListFunc *list; /* beside the fixed names */
    bool (*accepts)(const char *name);
    bool steady; /* it keeps one node, rather than have one a version */
} PfKindInfo;

extern const PfKindInfo pf_kinds[PF_KIND_NONE];

/* The place of `name` in the folder at `parent`; PF_KIND_NONE if nothing can be there. */
PfPlace pf_place_child(const PfPlace *parent, const char *name);
/* Its path from the root, for messages. */
char *pf_place_path(const PfPlace *place);
/* The names in a folder. */
GPtrArray *pf_place_list(const PfPlace *place, GError **error);
