/* Conversations in progress. They live in memory, and each belongs to its first writer. */
#pragma once

#include "service/service.h"

#define PF_MAX_SESSIONS 10000
#define PF_MAX_SESSION_BYTES (256 * PF_MIB)
#define PF_SESSION_LIFE (3600 * PF_SECOND) /* since it was last used */

/* A session, and who asks. The strings are borrowed. */
typedef struct {
    const char *agent;
    const char *id;
    uid_t uid;
} PfSessionKey;

typedef enum {
    PF_TURN_MESSAGE,
    PF_TURN_JSON,
} PfTurnForm;

/* Makes the session if need be. Fails if it is another user's, or past the limit. */
bool pf_session_claim(PfService *service, PfSessionKey key, GError **error);

/* Replaces the turn. With no `bytes`, or if they are refused, the session is left with none. */
bool pf_session_write(PfService *service, PfSessionKey key, PfTurnForm form, PfText *bytes,
                      GError **error);

/* These fail with PF_ERROR_NOT_FOUND while there is no turn, or none in that form. */
PfText *pf_session_bytes(PfService *service, PfSessionKey key, PfTurnForm form, GError **error);
PfPrompt *pf_session_prompt(PfService *service, PfSessionKey key, GError **error);

/* Builds the prompt ahead of its read, if that needs no drop-in router. */
void pf_session_prepare(PfService *service, PfSessionKey key);

bool pf_session_remove(PfService *service, PfSessionKey key, GError **error);
/* The ids of those sessions of `key.agent` that `key.uid` may read, sorted. */
GPtrArray *pf_session_list(PfService *service, PfSessionKey key);

/* Removes those that have been idle too long by `now`, on the monotonic clock. */
void pf_sessions_expire(PfService *service, int64_t now);
