/* The projects that the tables in a MEMORY.md list. */
#pragma once

#include "compose/matcher.h"

/* A shared, immutable value. Rows are numbered in table order, as in the matcher. */
typedef struct {
    GPtrArray *names;
    GPtrArray *files;
    PfMatcher *matcher;
} PfRegistry;

/* Never fails: text with no such table lists no project. */
PfRegistry *pf_registry_parse(const PfText *markdown);
