/* A file in routers/: what its name means, and whether and how to run it. Private to router/. */
#pragma once

#include "router/router.h"
#include "source/source.h"

/* The router's name, or NULL if a file of this name is a source, a backup, a note or the like. */
char *pf_routerfile_name(const char *file_name);
/* Whether a file that is no router was probably meant to be one. */
bool pf_routerfile_is_misnamed(const char *file_name);
PfRouterKind pf_routerfile_kind(const char *file_name);

/* Refuses a file that another user could change. Reads its folders through `inputs`. */
bool pf_routerfile_check(const PfFile *file, PfInputs *inputs, GError **error);

/* The command of a helper that serves it. Modules and scripts are loaded from PF_CODE_FD. */
char **pf_routerfile_command(const PfFile *file, const char *home);
