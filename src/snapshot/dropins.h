/* Loads the drop-in routers, and remembers which were in force so that none goes unnoticed. */
#pragma once

#include "config/settings.h"
#include "router/routers.h"
#include "rules/rules.h"
#include "snapshot/home.h"

/* `rules` and `previous` may be NULL. With `reload`, even unchanged files are loaded anew. */
PfRouters *pf_dropins_load(PfHome *home, const PfSettings *settings, const PfRules *rules,
                           const PfRouters *previous, bool reload);
