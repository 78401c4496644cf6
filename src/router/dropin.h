/* From a file in routers/ to a program that has loaded. Private to router/. */
#pragma once

#include "router/program.h"
#include "source/source.h"

/* The router's name, or NULL if a file of this name is a source, a backup, a note or the like. */
char *pf_dropin_name(const char *file_name);
/* Whether a file that is no router was probably meant to be one. */
bool pf_dropin_is_misnamed(const char *file_name);
PfRouterKind pf_dropin_kind(const char *file_name);

/* Refuses a file that another user could change. Reads its folders through `inputs`. */
bool pf_dropin_check(const PfFile *file, PfInputs *inputs, GError **error);

/* Notes in `imports` what it loads, even if it fails. PF_ERROR_NOT_FOUND means that there is no
 * Node fit to run it. */
PfProgram *pf_dropin_load(const PfFile *file, const char *home, PfImports *imports, GError **error);
