/* From the bytes of a file to the text of a prompt. */
#pragma once

#include "base/text.h"

/*
 * UTF-8 without a byte-order mark. The mark names the encoding, and without one it is UTF-8
 * already. Anything else, or a NUL, is an error that names the line.
 */
PfText *pf_decode(PfText *bytes, GError **error);

/* Turns CRLF into LF, and drops white space at the end. */
PfText *pf_tidy(const char *text, size_t len);

/* pf_tidy(), after dropping the front matter and the blank lines at the start. */
PfText *pf_prompt_text(const PfText *text);

/* The start of the line after the one at `line`, or the end of the string. */
const char *pf_next_line(const char *line);
