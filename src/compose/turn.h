/* One turn of a conversation. All of its text is untrusted. */
#pragma once

#include "base/json.h"

/* A shared, immutable value. Fields that the turn lacks are NULL, except `message`. */
typedef struct {
    cJSON *root; /* the whole turn, which holds the rest */
    const char *message;
    const cJSON *history; /* of objects with the strings "role" and "content" */
    const char *summary;
    const cJSON *memory; /* of strings */
    const char *workspace;
    const cJSON *context; /* each member is a string or a list of strings */
} PfTurn;

/* From the bytes of a turn.json, and from those of a message alone. `name` is for the error. */
PfTurn *pf_turn_parse(const char *name, PfText *bytes, GError **error);
PfTurn *pf_turn_from_message(const char *name, PfText *bytes, GError **error);
