/* A text to search for, as plain bytes and never as a pattern. */
#pragma once

#include "base/text.h"

typedef struct PfNeedle PfNeedle; /* a shared, immutable value */

typedef enum {
    PF_NEEDLE_EXACT,
    PF_NEEDLE_ANY_FORM, /* also in another encoding, with other line ends, or escaped */
    PF_NEEDLE_TRACE,    /* also its start or its end alone, as where a database page splits it */
} PfNeedleKind;

/* `text` is UTF-8, and not empty. */
PfNeedle *pf_needle_new(const char *text, PfNeedleKind kind);
bool pf_needle_in(const PfNeedle *needle, const char *bytes, size_t len);
/* The most bytes that one match in UTF-8 text can take. */
size_t pf_needle_reach(const PfNeedle *needle);
/* The text, with LF for each CRLF unless it is exact. */
const char *pf_needle_text(const PfNeedle *needle);
