/* Running git, in a way that changes no repository. Private to service/. */
#pragma once

#include "base/text.h"

/*
 * What git prints when it runs in `folder` with the NULL-terminated `arguments`. It uses the index
 * file `index`, unless that is NULL. If git itself refuses, the error is PF_ERROR_INVALID.
 */
PfText *pf_git(const char *folder, const char *index, const char *const *arguments, GError **error);

/* Loops over the output of a command that was given -z. */
#define PF_EACH_RECORD(record, text)                                           \
    for (const char *record = (text)->str; record < (text)->str + (text)->len; \
         record += strlen(record) + 1)
