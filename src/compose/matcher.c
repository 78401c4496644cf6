#include "compose/matcher.h"

/* GLib's normaliser is quadratic, so it gets a few characters at a time. */
#define CHUNK 32
#define LONGEST_CHUNK 128
#define OPENINGS (1U << 18)
/* In folded text, a long dash. It equals a hyphen, but does not join the words beside it. */
#define DASH '\x1F'

/* A trie over the folded bytes. State 0 is the root, which no edge leads to. */
struct PfMatcher {
    GHashTable *edges; /* the next state, by state and byte */
    GArray *last_name; /* by state: 1 + the number of the last name that ends there, or 0 */
    GArray *same_name; /* by number: 1 + the number of an earlier, equal name, or 0 */
    uint8_t openings[OPENINGS / 8]; /* a bit for the hash of each name's first word */
};

static bool attaches(gunichar c)
{
    GUnicodeBreakType type = g_unichar_break_type(c);
    return g_unichar_ismark(c) || type == G_UNICODE_BREAK_HANGUL_V_JAMO ||
           type == G_UNICODE_BREAK_HANGUL_T_JAMO;
}

static bool is_ascii(char byte)
{
    return (uint8_t)byte < 0x80;
}

/* The one sign that stands for all that look like `c`, or 0 if `c` is invisible. */
static gunichar plain_sign(gunichar c)
{
    switch (c) {
    /* clang-format off */
    case U'‘': case U'’': case U'‚': case U'‛': case U'′': case U'´': case U'ʼ': case U'ʻ':
    case U'ʹ': case U'‹': case U'›': case 0x05F3: /* Hebrew geresh */
        return '\'';
    case U'“': case U'”': case U'„': case U'‟': case U'″': case U'«': case U'»': case 0x05F4:
        return '"';
    case U'‐': case U'‑': case U'−': case U'－': case U'﹣':
        return '-';
    case U'⁄': case U'∕':
        return '/';
    case U'〜': case U'∼':
        return '~';
    case U'・': case U'･': case U'•': case U'∙': case U'‧':
        return U'·';
    case U'İ': case U'ı': /* Turkish pairs them with i and I the other way round */
        return 'i';
    case U'™': case U'℠': case 0x2800: case 0x3164: /* and two blanks that are no spaces */
        return ' ';
    case 0x034F: case 0x0640: /* the grapheme joiner, and Arabic's stretching stroke */
        return 0;
        /* clang-format on */
    default:
        break;
    }
    GUnicodeType type = g_unichar_type(c);
    bool selects_variant = (c >= 0xFE00 && c <= 0xFE0F) || (c >= 0xE0100 && c <= 0xE01EF);
    if (type == G_UNICODE_FORMAT || selects_variant)
        return 0;
    if (type == G_UNICODE_SPACE_SEPARATOR || type == G_UNICODE_LINE_SEPARATOR ||
        type == G_UNICODE_PARAGRAPH_SEPARATOR)
        return ' ';
    return type == G_UNICODE_DASH_PUNCTUATION ? DASH : c;
}

/* Copies a chunk to `plain` with plain signs, which never take more bytes. */
static void copy_plain(char *plain, const char *text, const char *end)
{
    gunichar last = 0;
    for (; text < end; text = g_utf8_next_char(text)) {
        gunichar c = is_ascii(*text) ? (gunichar)*text : plain_sign(g_utf8_get_char(text));
        bool dots_an_i = c == 0x0307 && (last == 'i' || last == 'I');
        if (c && !dots_an_i)
            plain += g_unichar_to_utf8(last = c, plain);
    }
    *plain = '\0';
}

/* Appends with ASCII in lower case, and one space for each run of white space. */
static void append_lowered(GString *out, const char *text, const char *end)
{
    size_t len = out->len;
    g_string_set_size(out, len + (size_t)(end - text));
    bool after_space = !len || out->str[len - 1] == ' ';
    for (char *to = out->str; text < end; text++) {
        bool space = g_ascii_isspace(*text);
        to[len] = (char)(space ? ' ' : *text + (g_ascii_isupper(*text) ? 'a' - 'A' : 0));
        len += !(space && after_space);
        after_space = space;
    }
    g_string_truncate(out, len);
}

static void append_folded(GString *out, const char *text, const char *end)
{
    char plain[4 * LONGEST_CHUNK + 1] = "";
    copy_plain(plain, text, end);
    if (g_str_is_ascii(plain)) {
        append_lowered(out, plain, plain + strlen(plain));
        return;
    }
    g_autofree char *split = g_utf8_normalize(plain, -1, G_NORMALIZE_NFKD);
    g_autofree char *lower = g_utf8_casefold(split, -1);
    g_autofree char *folded = g_utf8_normalize(lower, -1, G_NORMALIZE_NFKC);
    append_lowered(out, folded, folded + strlen(folded));
}

static const char *end_of_chunk(const char *text)
{
    const char *end = g_utf8_next_char(text);
    for (int count = 1; !is_ascii(*end) && count < LONGEST_CHUNK; count++) {
        if (count >= CHUNK && !attaches(g_utf8_get_char(end)))
            break;
        end = g_utf8_next_char(end);
    }
    return end;
}

/* Folds a run of ASCII, less a last letter that accents may follow. Returns where it stopped. */
static const char *append_ascii(GString *out, const char *text)
{
    const char *end = text;
    while (*end && is_ascii(end[0]) && is_ascii(end[1]))
        end++;
    append_lowered(out, text, end);
    return end;
}

static char *fold(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    while (*(text = append_ascii(out, text))) {
        const char *end = end_of_chunk(text);
        append_folded(out, text, end);
        text = end;
    }
    return g_strchomp(g_string_free(out, false));
}

static bool is_unspaced(gunichar c)
{
    switch (c < 0x80 ? G_UNICODE_BREAK_ALPHABETIC : g_unichar_break_type(c)) {
    case G_UNICODE_BREAK_IDEOGRAPHIC:
    case G_UNICODE_BREAK_COMPLEX_CONTEXT:
    case G_UNICODE_BREAK_CONDITIONAL_JAPANESE_STARTER:
    case G_UNICODE_BREAK_NON_STARTER:
    case G_UNICODE_BREAK_HANGUL_LV_SYLLABLE: /* spaced, but particles attach to names */
    case G_UNICODE_BREAK_HANGUL_LVT_SYLLABLE:
        return true;
    default:
        return c >= 0x80 && g_unichar_get_script(c) == G_UNICODE_SCRIPT_TIBETAN;
    }
}

static bool is_accent(gunichar c)
{
    return c >= 0x80 && g_unichar_ismark(c);
}

/* Whether the character at `at` belongs to a word of a script that has spaces. */
static bool is_letter(const char *at)
{
    if (is_ascii(*at))
        return g_ascii_isalnum(*at);
    gunichar c = g_utf8_get_char(at);
    return (g_unichar_isalnum(c) || is_accent(c)) && !is_unspaced(c);
}

/* A hyphen or underscores between letters join them: my-app-v2 is one word, and _api_ is not. */
static bool is_in_word(const char *text, const char *at)
{
    if (*at != '-' && *at != '_')
        return is_letter(at);
    const char *before = at > text + 1 && at[-1] == '_' && *at == '_' ? at - 1 : at;
    const char *after = at[1] == '_' && *at == '_' ? at + 2 : at + 1;
    return before > text && is_letter(g_utf8_prev_char(before)) && is_letter(after);
}

static bool is_boundary(const char *text, const char *at)
{
    if (at == text || !*at)
        return true;
    if (!is_ascii(*at) && ((*at & 0xC0) == 0x80 || is_accent(g_utf8_get_char(at))))
        return false;
    return !is_in_word(text, at) ||
           !is_in_word(text, is_ascii(at[-1]) ? at - 1 : g_utf8_prev_char(at));
}

static void matcher_clear(void *data)
{
    PfMatcher *matcher = data;
    g_hash_table_unref(matcher->edges);
    g_array_unref(matcher->last_name);
    g_array_unref(matcher->same_name);
}

PfMatcher *pf_matcher_new(void)
{
    PfMatcher *matcher = pf_new(PfMatcher, matcher_clear);
    matcher->edges = g_hash_table_new(NULL, NULL);
    matcher->last_name = g_array_set_size(g_array_new(false, true, sizeof(guint)), 1);
    matcher->same_name = g_array_new(false, true, sizeof(guint));
    return matcher;
}

static void *edge(guint state, char byte)
{
    return GSIZE_TO_POINTER((gsize)state << 8 | (uint8_t)(byte == DASH ? '-' : byte));
}

static guint step(const PfMatcher *matcher, guint state, char byte)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(matcher->edges, edge(state, byte)));
}

/*
 * Hashes the ASCII word at `*at`, or else one byte, and moves past it. No name starts or ends
 * inside such a word, so most words of a message are passed over without a step in the trie.
 */
static guint take_opening(const char **at)
{
    if (!g_ascii_isalnum(**at))
        return GPOINTER_TO_UINT(edge(0, *(*at)++));
    guint hash = 0;
    do
        hash = (hash + (uint8_t) * (*at)++) * 2654435761U;
    while (g_ascii_isalnum(**at));
    return hash / (G_MAXUINT / OPENINGS + 1);
}

void pf_matcher_add(PfMatcher *matcher, const char *name)
{
    g_autofree char *folded = fold(name);
    guint opening = take_opening(&(const char *){*folded ? folded : " "});
    matcher->openings[opening / 8] |= 1U << opening % 8;
    guint state = 0;
    for (const char *at = folded; *at; at++) {
        guint next = step(matcher, state, *at);
        if (!next) {
            next = matcher->last_name->len;
            g_array_set_size(matcher->last_name, next + 1);
            g_hash_table_insert(matcher->edges, edge(state, *at), GUINT_TO_POINTER(next));
        }
        state = next;
    }
    guint *last = &g_array_index(matcher->last_name, guint, state);
    g_array_append_vals(matcher->same_name, last, 1);
    *last = matcher->same_name->len;
}

static int compare_numbers(const void *a, const void *b)
{
    return (int)(*(const guint *)a - *(const guint *)b);
}

GArray *pf_matcher_find(const PfMatcher *matcher, const char *message)
{
    GArray *found = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autofree char *text = fold(matcher->same_name->len ? message : "");

    for (const char *start = text, *next = text; *start; start = next) {
        guint opening = take_opening(&next);
        if (!(matcher->openings[opening / 8] & 1U << opening % 8) || !is_boundary(text, start))
            continue;
        guint state = 0;
        for (const char *at = start; (state = step(matcher, state, *at)); at++) {
            guint name = g_array_index(matcher->last_name, guint, state);
            if (!name || !is_boundary(text, at + 1) ||
                !g_hash_table_add(reached, GUINT_TO_POINTER(state)))
                continue;
            for (; name; name = g_array_index(matcher->same_name, guint, name - 1))
                g_array_append_vals(found, &(guint){name - 1}, 1);
        }
    }
    g_array_sort(found, compare_numbers);
    return found;
}
