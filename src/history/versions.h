/* The versions of the user's files, byte for byte. They share the history's file and limits. */
#pragma once

#include "history/history.h"

/* Both are relative to the home if they lie in it. A file is found by either. */
typedef struct {
    const char *path; /* as a rule or the settings name it */
    const char *real; /* without symlinks */
} PfFileName;

/* Whether `bytes` is the very text that this process last offered for `path`. If not, it now is. */
bool pf_versions_seen(PfHistory *history, const char *path, const PfText *bytes);
/* Adds a version that is in force, unless it is the file's latest. It waits for no database. */
void pf_versions_note(PfHistory *history, PfFileName name, const PfText *bytes);
/* The same for one that is about to be replaced. It is on the disk when this returns. */
bool pf_versions_rescue(PfHistory *history, PfFileName name, const PfText *bytes, GError **error);

/* A list of {timestampMs, sha256, bytes}, oldest first. */
cJSON *pf_versions_list(PfHistory *history, PfFileName name, GError **error);
/* `hash` is a whole one from that list. */
PfText *pf_versions_bytes(PfHistory *history, const char *hash, GError **error);
/* The files of which some version holds the text. */
GPtrArray *pf_versions_paths_holding(PfHistory *history, const PfNeedle *needle, GError **error);
