#include "base/text.h"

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

PfText *pf_text_from(char *str)
{
    return pf_text_adopt(str, strlen(str));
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

size_t pf_ascii_prefix(const char *text, size_t len)
{
    const uint64_t ones = UINT64_MAX / 255;
    size_t count = 0;
    for (uint64_t word; len - count >= sizeof word; count += sizeof word) {
        memcpy(&word, text + count, sizeof word);
        if ((word | (word - ones)) & ones * 0x80)
            break;
    }
    while (count < len && (int8_t)text[count] > 0)
        count++;
    return count;
}

size_t pf_estimate_tokens(size_t chars)
{
    return (chars + 3) / 4;
}
