/*
 * The files that one version of a script router has imported. They are inputs like any other, so
 * the router is loaded anew when one changes. Private to router/, and safe across threads.
 */
#pragma once

#include "router/wire.h"
#include "source/source.h"

typedef struct PfImports PfImports; /* a shared value */

PfImports *pf_imports_new(PfSources *sources);

/* Takes in a PF_WIRE_IMPORTS frame. Fails if the helper read other bytes than we do. */
bool pf_imports_add(PfImports *imports, const PfFrame *frame, GError **error);
/* Whether that has ever failed, so that a second try may go better. */
bool pf_imports_were_overtaken(const PfImports *imports);

/* Whether each file is still as it was when it was first imported. */
bool pf_imports_hold(PfImports *imports);
