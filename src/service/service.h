/*
 * All that PrismFacet does, for any front end. Every call is safe across threads, and sees each
 * change that was complete before it. Sessions are in sessions.h.
 */
#pragma once

#include "base/report.h"
#include "base/users.h"
#include "compose/build.h"
#include "compose/turn.h"
#include "config/home.h"
#include "config/settings.h"
#include "history/history.h"
#include "rules/edit.h"

typedef struct PfService PfService; /* a shared value */

typedef struct {
    bool resident;  /* it will be asked again and again, so watches and large caches pay */
    bool read_only; /* refuse every change to the rules */
} PfServiceOptions;

/* Reads nothing yet. */
PfService *pf_service_new(const PfFolders *folders, PfServiceOptions options);
const PfFolders *pf_service_folders(const PfService *service);
PfHistory *pf_service_history(const PfService *service);

/* Fails if the home is missing, or its rules or settings are broken and have no last good form. */
bool pf_service_ready(PfService *service, GError **error);
/* A resident service's upkeep, for one thread to call every second or so. */
void pf_service_tidy(PfService *service);
/* Sleeps until an input may have changed, or for `duration`. */
void pf_service_wait(PfService *service, int64_t duration);

/* --- Prompts (prompt.c, record.c, describe.c, explain.c) --- */

typedef struct PfStamp PfStamp;

/* A build as it is handed out. A shared, immutable value. */
typedef struct PfPrompt PfPrompt;
struct PfPrompt {
    PfBuild *build;
    int64_t changed; /* when the bytes last changed, in microseconds since the epoch */
    char *session;   /* NULL outside a turn */
    uid_t uid;       /* whose turn it is */

    /* Private. */
    PfPrompt *base;
    PfStamp *stamp;
    _Atomic(PfText *) sources; /* its sourceDigest */
    _Atomic(PfText *) json;
    _Atomic(PfText *) quoted; /* its text as an open JSON string, less the last newline */
};

PfPrompt *pf_service_prompt(PfService *service, const char *agent, GError **error);
/* A quick guess at whether pf_service_prompt() would now give other bytes than it last did. */
bool pf_service_expects_change(PfService *service, const char *agent);
/* For a turn that no session holds. `session` is the name that it is recorded under. */
PfPrompt *pf_service_turn(PfService *service, const char *agent, const char *session, PfTurn *turn,
                          GError **error);

/* Does ahead of time what pf_service_serve() can do without recording anything. */
void pf_prompt_prepare(PfPrompt *prompt);
/* Puts a prompt on record; call before handing out its text. Trouble here is only a problem. */
void pf_service_serve(PfService *service, PfPrompt *prompt);
/* Moves the latest records into the database, and appends what is wrong with the state. */
void pf_service_flush(PfService *service, GPtrArray *problems);

/* build.json: as a tree that borrows from `prompt`, as text, and for people. */
cJSON *pf_prompt_to_json(const PfPrompt *prompt);
PfText *pf_prompt_json_text(PfPrompt *prompt);
void pf_explain(PfReport *report, const cJSON *build);

/* --- Rules (vet.c, change.c, preview.c) --- */

typedef struct {
    uid_t uid;
    const char *via; /* for the journal */
    pid_t pid;       /* of the program to name there, or 0 */
    int64_t batch;   /* consecutive changes with the same one undo together; 0 for a new one */
    char **allowed;  /* if not NULL, only rules that start with one of these, into the roots */
    bool dry_run;
} PfCaller;

int64_t pf_batch_new(void);

/* The rules in force, and what separates the parts of a prompt. */
PfRules *pf_service_rules(PfService *service, GError **error);
char *pf_service_separator(PfService *service);

/* Checks the edits, then makes all of them or none, durably. Returns the PfDeltas. */
GPtrArray *pf_service_change_rules(PfService *service, const PfCaller *caller, const PfEdit *edits,
                                   size_t count, GError **error);
/* Back to the rules as change `to` left them, or one step back if it is negative. */
GPtrArray *pf_service_undo(PfService *service, const PfCaller *caller, int64_t to, GError **error);
cJSON *pf_service_rule_log(PfService *service, int64_t limit, GError **error);
/* The checks that can be made before there is anything to store. */
bool pf_service_check_caller(const PfService *service, const PfCaller *caller, GError **error);
bool pf_service_check_rule_name(PfService *service, const char *name, GError **error);

/* Calls `visit` for each known agent whose prompt `deltas` would change. */
typedef void PfPreviewFunc(const PfBuild *before, const PfBuild *after, void *data);
bool pf_service_preview(PfService *service, GPtrArray *deltas, PfPreviewFunc *visit, void *data,
                        GError **error);

/* --- Routers and agents (world.c, agents.c) --- */

/* Loads every router anew. One that does not load is a problem, not a failure. */
bool pf_service_reload_routers(PfService *service, GError **error);
/* Fails if `pid` is one of our routers, whose answer then fails too. */
bool pf_service_check_reader(pid_t pid, GError **error);
/* The ids in the ego file, the agent-id rules and the settings, sorted. */
GPtrArray *pf_service_agents(PfService *service, GError **error);

/* --- Health (refusals.c, status.c, check.c) --- */

/* Notes an operation that was refused, for `errors` and the status. */
void pf_service_note_refusal(PfService *service, uid_t uid, const char *what, const GError *why);
/* The latest refusals of `uid`, or of PF_ANY_USER. */
GPtrArray *pf_service_refusals(PfService *service, uid_t uid);

/* Appends what is wrong with the settings, the rules file and the routers' files. */
void pf_service_problems(PfService *service, GPtrArray *problems);
/* The health of what is being served. It runs no drop-in router. */
cJSON *pf_service_status(PfService *service);

/* Builds every known agent's prompt and examines every rule. */
typedef void PfProgressFunc(size_t done, size_t total);
cJSON *pf_service_check(PfService *service, PfProgressFunc *progress);
