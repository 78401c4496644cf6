#include "base/strings.h"

#define MOST_EDITS 3 /* between a word and what is suggested for it */
#define FEW_CHOICES 8

bool pf_is_plain(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return false;
    for (; *text; text = g_utf8_next_char(text))
        if ((*text < ' ' || *text > '~') && g_unichar_iscntrl(g_utf8_get_char(text)))
            return false;
    return true;
}

bool pf_is_word(const char *word, const char *extra)
{
    size_t len = 0;
    for (; word[len]; len++)
        if (!g_ascii_isalnum(word[len]) && !strchr(extra, word[len]))
            return false;
    return len >= 1 && len <= 64;
}

/* These reorder or break the line that they stand in. */
static bool is_layout_control(gunichar c)
{
    return (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

char *pf_printable(const char *text, const char *keep)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c)) {
            g_string_append_printf(out, "\\x%02x", (uint8_t)*text++);
            continue;
        }
        if ((g_unichar_iscntrl(c) && !strchr(keep, *text)) || is_layout_control(c))
            g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
        text = g_utf8_next_char(text);
    }
    return g_string_free(out, false);
}

/* Levenshtein distance over the first 64 bytes, ignoring ASCII case. */
static size_t distance(const char *a, const char *b)
{
    size_t row[65];
    size_t width = strnlen(b, 64);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < 64; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t swap = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(swap, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

/* A slip of the hand, a third of the letters at most, or one word cut short of the other. */
static bool is_close(const char *word, const char *meant, size_t edits)
{
    size_t shorter = MIN(strlen(word), strlen(meant));
    return (shorter >= 2 && pf_is_near_miss(word, meant)) ||
           edits <= MIN(shorter / 3, MOST_EDITS) ||
           (shorter >= 3 && !g_ascii_strncasecmp(word, meant, shorter));
}

const char *pf_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    PF_EACH_STRING (candidate, candidates) {
        size_t edits = distance(word, candidate);
        if (edits < least && is_close(word, candidate, edits)) {
            least = edits;
            nearest = candidate;
        }
    }
    return nearest;
}

char *pf_suggest_as(const char *word, const char *const *choices, const char *before,
                    const char *after)
{
    const char *nearest = pf_nearest(word, choices);
    if (nearest)
        return g_strconcat("; did you mean ", before, nearest, after, "?", NULL);
    guint count = g_strv_length((char **)choices);
    GString *clause = g_string_new(NULL);
    for (guint i = 0; count <= FEW_CHOICES && i < count; i++) {
        const char *joint = !i ? "; expected " : i + 1 < count ? ", " : " or ";
        g_string_append_printf(clause, "%s%s%s%s", joint, before, choices[i], after);
    }
    return g_string_free(clause, false);
}

char *pf_suggest(const char *word, const char *const *choices)
{
    return pf_suggest_as(word, choices, "\"", "\"");
}

bool pf_is_near_miss(const char *word, const char *meant)
{
    while (*word && g_ascii_tolower(*word) == g_ascii_tolower(*meant)) {
        word++;
        meant++;
    }
    if (!*word || !*meant)
        return strnlen(word, 2) + strnlen(meant, 2) <= 1;
    bool swapped = g_ascii_tolower(word[0]) == g_ascii_tolower(meant[1]) &&
                   g_ascii_tolower(word[1]) == g_ascii_tolower(meant[0]);
    return !g_ascii_strcasecmp(word + 1, meant) || !g_ascii_strcasecmp(word, meant + 1) ||
           !g_ascii_strcasecmp(word + 1, meant + 1) ||
           (swapped && !g_ascii_strcasecmp(word + 2, meant + 2));
}

/* GLib's patterns would also give ? a meaning. Only the last * ever needs to take more. */
bool pf_fits_pattern(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *taken = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            taken = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++taken;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

char *pf_substitute(const char *text, const char *from, const char *to)
{
    GString *result = g_string_new(text);
    g_string_replace(result, from, to, 0);
    return g_string_free(result, false);
}

GPtrArray *pf_strings_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, true);
}

void pf_strings_add(GPtrArray *strings, const char *format, ...)
{
    PF_FORMAT(string, format);
    g_ptr_array_add(strings, g_steal_pointer(&string));
}

void pf_strings_extend(GPtrArray *strings, const GPtrArray *more)
{
    pf_strings_extend_strv(strings, (char **)more->pdata);
}

void pf_strings_extend_strv(GPtrArray *strings, char *const *more)
{
    PF_EACH_STRING (string, more)
        g_ptr_array_add(strings, g_strdup(string));
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void pf_strings_sort_unique(GPtrArray *strings)
{
    g_ptr_array_sort(strings, compare_strings);
    guint kept = 0;
    for (guint i = 0; i < strings->len; i++) {
        char *string = g_steal_pointer(&strings->pdata[i]);
        if (kept && g_str_equal(strings->pdata[kept - 1], string))
            g_free(string);
        else
            strings->pdata[kept++] = string;
    }
    g_ptr_array_set_size(strings, (int)kept);
}

char **pf_strings_end(GPtrArray *strings)
{
    return (char **)g_ptr_array_free(strings, false);
}

bool pf_strv_equal(char *const *a, char *const *b)
{
    return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}
