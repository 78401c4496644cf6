/* One turn of a conversation. All of its text is untrusted. */
#pragma once

#include "base/json.h"

/* A shared, immutable value. Fields that the turn lacks are NULL, except `message`. */
typedef struct {
    cJSON *root; /* the whole turn, which holds the rest */
    const char *message;
    const cJSON *history; /* of messages: see message.h */
    const char *summary;
    const cJSON *memory; /* of strings */
    const char *workspace;
    const cJSON *context; /* each member is a string or a list of strings */
    bool refresh;         /* the conversation takes up the agent's current base */
    bool no_projects;     /* it says "projects": false */
    cJSON *envelope;      /* see pf_turn_from_json() */
} PfTurn;

/* From the bytes of a turn.json, and from those of a message alone. `name` is for the error. */
PfTurn *pf_turn_parse(const char *name, PfText *bytes, GError **error);
PfTurn *pf_turn_from_message(const char *name, PfText *bytes, GError **error);

/*
 * From a parsed object, whose tree it takes over unless it fails. The members that `envelope`
 * names, if any, are no part of the turn. They move to its `envelope`, so pointers to them stay
 * valid.
 */
PfTurn *pf_turn_from_json(PfJson *json, const char *const *envelope, GError **error);
