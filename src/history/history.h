/* The record of every prompt that was served: history.db. Safe across threads and processes. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "state/needle.h"

#include <sys/types.h>

typedef struct PfHistory PfHistory; /* a shared value */

PfHistory *pf_history_new(const char *folder);
/* Nothing is erased before this is called, nor by a lower limit until that has lasted. */
void pf_history_set_limits(PfHistory *history, int64_t days, int64_t mib);

#define PF_NO_SESSION "" /* the session of a base prompt's record */

#define PF_EARLIER_BASE (-1) /* `base_changed` of a base that only a conversation still has */
#define PF_PARTIAL_BASE (-2) /* and of one that was served without its workspace text */
#define PF_MAX_READERS 16    /* that are named for one user and one unchanged prompt */

/* All is borrowed. Outside a turn, the base is the prompt itself. */
typedef struct {
    const char *agent;
    const char *session;
    uid_t uid; /* whose session it is */
    int64_t time_ms;
    const char *hash;
    const char *text;
    const char *sources; /* the sourceDigest, as JSON */
    const char *details; /* a JSON object whose members are shown as the record's own, or NULL */
    const char *base_hash;
    size_t base_len;      /* the base is this much of the text, with a newline as its last byte */
    int64_t base_changed; /* its mtime, in microseconds */
    uint64_t forget_mark; /* from when a session's turn was written, or 0 */
} PfRecord;

/*
 * Records every turn, but an agent's unchanged prompt only once for each reader that `details`
 * names. Past PF_MAX_READERS, one last record with the program "(others)" stands for the rest.
 */
bool pf_history_add(PfHistory *history, const PfRecord *record);
/* Moves the latest records into the database. Each query does so itself, except
 * pf_history_served(). */
bool pf_history_settle(PfHistory *history, GError **error);

/* When this changes, a base prompt may have lost its record: add it again if served. Never 0. */
uint64_t pf_history_generation(PfHistory *history);
/* Applies the limits, and notices what other processes did. Call every second or so. */
void pf_history_tidy(PfHistory *history);
void pf_history_problems(PfHistory *history, GPtrArray *problems);

/* The base prompt that an agent was last served, alone or in a turn. Zeroed if there is none. */
typedef struct {
    PfDigest hash;
    int64_t since_ms;
    int64_t changed;
} PfServed;
PfServed pf_history_served(PfHistory *history, const char *agent);

#define PF_ANY_USER ((uid_t)-1)

typedef struct {
    const char *agent;
    const char *session; /* NULL for all records */
    uid_t uid;
} PfSelection;

/* The newest `limit` records, or all for 0, oldest first and without their text. */
cJSON *pf_history_list(PfHistory *history, PfSelection selection, int64_t limit, GError **error);

typedef struct {
    PfSelection selection; /* with no agent, the whole fleet */
    const char *text;      /* that the prompt must hold, or NULL */
    int64_t since_ms;      /* also finds the older prompt that an agent was being served then */
    int64_t limit;
} PfSearch;

/* The same for a search. `agents`, unless NULL, gets those of all its records, whatever the limit.
 */
cJSON *pf_history_search(PfHistory *history, PfSearch search, GPtrArray *agents, GError **error);
/* The sessions of `selection.agent` that have records. */
GPtrArray *pf_history_sessions(PfHistory *history, PfSelection selection, GError **error);
/* The agents whose latest record has `trial` among the "trials" of its details, sorted. */
GPtrArray *pf_history_trial_readers(PfHistory *history, const char *trial, GError **error);
/* The hash of the agent's latest base prompt other than `hash`. Empty if it has none. */
PfDigest pf_history_other_prompt(PfHistory *history, const char *agent, const char *hash);
/* The one prompt whose hash starts with `prefix`. */
PfText *pf_history_text(PfHistory *history, const char *prefix, GError **error);

/* The files behind the latest prompts in another state `folder`, whose records it leaves alone. */
GPtrArray *pf_history_peek_sources(const char *folder);

/*
 * Records in full as a .jsonl file of any size: one JSON object a line, oldest first. The selection
 * must name a session, or PF_NO_SESSION.
 */
typedef struct PfExport PfExport; /* a shared value */

typedef struct {
    uint64_t size;   /* exact; 0 if there is no record */
    int64_t changed; /* the time of the newest record, in microseconds, or 0 */
} PfExportStat;

/* Reads no text, only a number from each record. */
bool pf_history_export_stat(PfHistory *history, PfSelection selection, PfExportStat *stat,
                            GError **error);
/* The file as it is now: later records are not part of it. It holds no lock between calls. */
PfExport *pf_history_export_open(PfHistory *history, PfSelection selection, GError **error);
PfExportStat pf_export_stat(const PfExport *export);
/* Gives fewer than `size` bytes only at the end. Fails if those records have since been erased. */
PfText *pf_export_read(PfExport *export, uint64_t offset, size_t size, GError **error);

/* A turn that carries this mark stays off the record if its session is forgotten later. Never 0. */
uint64_t pf_history_forget_mark(const PfHistory *history);
/* Whether the turn of `record` was written before a forget that covers it. */
bool pf_forgotten_has(const PfHistory *history, const PfRecord *record);
/* Erases a conversation from the disk, and says how many records it had. */
bool pf_history_forget(PfHistory *history, const char *agent, const char *session, int64_t *count,
                       GError **error);

typedef struct {
    int64_t records, versions;
} PfErased;

/* Erases all that holds the text from the disk. Turns that were written by now cannot add it. */
bool pf_history_erase(PfHistory *history, const PfNeedle *needle, PfErased *erased, GError **error);
