/* Names on the mount, and versions of its files. Like all here but fs.h, private to fs/. */
#pragma once

#include "base/vault.h"
#include "fs/fs.h"

#define PF_FILE_NAME_MAX 1024

/* The vault holds these numbers, so a new kind goes just before PF_KIND_NONE. */
typedef enum {
    PF_KIND_ROOT,
    PF_KIND_RULES,
    PF_KIND_RULE,
    PF_KIND_TEMP, /* an editor's temporary file in rules/ */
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
    PF_KIND_ASK,
    PF_KIND_METRICS,
    PF_KIND_NONE,
} PfKind;

typedef struct PfPins PfPins;
typedef struct PfNodes PfNodes;
typedef struct PfLookups PfLookups;
typedef struct PfEvents PfEvents;
typedef struct PfRetries PfRetries;
typedef struct PfHandles PfHandles;
typedef struct PfRuleFiles PfRuleFiles;
typedef struct PfRuleDir PfRuleDir;
typedef struct PfDraft PfDraft;
typedef struct PfAsk PfAsk;

typedef struct {
    PfService *service;
    struct fuse_session *session;
    PfVault *vault;
    int64_t started;   /* which tells this daemon from the others */
    int64_t restarts;  /* how many served before it */
    const char *cause; /* why the last of those ended, or NULL */
    PfShares *draft_bytes;
    PfPins *pins;
    PfNodes *nodes;
    PfLookups *lookups;
    PfEvents *events;
    PfRetries *retries;
    PfHandles *handles;
    PfRuleFiles *rule_files;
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
    PfText *text;     /* NULL for a file that is streamed */
    PfPrompt *prompt; /* goes on record when this is opened */
    PfDigest digest;
    int64_t changed; /* or 0 if the file has no time of its own */
    uint64_t size;   /* given only if there is no `text` */
    int64_t took;    /* to get `prompt` */
} PfVersion;

/* Both take over the references that they are given. */
PfVersion *pf_version_take(PfVersion content);
PfVersion *pf_version_new(PfText *text); /* NULL if `text` is */
/* Puts it on record, if it is a prompt, as read by the caller at `place`. */
void pf_version_serve(const PfVersion *version, const PfPlace *place);

/* Ends the message that refuses `uid` more than a share, since all members have a limit too. */
const char *pf_group_note(uid_t uid);

typedef PfVersion *PfReadFunc(const PfPlace *place, GError **error);
typedef PfExport *PfStreamFunc(const PfPlace *place, GError **error);
typedef PfDraft *PfOpenFunc(const PfPlace *place, int flags, GError **error);
typedef GPtrArray *PfListFunc(const PfPlace *place, GError **error);
typedef bool PfRemoveFunc(const PfPlace *place, GError **error);
