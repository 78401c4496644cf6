/*
 * What init and check need of OpenClaw. Its settings are JSON5 with includes and variables, so only
 * its own command reads or writes them. Each call of that takes seconds.
 */
#pragma once

#include "cli/cli.h"

#define PF_PLUGIN_ID "prism-facet"

/* openclaw_command.c. An error quotes OpenClaw, or is PF_ERROR_NOT_FOUND if it is not installed. */

/* A list of objects, each with an "id" and perhaps a "workspace". */
cJSON *pf_openclaw_agents(GError **error);
/* One top-level section of its settings; an empty object if that is not set. */
cJSON *pf_openclaw_get(const char *section, GError **error);
/* Merges objects into its settings. A list replaces the one that was there. */
bool pf_openclaw_patch(const cJSON *patch, GError **error);

/* openclaw_check.c */

/* Whether `folder` holds a copy of our plugin. */
bool pf_openclaw_is_plugin(const char *folder);
/* Notes in the state that OpenClaw should use this home, so that check looks from now on. */
bool pf_openclaw_remember(const PfCall *call, GError **error);
/* Adds to check's report whatever keeps the plugin from running, if OpenClaw uses this home. */
void pf_openclaw_check(const PfCall *call, cJSON *report);
/* Adds a problem, and makes the report unhealthy, if `plugins` has all plugins switched off. */
void pf_openclaw_check_enabled(const cJSON *plugins, cJSON *report);
/* Adds a problem to a report of init or check, and makes it unhealthy. */
void pf_openclaw_problem(cJSON *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Where `list` names our plugin, or -1. As in OpenClaw, letter case does not matter. */
int pf_openclaw_find_id(const cJSON *list);

/* openclaw.c: merges `agents` into our settings, and the plugin and MCP server into OpenClaw's. */
bool pf_openclaw_set_up(PfCall *call, const cJSON *agents, cJSON *report, GError **error);
