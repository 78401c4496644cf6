/*
 * Which base a hook last gave each conversation, so that a later hook can tell of an edit. It is a
 * hash in the state's folder "given". Losing one only makes a hook give the base again.
 */
#pragma once

#include "base/base.h"

/* Where the note of a conversation is. */
char *pf_given_path(const char *state, const char *agent, const char *session);
/* The hash, or NULL. */
char *pf_given_read(const char *path);
/* This also clears out those that nobody has read for a long time. */
void pf_given_write(const char *path, const char *hash);
