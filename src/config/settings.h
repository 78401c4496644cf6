/* prismfacet.json. */
#pragma once

#include "base/text.h"

#define PF_SETTINGS_FILE "prismfacet.json"

/* What one agent can have for itself. NULL or 0 means not set. */
typedef struct {
    char *workspace;
    char *layout;
    int64_t max_chars;
} PfAgentSettings;

/* A shared, immutable value. Paths are as written. */
typedef struct {
    PfAgentSettings all;
    GHashTable *agents; /* of PfAgentSettings, by id */
    char *rules_file;
    char *routers_dir;
    char *ego;
    char **ego_fields;
    char **context_fields;
    char **order;
    char **roots;
    char *separator;
    int64_t max_file_chars;
    int64_t history_window;
    int64_t keep_days;
    int64_t keep_mib;
} PfSettings;

/* The defaults, overlaid with `text` unless that is NULL. */
PfSettings *pf_settings_parse(const PfText *text, GError **error);

/* What holds for `agent`. The strings are borrowed. */
PfAgentSettings pf_settings_for(const PfSettings *settings, const char *agent);

/* Whether `id` can name a folder of the mount. `what` is "agent" or "session". */
bool pf_check_id(const char *what, const char *id, GError **error);
