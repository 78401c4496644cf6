/* Shared immutable strings, their digests, and small string tools. */
#pragma once

#include "base/base.h"

#include <nettle/sha2.h>

/* Bytes followed by a NUL that `len` does not count. A shared value. */
typedef struct {
    char *str;
    size_t len;
    uint64_t serial; /* unique in this process, and never 0 */
} PfText;

PfText *pf_text_new(const char *bytes, size_t len);
PfText *pf_text_take(GString *string);
/* Takes a NUL-terminated string from g_malloc(). */
PfText *pf_text_adopt(char *str, size_t len);
bool pf_text_equal(const PfText *a, const PfText *b);
/* Takes `text`, and stores it unless another thread was first. Returns what is stored. */
PfText *pf_text_keep_once(_Atomic(PfText *) *slot, PfText *text);

/* A SHA-256, in lower-case hex. */
typedef struct {
    char hex[65];
} PfDigest;

PfDigest pf_digest(const char *bytes, size_t len);

/* A digest under way. A copy goes on from the same point. */
typedef struct sha256_ctx PfHasher;
PfHasher pf_hasher_new(void);
void pf_hasher_add(PfHasher *hasher, const char *bytes, size_t len);
/* The digest of all that was added, and then `bytes`. */
PfDigest pf_hasher_end(PfHasher hasher, const char *bytes, size_t len);

/* Counts the code points of valid UTF-8, and the occurrences of a byte. */
size_t pf_count_chars(const char *text, size_t len);
size_t pf_count_byte(const char *text, size_t len, char byte);

/* A rough count that every report labels as an estimate: four characters a token. */
size_t pf_estimate_tokens(size_t chars);

/* Whether `text` is valid UTF-8 with no control character. */
bool pf_is_plain(const char *text);

/* Whether `word` has 1 to 64 characters, each an ASCII letter, a digit or one of `extra`. */
bool pf_is_word(const char *word, const char *extra);

/* A copy that is safe on a terminal: controls and invalid bytes become escapes, except `keep`. */
char *pf_printable(const char *text, const char *keep);

/* The candidate that `word` is most likely a misspelling of, or NULL if there are none. */
const char *pf_nearest(const char *word, const char *const *candidates);

/* Lists of strings in a GPtrArray that owns them and stays NULL-terminated. */
GPtrArray *pf_strings_new(void);
void pf_strings_add(GPtrArray *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
void pf_strings_extend(GPtrArray *strings, const GPtrArray *more);
void pf_strings_sort_unique(GPtrArray *strings);
/* Frees the array and returns its strings as a list for g_strfreev(). */
char **pf_strings_end(GPtrArray *strings);

/* Compares two NULL-terminated lists, either of which may be NULL. */
bool pf_strv_equal(char *const *a, char *const *b);
