#include "state/needle.h"

#include "base/strings.h"

#define LONGEST_ESCAPE 7 /* bytes for one byte of text: \\u000a, escaped twice */
#define TRACE_CHARS 64

struct PfNeedle {
    char *text;
    PfNeedleKind kind;
    GPtrArray *forms; /* of PfText */
};

static void needle_clear(void *data)
{
    PfNeedle *needle = data;
    g_free(needle->text);
    g_ptr_array_unref(needle->forms);
}

static void add_form(PfNeedle *needle, const char *bytes, size_t len)
{
    pf_auto(PfText) form = pf_text_new(bytes, len);
    PF_EACH (PfText, known, needle->forms)
        if (pf_text_equal(known, form))
            return;
    g_ptr_array_add(needle->forms, pf_ref(form));
}

static void add_forms(PfNeedle *needle, const char *text)
{
    static const char *const encodings[] = {"UTF-8",    "UTF-16LE",     "UTF-16BE", "UTF-32LE",
                                            "UTF-32BE", "WINDOWS-1252", NULL};
    PF_EACH_STRING (line_end, ((const char *[]){"\n", "\r\n", "\r", NULL})) {
        g_autofree char *lines = pf_substitute(text, "\n", line_end);
        PF_EACH_STRING (encoding, encodings) {
            size_t len = 0;
            g_autofree char *form = g_convert(lines, -1, encoding, "UTF-8", NULL, &len, NULL);
            if (form)
                add_form(needle, form, len);
        }
    }
}

PfNeedle *pf_needle_new(const char *text, PfNeedleKind kind)
{
    PfNeedle *needle = pf_new(PfNeedle, needle_clear);
    *needle =
        (PfNeedle){kind == PF_NEEDLE_EXACT ? g_strdup(text) : pf_substitute(text, "\r\n", "\n"),
                   kind, g_ptr_array_new_with_free_func(pf_unref)};
    add_form(needle, text, strlen(text));
    if (kind == PF_NEEDLE_ANY_FORM)
        add_forms(needle, needle->text);
    if (kind == PF_NEEDLE_TRACE) {
        long chars = g_utf8_strlen(needle->text, -1);
        long half = MIN((chars + 1) / 2, TRACE_CHARS);
        g_autofree char *start = g_utf8_substring(needle->text, 0, half);
        add_forms(needle, start);
        add_forms(needle, g_utf8_offset_to_pointer(needle->text, chars - half));
    }
    return needle;
}

/* The number after the backslash and `letter` at `at`, or -1. */
static int hex_escape(const char *at, const char *end, char letter, int digits)
{
    if (end - at < 2 + digits || at[0] != '\\' || at[1] != letter)
        return -1;
    int value = 0;
    for (int i = 0; i < digits && value >= 0; i++)
        value = g_ascii_isxdigit(at[2 + i]) ? value * 16 + g_ascii_xdigit_value(at[2 + i]) : -1;
    return value;
}

/* Appends what the escape at `at` stands for, in JSON or in the log. Returns its length. */
static size_t unescape_one(GString *out, const char *at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt";
    int byte = hex_escape(at, end, 'x', 2);
    int unit = hex_escape(at, end, 'u', 4);
    int low = unit >= 0xD800 && unit < 0xDC00 ? hex_escape(at + 6, end, 'u', 4) - 0xDC00 : -1;
    if (unit >= 0) {
        g_string_append_unichar(
            out, (gunichar)(low < 0 ? unit : 0x10000 + (unit - 0xD800) * 0x400 + low));
        return low < 0 ? 6 : 12;
    }
    if (byte >= 0) {
        g_string_append_c(out, (char)byte);
        return 4;
    }
    const char *letter = end - at > 1 && at[1] ? strchr(letters, at[1]) : NULL;
    g_string_append_c(out, letter ? "\"\\/\b\f\n\r\t"[letter - letters] : '\\');
    return letter ? 2 : 1;
}

/* Without its NULs, the ASCII in UTF-16 or UTF-32 reads as UTF-8, and so do its escapes. */
static PfText *narrow(const char *bytes, size_t len)
{
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < len; i++)
        if (bytes[i])
            g_string_append_c(out, bytes[i]);
    return pf_text_take(out);
}

static PfText *unescape(const char *bytes, size_t len)
{
    pf_auto(PfText) narrowed = memchr(bytes, '\0', len) ? narrow(bytes, len) : NULL;
    const char *at = narrowed ? narrowed->str : bytes;
    const char *end = at + (narrowed ? narrowed->len : len);
    GString *out = g_string_sized_new((size_t)(end - at));
    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at)));) {
        g_string_append_len(out, at, escape - at);
        at = escape + unescape_one(out, escape, end);
    }
    return pf_text_take(g_string_append_len(out, at, end - at));
}

static bool has_form(const PfNeedle *needle, const char *bytes, size_t len)
{
    bool wide = needle->forms->len > 1 && memchr(bytes, '\0', len);
    PF_EACH (PfText, form, needle->forms)
        if ((wide || strlen(form->str) == form->len) && memmem(bytes, len, form->str, form->len))
            return true;
    return false;
}

bool pf_needle_in(const PfNeedle *needle, const char *bytes, size_t len)
{
    if (!len)
        return false;
    bool found = has_form(needle, bytes, len);
    pf_auto(PfText) plain = NULL;
    /* Twice, for JSON that is quoted in JSON. */
    for (int depth = 0; needle->kind != PF_NEEDLE_EXACT && !found && depth < 2; depth++) {
        if (!memchr(bytes, '\\', len))
            break;
        pf_set(&plain, unescape(bytes, len), pf_unref);
        bytes = plain->str;
        len = plain->len;
        found = has_form(needle, bytes, len);
    }
    return found;
}

size_t pf_needle_reach(const PfNeedle *needle)
{
    return strlen(needle->text) * (needle->kind == PF_NEEDLE_EXACT ? 1 : 2 * LONGEST_ESCAPE);
}

const char *pf_needle_text(const PfNeedle *needle)
{
    return needle->text;
}
