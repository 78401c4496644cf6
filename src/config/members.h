/* trial.json: which agents are in a trial. */
#pragma once

#include "base/json.h"

/* A shared value, immutable once filled. */
typedef struct {
    char **agents;  /* ids, in which * is any text */
    int percent;    /* of all agents, besides those */
    bool promoting; /* a promotion has begun, so the trial's files count as everyone's originals */
} PfMembers;

/* Copies `agents`, which may be NULL. */
PfMembers *pf_members_new(char *const *agents, int percent, bool promoting);
PfMembers *pf_members_parse(const char *name, const PfText *text, GError **error);
PfText *pf_members_print(const PfMembers *members);

/* Depends on nothing but its arguments, and not on the letter case of `agent`. */
bool pf_members_include(const PfMembers *members, const char *trial, const char *agent);
