/* Conversations in progress. They live in memory, and each belongs to its first writer. */
#pragma once

#include "service/cache.h"
#include "service/kept.h"

#define PF_MAX_SESSIONS 10000
#define PF_MAX_SESSION_BYTES (256 * PF_MIB)
#define PF_SESSION_LIFE (3600 * PF_SECOND) /* since it was last used */

typedef struct PfSessions PfSessions; /* a shared value, safe across threads */

PfSessions *pf_sessions_new(PfCache *cache, PfHistory *history);
/* Takes in those that the last daemon left, and keeps all in `vault`. Call before any other use. */
void pf_sessions_use_vault(PfSessions *sessions, PfVault *vault);

/* A session, and who asks. The strings are borrowed. */
typedef struct {
    const char *agent;
    const char *id;
    uid_t uid;
} PfSessionKey;

/* Makes the session if need be. Fails if it is another's and the caller no owner, or past their
 * share. */
bool pf_session_claim(PfSessions *sessions, PfSessionKey key, GError **error);

/* Replaces the turn. With no `bytes`, or if they are refused, the session is left with none. */
bool pf_session_write(PfSessions *sessions, PfSessionKey key, PfTurnForm form, PfText *bytes,
                      GError **error);

/*
 * Replaces the turn as pf_session_write() does, and gives this very turn's prompt whatever others
 * write meanwhile. The caller has held the turn to PF_MAX_SOURCE, and then serves the prompt.
 */
PfPrompt *pf_session_ask(PfSessions *sessions, PfSessionKey key, PfTurn *turn, GError **error);

/* These fail with PF_ERROR_NOT_FOUND while there is no turn, or none in that form. */
PfText *pf_session_bytes(PfSessions *sessions, PfSessionKey key, PfTurnForm form, GError **error);
PfPrompt *pf_session_prompt(PfSessions *sessions, PfSessionKey key, GError **error);

/* Call around putting a turn on record, so that a later daemon does that only if it is still due.
 */
void pf_session_begin_serving(PfSessions *sessions, PfPrompt *prompt);
void pf_session_end_serving(PfSessions *sessions, const PfPrompt *prompt);

/* Leaves the session with no turn. Its conversation goes on. */
bool pf_session_remove_turn(PfSessions *sessions, PfSessionKey key, GError **error);
/* Also ends the conversation, which an idle session's expiry does not. */
bool pf_session_remove(PfSessions *sessions, PfSessionKey key, GError **error);
/* The ids of those sessions of `key.agent` that `key.uid` may read, sorted. */
GPtrArray *pf_session_list(PfSessions *sessions, PfSessionKey key);

size_t pf_sessions_count(PfSessions *sessions);
/* Appends a new reference to the PfSlot of each turn that was read lately. */
void pf_sessions_collect(PfSessions *sessions, GPtrArray *slots);
/* Removes those that have been idle too long. */
void pf_sessions_expire(PfSessions *sessions);
