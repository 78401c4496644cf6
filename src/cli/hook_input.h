/* What an agent program writes to its hook. */
#pragma once

#include "compose/turn.h"

typedef enum {
    PF_AT_PROMPT,
    PF_AT_SESSION_START,
    PF_AT_SUBAGENT_START,
} PfHookMoment;

typedef struct {
    char *event; /* the program's name for the moment, which the answer must repeat */
    PfHookMoment moment;
    char *session; /* a valid id, or NULL if the program gave none */
    bool resumed;  /* a conversation goes on, with its earlier messages */
    bool forgets;  /* the program saves no text of a hook with its conversations */
    PfTurn *turn;  /* its message is empty, except at a prompt */
} PfHookInput;

/* Sets `event` even if it fails, whenever the input names one, so that the error can be told. */
bool pf_hook_input_parse(PfHookInput *input, PfText *bytes, GError **error);
void pf_hook_input_clear(PfHookInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfHookInput, pf_hook_input_clear)
