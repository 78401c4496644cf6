#include "compose/matcher.h"

#include "base/text.h"

/* GLib's normaliser is quadratic, so it gets a few characters at a time. */
#define CHUNK 32
#define LONGEST_CHUNK 128
#define BLOCK ((size_t)64) /* bytes that the compiler can test together */
#define FIRST_BUCKETS 256U
#define TOKENS_PER_BUCKET 4
#define BITS_PER_TOKEN 16 /* so that the filter lets 1 in 16 other words through, at the most */
/* In folded text, a long dash. It equals a hyphen, but does not join the words beside it. */
#define DASH '\x1F'

/* In the chains, a name is given as 1 + its number, and 0 is none. */
typedef struct {
    guint start; /* in `folded` */
    guint hash;
    guint next; /* the next name in the same bucket, which differs from this one */
    guint same; /* an earlier name that is equal to this one */
} Name;

/*
 * A hash table of the folded names. To find them, a message is hashed from each word on, one token
 * at a time, for as long as the filter says that some name may begin like that.
 */
struct PfMatcher {
    GString *folded; /* the names, each ended by a NUL */
    GArray *names;
    uint64_t seed;   /* random, since agents write the names */
    guint tokens;    /* in all names */
    guint size;      /* of `buckets`; it grows with `tokens` */
    guint *buckets;  /* the first name of each */
    uint8_t *filter; /* a bit for the hash of each name's first token, first two, and so on */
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

/* It has no branch and no table, so that the compiler can take many bytes at a time. */
static void copy_lowered(char *restrict to, const char *restrict from, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        uint8_t byte = (uint8_t)from[i];
        bool is_space = (byte >= '\t') & (byte <= '\r') & (byte != '\v');
        uint8_t lowered = (uint8_t)(byte - 'A') <= 'Z' - 'A' ? byte + ('a' - 'A') : byte;
        to[i] = (char)(is_space ? ' ' : lowered);
    }
}

/* Appends with ASCII in lower case, and a space for each byte of white space. */
static void append_lowered(GString *out, const char *text, const char *end)
{
    size_t len = out->len;
    g_string_set_size(out, len + (size_t)(end - text));
    copy_lowered(out->str + len, text, (size_t)(end - text));
}

static bool is_spare_space(const char *at)
{
    return (at[0] == ' ') & (at[1] == ' ');
}

/* Leaves one space of each run, and none at either end. Most blocks need no change. */
static char *squeeze_spaces(char *text)
{
    char *to = g_strstrip(text);
    const char *from = text;
    for (const char *end = text + strlen(text); from < end;) {
        size_t size = MIN(BLOCK, (size_t)(end - from));
        uint8_t spare = 0;
        for (size_t i = 0; i < size; i++)
            spare |= is_spare_space(from + i);
        if (!spare)
            to = (char *)memmove(to, from, size) + size;
        for (size_t i = 0; spare && i < size; i++) {
            bool kept = !is_spare_space(from + i);
            *to = from[i];
            to += kept;
        }
        from += size;
    }
    *to = '\0';
    return text;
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
static const char *append_ascii(GString *out, const char *text, const char *text_end)
{
    const char *end = text + pf_ascii_prefix(text, (size_t)(text_end - text));
    end -= end > text && end < text_end;
    append_lowered(out, text, end);
    return end;
}

static char *fold(const char *text)
{
    const char *text_end = text + strlen(text);
    GString *out = g_string_sized_new((size_t)(text_end - text));
    while (*(text = append_ascii(out, text, text_end))) {
        const char *end = end_of_chunk(text);
        append_folded(out, text, end);
        text = end;
    }
    return squeeze_spaces(g_string_free(out, false));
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
    g_string_free(matcher->folded, true);
    g_array_unref(matcher->names);
    g_free(matcher->buckets);
    g_free(matcher->filter);
}

PfMatcher *pf_matcher_new(void)
{
    PfMatcher *matcher = pf_new(PfMatcher, matcher_clear);
    matcher->folded = g_string_new(NULL);
    matcher->names = g_array_new(false, false, sizeof(Name));
    matcher->seed = g_random_int();
    return matcher;
}

static uint8_t plain_byte(char byte)
{
    return byte == DASH ? '-' : (uint8_t)byte;
}

/*
 * Adds the token at `*at` to `hash`, and moves past it. A token is an ASCII word, or else one byte.
 * No name starts or ends inside one.
 */
static uint64_t take_token(uint64_t hash, const char **at)
{
    bool is_word = g_ascii_isalnum(**at);
    do
        hash = (hash ^ plain_byte(*(*at)++)) * UINT64_C(0x9E3779B97F4A7C15);
    while (is_word && g_ascii_isalnum(**at));
    return hash;
}

/* A number below `count`, from the hash's high half, which is the better mixed. */
static size_t slot_of(uint64_t hash, size_t count)
{
    return (size_t)((hash >> 32) * count >> 32);
}

static size_t filter_bits(const PfMatcher *matcher)
{
    return (size_t)matcher->size * TOKENS_PER_BUCKET * BITS_PER_TOKEN;
}

static bool may_begin_name(const PfMatcher *matcher, uint64_t hash)
{
    size_t bit = slot_of(hash, filter_bits(matcher));
    return matcher->filter[bit / 8] & 1U << bit % 8;
}

static Name *name_at(const PfMatcher *matcher, guint place)
{
    return &g_array_index(matcher->names, Name, place - 1);
}

static bool spells(const char *name, const char *text, const char *end)
{
    size_t len = (size_t)(end - text);
    if (strncmp(name, text, len) == 0)
        return !name[len];
    for (; text < end && plain_byte(*name) == plain_byte(*text); text++)
        name++;
    return text == end && !*name;
}

/* The link in the chains that leads to the name from `text` to `end`, or else the chain's end. */
static guint *look_up(const PfMatcher *matcher, uint64_t hash, const char *text, const char *end)
{
    guint *link = &matcher->buckets[slot_of(hash, matcher->size)];
    for (Name *name; *link; link = &name->next) {
        name = name_at(matcher, *link);
        if (name->hash == (guint)(hash >> 32) &&
            spells(matcher->folded->str + name->start, text, end))
            break;
    }
    return link;
}

static void index_name(PfMatcher *matcher, guint place)
{
    Name *name = name_at(matcher, place);
    const char *text = matcher->folded->str + name->start;
    const char *end = text;
    uint64_t hash = matcher->seed;
    while (*end) {
        hash = take_token(hash, &end);
        size_t bit = slot_of(hash, filter_bits(matcher));
        matcher->filter[bit / 8] |= 1U << bit % 8;
    }
    guint *link = look_up(matcher, hash, text, end);
    *name =
        (Name){name->start, (guint)(hash >> 32), *link ? name_at(matcher, *link)->next : 0, *link};
    *link = place;
}

void pf_matcher_add(PfMatcher *matcher, const char *name)
{
    g_autofree char *folded = fold(name);
    g_array_append_vals(matcher->names, &(Name){(guint)matcher->folded->len}, 1);
    g_string_append_len(matcher->folded, folded, (gssize)strlen(folded) + 1);
    for (const char *at = folded; *at; matcher->tokens++)
        take_token(0, &at);

    guint first = matcher->names->len;
    if (matcher->tokens >= matcher->size * TOKENS_PER_BUCKET) {
        matcher->size = MAX(2 * matcher->tokens / TOKENS_PER_BUCKET, FIRST_BUCKETS);
        pf_set(&matcher->buckets, g_new0(guint, matcher->size), g_free);
        pf_set(&matcher->filter, g_malloc0(filter_bits(matcher) / 8), g_free);
        first = 1;
    }
    for (guint place = first; place <= matcher->names->len; place++)
        index_name(matcher, place);
}

static int compare_numbers(const void *a, const void *b)
{
    return (int)(*(const guint *)a - *(const guint *)b);
}

GArray *pf_matcher_find(const PfMatcher *matcher, const char *message)
{
    GArray *found = g_array_new(false, false, sizeof(guint));
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autofree char *text = fold(matcher->names->len ? message : "");

    for (const char *start = text, *next = text; *start; start = next) {
        start = next += *start == ' '; /* no name starts with one */
        uint64_t hash = take_token(matcher->seed, &next);
        if (!may_begin_name(matcher, hash) || !is_boundary(text, start))
            continue;
        for (const char *end = next; may_begin_name(matcher, hash); hash = take_token(hash, &end)) {
            guint place = *look_up(matcher, hash, start, end);
            if (place && is_boundary(text, end) &&
                g_hash_table_add(reached, GUINT_TO_POINTER(place))) {
                for (; place; place = name_at(matcher, place)->same)
                    g_array_append_vals(found, &(guint){place - 1}, 1);
            }
            if (!*end)
                break;
        }
    }
    g_array_sort(found, compare_numbers);
    return found;
}
