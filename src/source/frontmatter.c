#include "source/frontmatter.h"

#include "source/decode.h"

#define MAX_KEY_BYTES 64
#define MAX_KEY_WORDS 3

/* Each list is of first words of keys, with a space on both sides of each. */
static const char document_keys[] = " title author authors date created updated modified tags "
                                    "aliases keywords categories slug layout license version ";
static const char tool_keys[] = " name description model tools color globs alwaysapply applyto "
                                "paths allowed-tools argument-hint trigger inclusion mode id "
                                "summary metadata category draft permissionmode skills ";
static const char instruction_keys[] = " important warning caution critical danger note remember "
                                       "reminder rule rules policy instruction instructions never "
                                       "always must do don't avoid you if when step safety ";

/* What a line looks like. The later a kind, the surer a sign of metadata. */
typedef enum {
    LINE_PROSE,
    LINE_INSTRUCTION, /* IMPORTANT: keep all data */
    LINE_LABEL,       /* Owner: Ada */
    LINE_KEY,         /* owner: ada */
    LINE_KNOWN_KEY,   /* model: m */
} LineKind;

/* What the lines of a block have shown so far. */
typedef struct {
    size_t lines; /* that are neither blank nor a comment */
    LineKind first;
    LineKind best;
    bool after_blank;
    bool takes_items;    /* the latest key has no value on its own line */
    bool in_description; /* which people wrap and fill with examples, without indenting */
    bool loose_text;     /* there is prose that no known key has come after */
} Block;

static bool is_listed(const char *list, const char *word, size_t len)
{
    g_autofree char *lower = g_ascii_strdown(word, (gssize)len);
    g_autofree char *spaced = g_strconcat(" ", lower, " ", NULL);
    return strstr(list, spaced);
}

static size_t count_words(const char *text, size_t len)
{
    size_t words = 0;
    for (size_t i = 0; i < len; i++)
        words += !g_ascii_isspace(text[i]) && (!i || g_ascii_isspace(text[i - 1]));
    return words;
}

static bool is_sentence(const char *value)
{
    size_t len = strcspn(value, "\r\n");
    return count_words(value, len) > 2 && strchr(".!", value[len - 1]);
}

static LineKind classify(const char *line)
{
    line += strspn(line, " \t");
    line += *line == '"' || *line == '\'';
    size_t len = strcspn(line, ":=\n");
    gunichar initial = g_utf8_get_char(line);
    bool has_key = (line[len] == ':' || line[len] == '=') && len <= MAX_KEY_BYTES &&
                   (g_unichar_isalpha(initial) || initial == '_' || initial == '$');
    size_t words = has_key ? count_words(line, len) : 0;
    if (!words || words > MAX_KEY_WORDS)
        return LINE_PROSE;

    const char *value = line + len + 1;
    size_t word = strcspn(line, ":= \t\"");
    bool lower = g_unichar_islower(initial) || !g_unichar_isalpha(initial);
    if (is_listed(instruction_keys, line, word))
        return LINE_INSTRUCTION;
    if ((is_listed(document_keys, line, word) && (words == 1 || !is_sentence(value))) ||
        (lower && words == 1 && is_listed(tool_keys, line, word)))
        return LINE_KNOWN_KEY;
    if (*value && !g_ascii_isspace(*value)) /* as in a URL */
        return LINE_PROSE;
    return lower && words == 1 && !is_sentence(value) ? LINE_KEY : LINE_LABEL;
}

static bool continues_value(const Block *block, const char *line)
{
    if (!block->lines)
        return false;
    if (*line == ' ' || *line == '\t')
        return true;
    if (*line == '-')
        return block->takes_items;
    return !block->after_blank &&
           (strchr("]}\"'", *line) || (block->in_description && g_ascii_islower(*line)));
}

static void add_line(Block *block, const char *line)
{
    LineKind kind = classify(line);
    bool indented = block->lines && (*line == ' ' || *line == '\t');
    /* Among other keys, only a capital or a gap before it sets such a line apart. */
    bool is_key = kind >= LINE_KEY || (kind == LINE_LABEL && !block->after_blank) ||
                  (kind != LINE_PROSE && g_ascii_islower(*line));
    if (is_key && !indented) {
        block->best = MAX(block->best, kind);
        block->takes_items = pf_ends_line(line + strcspn(line, ":=") + 1);
        if (kind == LINE_KNOWN_KEY) {
            block->in_description = g_str_has_prefix(line, "description");
            block->loose_text = false;
        }
    } else if (block->in_description && g_str_has_prefix(line, "</example")) {
        block->loose_text = false;
    } else if (!continues_value(block, line)) {
        block->loose_text = true;
    }
    if (!block->lines++)
        block->first = kind;
}

static bool is_metadata(const Block *block)
{
    if (block->loose_text)
        return false;
    return block->first >= LINE_KEY ||
           (block->first != LINE_PROSE && block->best == LINE_KNOWN_KEY);
}

static bool is_ruler(const char *line, char sign)
{
    size_t len = strspn(line, (char[]){sign, '\0'});
    return len >= 3 && pf_ends_line(line + len);
}

static bool is_opening(const char *line)
{
    if (!g_str_has_prefix(line, "---") && !g_str_has_prefix(line, "+++"))
        return false;
    const char *format = line + 3 + strspn(line + 3, " ");
    size_t len = strspn(format, "abcdefghijklmnopqrstuvwxyz");
    return pf_ends_line(format + len) && (!len || is_listed(" yaml yml toml json ", format, len));
}

/* TOML between "+++" lines, and a JSON object, cannot be taken for prose. */
static bool is_data(const char *opening)
{
    const char *line = pf_skip_blank_lines(pf_next_line(opening));
    while (*line == '#')
        line = pf_skip_blank_lines(pf_next_line(line));
    if (*line == '{')
        return line[1 + strspn(line + 1, " \t\r\n")] == '"';
    return *opening == '+' && (*line == '[' || line[strcspn(line, "=:\n")] == '=');
}

static PfMatter judge(const char *opening)
{
    Block block = {0};
    bool data = is_data(opening);
    const char *body = pf_next_line(opening);
    for (const char *line = body; *line; line = pf_next_line(line)) {
        bool closes = is_ruler(line, *opening);
        if ((closes || is_ruler(line, '.')) &&
            ((closes && (data || line == body)) || is_metadata(&block)))
            return (PfMatter){PF_MATTER_METADATA, opening, pf_next_line(line)};
        if (closes || g_str_has_prefix(line, "<<<<<<<")) /* a conflict must stay in sight */
            break;
        if (!pf_ends_line(line) && *line != '#')
            add_line(&block, line);
        block.after_blank = pf_ends_line(line);
    }
    /* A ruler has a blank line under it, as a rule, and front matter has none. */
    bool doubtful = data || block.first >= LINE_KEY ||
                    (!pf_ends_line(body) && (block.first || block.best >= LINE_KEY));
    return (PfMatter){doubtful ? PF_MATTER_DOUBTFUL : PF_MATTER_NONE, opening, NULL};
}

static bool is_licence_line(const char *line)
{
    const char *word = line + strspn(line, "#/ ");
    return (*line == '#' || *line == '/') &&
           (g_str_has_prefix(word, "SPDX-") || g_str_has_prefix(word, "Copyright ") ||
            g_str_has_prefix(word, "Licensed "));
}

/* The line after the comment at `line`, or NULL if there is no comment. An include is none. */
static const char *skip_comment(const char *line)
{
    if (is_licence_line(line)) {
        for (char sign = *line; *line == sign;)
            line = pf_next_line(line);
        return line;
    }
    bool html = g_str_has_prefix(line, "<!--");
    if (html ? pf_starts_include(line) : !g_str_has_prefix(line, "/*"))
        return NULL;
    const char *end = strstr(line, html ? "-->" : "*/");
    return end && pf_ends_line(end + (html ? 3 : 2)) ? pf_next_line(end) : NULL;
}

PfMatter pf_find_front_matter(const char *text)
{
    const char *line = pf_skip_blank_lines(text);
    for (const char *next; (next = skip_comment(line));)
        line = pf_skip_blank_lines(next);
    return is_opening(line) ? judge(line) : (PfMatter){PF_MATTER_NONE, line, NULL};
}
