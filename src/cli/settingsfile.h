/* How a command changes prismfacet.json. */
#pragma once

#include "cli/cli.h"
#include "config/jsonedit.h"

/* Changes `text` with pf_json_edit(). `settings` are what it held before. */
typedef bool PfSettingsEdit(GString *text, const PfSettings *settings, void *data, GError **error);

/*
 * Edits the file and replaces it in one step, after keeping the old text as a version. Commands
 * take turns. It refuses a file that is broken, would become so, or is saved by another meanwhile.
 */
bool pf_edit_settings(PfCall *call, PfSettingsEdit *edit, void *data, GError **error);
