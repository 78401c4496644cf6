/*
 * What conversations remember between turns: conversations.db. It holds no chat text. Each user's
 * are apart, and the file is made only once there is something to remember.
 */
#pragma once

#include "history/history.h"

#define PF_MAX_CONVERSATIONS 10000 /* a member of the group has an eighth of each */
#define PF_MAX_CONVERSATION_BYTES (256 * PF_MIB)
#define PF_MAX_TOPICS 256 /* in one conversation; the latest count */

typedef struct {
    cJSON *topics;      /* by topic, how many turns came after its last mention; or NULL */
    PfDigest base_key;  /* of the base that it keeps; empty if it keeps none */
    PfDigest base_hash; /* of that one's text */
} PfConversation;

void pf_conversation_clear(PfConversation *conversation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfConversation, pf_conversation_clear)

/* Leaves `conversation` zeroed if there is no such one. */
bool pf_conversation_read(PfHistory *history, PfSelection which, PfConversation *conversation,
                          GError **error);
/* The text of a kept base, and its `account` for the caller to free. */
PfText *pf_conversation_base(PfHistory *history, const char *key, char **account, GError **error);

/* What one turn does to its conversation. All is borrowed. */
typedef struct {
    const GPtrArray *said; /* the topics that it mentions, or NULL */
    int64_t sticky_turns;
    bool drops_base;
    const char *account; /* with the next two, a base to keep unless one is kept; or NULL */
    const char *hash;
    const PfText *text;
} PfStep;

/* A failure is one of the history's problems. */
bool pf_conversation_advance(PfHistory *history, PfSelection which, const PfStep *step);
bool pf_conversation_end(PfHistory *history, PfSelection which, GError **error);
