/* A base in a form that can be stored, so that a conversation can go on from it later. */
#pragma once

#include "compose/build.h"

/* Whether it has text, and no problem or marker. */
bool pf_build_is_whole(const PfBuild *base);

/* Its account, as JSON: all but the text that turns and reports need of it. */
char *pf_build_save(const PfBuild *base);

/*
 * The base again, or NULL if the two do not belong together. It has the routes of the agent's
 * `current` base, as turns follow today's rules. Its files have a path and a digest, but no bytes.
 */
PfBuild *pf_build_load(const char *account, PfText *text, const PfBuild *current);
