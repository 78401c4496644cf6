#include "base/text.h"

#include <nettle/base16.h>

static void text_clear(void *data)
{
    g_free(((PfText *)data)->str);
}

PfText *pf_text_adopt(char *str, size_t len)
{
    PfText *text = pf_new(PfText, text_clear);
    text->str = str;
    text->len = len;
    text->serial = pf_serial();
    return text;
}

PfText *pf_text_new(const char *bytes, size_t len)
{
    char *copy = g_malloc(len + 1);
    if (len)
        memcpy(copy, bytes, len);
    copy[len] = '\0';
    return pf_text_adopt(copy, len);
}

PfText *pf_text_take(GString *string)
{
    size_t len = string->len;
    return pf_text_adopt(g_realloc(g_string_free(string, false), len + 1), len);
}

bool pf_text_equal(const PfText *a, const PfText *b)
{
    return a == b || (a && b && a->len == b->len && memcmp(a->str, b->str, a->len) == 0);
}

PfText *pf_text_keep_once(_Atomic(PfText *) *slot, PfText *text)
{
    if (!atomic_compare_exchange_strong(slot, &(PfText *){NULL}, text))
        pf_unref(text);
    return *slot;
}

PfHasher pf_hasher_new(void)
{
    PfHasher hasher;
    sha256_init(&hasher);
    return hasher;
}

void pf_hasher_add(PfHasher *hasher, const char *bytes, size_t len)
{
    sha256_update(hasher, len, (const uint8_t *)bytes);
}

PfDigest pf_hasher_end(PfHasher hasher, const char *bytes, size_t len)
{
    uint8_t raw[SHA256_DIGEST_SIZE];
    PfDigest digest = {0};
    pf_hasher_add(&hasher, bytes, len);
    sha256_digest(&hasher, sizeof raw, raw);
    base16_encode_update(digest.hex, sizeof raw, raw);
    return digest;
}

PfDigest pf_digest(const char *bytes, size_t len)
{
    return pf_hasher_end(pf_hasher_new(), bytes, len);
}

/* Counting in blocks whose sum fits a byte lets the compiler use its widest vectors. */
static inline size_t count_masked(const char *text, size_t len, uint8_t mask, uint8_t value)
{
    size_t count = 0;
    for (size_t at = 0; at < len; at += 240) {
        uint8_t block = 0;
        for (size_t i = 0, size = MIN(240, len - at); i < size; i++)
            block += ((uint8_t)text[at + i] & mask) == value;
        count += block;
    }
    return count;
}

size_t pf_count_chars(const char *text, size_t len)
{
    return len - count_masked(text, len, 0xC0, 0x80);
}

size_t pf_count_byte(const char *text, size_t len, char byte)
{
    return count_masked(text, len, 0xFF, (uint8_t)byte);
}

size_t pf_estimate_tokens(size_t chars)
{
    return (chars + 3) / 4;
}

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

const char *pf_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    PF_EACH_STRING (candidate, candidates) {
        size_t edits = distance(word, candidate);
        if (edits < least) {
            least = edits;
            nearest = candidate;
        }
    }
    return nearest;
}

GPtrArray *pf_strings_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, true);
}

void pf_strings_add(GPtrArray *strings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(strings, g_strdup_vprintf(format, args));
    va_end(args);
}

void pf_strings_extend(GPtrArray *strings, const GPtrArray *more)
{
    PF_EACH (char, string, more)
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
