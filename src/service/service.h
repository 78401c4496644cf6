/*
 * All that PrismFacet does for one home, for any front end. Every call is safe across threads, and
 * sees each change that was complete before it.
 */
#pragma once

#include "base/users.h"
#include "compose/explain.h"
#include "config/home.h"
#include "history/history.h"
#include "rules/edit.h"
#include "service/caller.h"
#include "service/reader.h"
#include "service/sessions.h"
#include "snapshot/check.h"

typedef struct PfService PfService; /* a shared value */

typedef struct {
    bool resident;  /* it will be asked again and again, so watches and large caches pay */
    bool read_only; /* refuse every change to the rules */
} PfServiceOptions;

/* Reads nothing yet. */
PfService *pf_service_new(const PfFolders *folders, PfServiceOptions options);
const PfFolders *pf_service_folders(const PfService *service);
PfHistory *pf_service_history(const PfService *service);
PfSessions *pf_service_sessions(const PfService *service);

/* Fails if the home is missing, or its rules or settings are broken and have no last good form. */
bool pf_service_ready(PfService *service, GError **error);
/* A resident service's upkeep, for one thread to call every second or so. */
void pf_service_tidy(PfService *service);
/* Sleeps until an input may have changed, or for `duration`. */
void pf_service_wait(PfService *service, int64_t duration);

/* For a pass over many agents: from now on, a service that is not resident reads each input once.
 */
void pf_service_freeze(PfService *service);

/* --- Prompts and agents --- */

PfPrompt *pf_service_prompt(PfService *service, const char *agent, GError **error);
/* For a turn that no session holds: the next of the conversation `session`, or for NULL of none. */
PfPrompt *pf_service_turn(PfService *service, const char *agent, const char *session, PfTurn *turn,
                          GError **error);
/* The text as `caller` may see it: one who is confined gets nothing from a workspace. */
PfText *pf_service_visible_text(PfService *service, const PfCaller *caller, const PfBuild *build);

/* Puts a prompt on record, and has a turn count in its conversation. Call it before handing out the
 * text. Trouble here is only a problem. */
void pf_service_serve(PfService *service, PfPrompt *prompt, PfReader reader);
/* Moves the latest records into the database, and appends what is wrong with the state. */
void pf_service_flush(PfService *service, GPtrArray *problems);

/* The ids that the home names, sorted. */
GPtrArray *pf_service_agents(PfService *service, GError **error);
/* Loads every router anew. One that does not load is a problem, not a failure. */
bool pf_service_reload_routers(PfService *service, GError **error);
/* Fails if `pid` is one of our routers, whose answer then fails too. */
bool pf_service_check_reader(pid_t pid, GError **error);

/* --- Rules (changes.c) --- */

/* The rules in force. */
PfRules *pf_service_rules(PfService *service, GError **error);
/* Checks the edits, then makes all of them or none, durably. Returns the PfDeltas. */
GPtrArray *pf_service_change_rules(PfService *service, const PfCaller *caller, const PfEdit *edits,
                                   size_t count, GError **error);
/* Back to the rules as change `to` left them, or one step back if it is negative. */
GPtrArray *pf_service_undo(PfService *service, const PfCaller *caller, int64_t to, GError **error);
cJSON *pf_service_rule_log(PfService *service, int64_t limit, GError **error);
/* The checks that can be made before there is anything to store. */
bool pf_service_check_caller(const PfService *service, const PfCaller *caller, GError **error);
bool pf_service_check_rule_name(PfService *service, const char *name, GError **error);

/* pf_snapshots_compare() of the home with what `deltas` would make of it, as `caller` may see it.
 */
cJSON *pf_service_preview(PfService *service, const PfCaller *caller, GPtrArray *deltas,
                          GError **error);

/* --- Versions of files (versions.c). A relative path starts at the home. --- */

/* Stores what the file holds now; call before replacing it. A missing file needs nothing. */
bool pf_service_keep_version(PfService *service, const char *path, GError **error);
/* {file, current, versions}. Like the two below, it works in a broken home. */
cJSON *pf_service_versions(PfService *service, const char *path, GError **error);
/* Writes back the version whose hash starts with `prefix`, or for NULL the one before this one. */
cJSON *pf_service_restore(PfService *service, const char *path, const char *prefix, GError **error);

/* forget.c. Erases UTF-8 `text` from the state and says what went, unless an input still has it. */
cJSON *pf_service_forget_text(PfService *service, const char *text, GError **error);

/* --- Health (status.c) --- */

/* Notes an operation that was refused, for `errors`, the status and the log. */
void pf_service_note_refusal(PfService *service, uid_t uid, const char *what, const GError *why);
/* The latest refusals of `uid`, or of PF_ANY_USER. */
GPtrArray *pf_service_refusals(PfService *service, uid_t uid);

/* Appends what is wrong with the settings, the rules file, the ego file and the routers' files. */
void pf_service_problems(PfService *service, GPtrArray *problems);
/* Logs the problems that have started or ended. It does nothing more often than once a second. */
void pf_service_log_problems(PfService *service);
/* The health of what is being served. It runs no drop-in router. */
cJSON *pf_service_status(PfService *service);
/* Builds every known agent's prompt and examines every rule. */
cJSON *pf_service_check(PfService *service, PfProgressFunc *progress);
