/* Lists with one item a line, as a rule's file has its paths. */
#pragma once

#include "base/text.h"

/* The lines of UTF-8 text, trimmed, blank ones aside. */
char **pf_lines_split(const char *text, size_t len);
/* The same, from a file's bytes. Unless they are `whole`, a last line with no newline stays out. */
char **pf_lines_decode(const char *bytes, size_t len, bool whole, GError **error);
PfText *pf_lines_join(char *const *lines);
