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

/* How a prompt text lies in its file. Lines count from 1. */
typedef struct {
    size_t first_line;
    PfText *front_matter; /* that was dropped, or NULL; the caller's to release */
    bool doubtful;        /* what may be front matter was kept */
    size_t matter_line;   /* where either starts */
    size_t dropped_lines; /* from there on */
} PfOrigin;

/* pf_tidy(), after dropping the front matter and the blank lines at the start. */
PfText *pf_prompt_text(const PfText *text, PfOrigin *origin);

/* The start of the line after the one at `line`, or the end of the string. */
const char *pf_next_line(const char *line);
/* Whether only white space is left of the line. */
bool pf_ends_line(const char *at);
const char *pf_skip_blank_lines(const char *line);
/* Whether `at` is the start of "<!-- include:", in any letter case and spacing. */
bool pf_starts_include(const char *at);
