/* What md4c says about the code blocks of a text. Private to compose/. */
#pragma once

#include "base/text.h"

/* The set of the addresses in `text` at which a line of a code block starts with "<". */
GHashTable *pf_markdown_tags_in_code(const PfText *text);

/* If `text` ends inside a code fence, the line that would close it; else NULL. */
char *pf_markdown_closing_fence(const PfText *text);

size_t pf_longest_run(const char *text, char byte);
