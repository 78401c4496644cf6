/* Checking and showing strings, and lists of them. */
#pragma once

#include "base/base.h"

/* Whether `text` is valid UTF-8 with no control character. */
bool pf_is_plain(const char *text);

/* Whether `word` has 1 to 64 characters, each an ASCII letter, a digit or one of `extra`. */
bool pf_is_word(const char *word, const char *extra);

/* A copy that is safe on a terminal: controls and invalid bytes become escapes, except `keep`. */
char *pf_printable(const char *text, const char *keep);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *pf_nearest(const char *word, const char *const *candidates);

/*
 * The end of a message about an unknown `word`: `; did you mean "role"?` if a choice is close, or
 * `; expected "base" or "turn"` if they are few, or else an empty string. The caller frees it.
 */
char *pf_suggest(const char *word, const char *const *choices);
/* The same, with other text than quotes around each choice. */
char *pf_suggest_as(const char *word, const char *const *choices, const char *before,
                    const char *after);

/* Whether `word` is `meant` but for ASCII case and one letter added, lost, changed or swapped. */
bool pf_is_near_miss(const char *word, const char *meant);

/* Whether `text` fits `pattern`, in which * stands for any run of characters. */
bool pf_fits_pattern(const char *pattern, const char *text);

/* A copy of `text` with `to` in place of each `from`. */
char *pf_substitute(const char *text, const char *from, const char *to);

/* Lists of strings in a GPtrArray that owns them and stays NULL-terminated. */
GPtrArray *pf_strings_new(void);
void pf_strings_add(GPtrArray *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Both append copies. `more` may be NULL in the second. */
void pf_strings_extend(GPtrArray *strings, const GPtrArray *more);
void pf_strings_extend_strv(GPtrArray *strings, char *const *more);
void pf_strings_sort_unique(GPtrArray *strings);
/* Frees the array and returns its strings as a list for g_strfreev(). */
char **pf_strings_end(GPtrArray *strings);

/* Compares two NULL-terminated lists, either of which may be NULL. */
bool pf_strv_equal(char *const *a, char *const *b);
