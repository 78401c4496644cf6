/* prismfacet.json. */
#pragma once

#include "base/ids.h"
#include "base/keys.h"
#include "base/text.h"

#define PF_SETTINGS_FILE "prismfacet.json"

/* What one agent can have for itself. NULL or 0 means not set. */
typedef struct {
    char *workspace;
    char *layout;
    int64_t max_chars;
    GHashTable *fields; /* by ego field, the keys that count whatever the ego file says */
} PfAgentSettings;

/* A shared, immutable value. Paths are as written. */
typedef struct {
    PfAgentSettings all;
    GPtrArray *given;  /* the keys that the file has */
    PfIdTable *agents; /* of PfAgentSettings */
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
    int64_t sticky_turns;
    bool keeps_first_base; /* "sessionBase": "first" */
    int64_t keep_days;
    int64_t keep_mib;
} PfSettings;

/* The defaults, overlaid with `text` unless that is NULL. */
PfSettings *pf_settings_parse(const PfText *text, GError **error);

/* What holds for `agent`. The strings are borrowed. */
PfAgentSettings pf_settings_for(const PfSettings *settings, const char *agent);

/* The keys that the settings fix for this ego field of `agent`, or NULL. Borrowed. */
char **pf_settings_fixed_keys(const PfSettings *settings, const char *agent, const char *field);

/* The kinds of router that need no file. Those up to PF_BUILTIN_EGO are the shipped ones. */
typedef enum {
    PF_BUILTIN_NONE,
    PF_BUILTIN_ALWAYS,
    PF_BUILTIN_AGENT_ID,
    PF_BUILTIN_EGO,
    PF_BUILTIN_MENTION,
    PF_BUILTIN_CONTEXT,
} PfBuiltin;
PfBuiltin pf_settings_builtin(const PfSettings *settings, const char *router);
/* The names of the shipped routers, which a drop-in may replace. */
GPtrArray *pf_settings_shipped_routers(const PfSettings *settings);

/* Whether the file has `key`, so that its value is no default. */
bool pf_settings_give(const PfSettings *settings, const char *key);
