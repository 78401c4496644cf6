/* The projects that the tables in a MEMORY.md list. */
#pragma once

#include "compose/matcher.h"

/* A shared, immutable value. Rows are numbered in table order, as in the matcher. */
typedef struct {
    GPtrArray *names;
    GPtrArray *files;
    GStringChunk *strings; /* holds those two's texts */
    GArray *lines;         /* of guint */
    PfMatcher *matcher;
    GPtrArray *flaws; /* "LINE: cause", for each row that looks like a project and is none */
} PfRegistry;

/* Never fails: text with no such table lists no project. */
PfRegistry *pf_registry_parse(const PfText *markdown);
/* The same, but agents whose registries have the same text share one value. */
PfRegistry *pf_registry_share(const PfText *markdown);
