/* Rewrites tables, as people and models write them, into the strict form that md4c reads. */
#pragma once

#include "base/text.h"

/* Whether the `len` bytes at `line` are a table's header, even with no ruler under them. */
typedef bool PfHeaderFunc(const char *line, size_t len);

/*
 * Returns `markdown` with strict tables, and without HTML comments. Code fences stay where they
 * were. For each line of the result, appends its number in `markdown` to `lines`, as a guint.
 */
GString *pf_tables_regularise(const char *markdown, PfHeaderFunc *is_header, GArray *lines);
