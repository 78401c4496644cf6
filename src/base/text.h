/* Shared immutable texts, and their sizes. */
#pragma once

#include "base/base.h"

/* Bytes followed by a NUL that `len` does not count. A shared value. */
typedef struct {
    char *str;
    size_t len;
    uint64_t serial; /* unique in this process, and never 0 */
} PfText;

PfText *pf_text_new(const char *bytes, size_t len);
PfText *pf_text_take(GString *string);
/* Both take a NUL-terminated string from g_malloc(). */
PfText *pf_text_adopt(char *str, size_t len);
PfText *pf_text_from(char *str);
bool pf_text_equal(const PfText *a, const PfText *b);
/* Takes `text`, and stores it unless another thread was first. Returns what is stored. */
PfText *pf_text_keep_once(_Atomic(PfText *) *slot, PfText *text);

/* Counts the code points of valid UTF-8, and the occurrences of a byte. */
size_t pf_count_chars(const char *text, size_t len);
size_t pf_count_byte(const char *text, size_t len, char byte);

/* How many bytes at the start are ASCII and not NUL. */
size_t pf_ascii_prefix(const char *text, size_t len);

/* A rough count that every report labels as an estimate: four characters a token. */
size_t pf_estimate_tokens(size_t chars);
