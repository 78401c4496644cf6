#include "rules/entry.h"

#define BLANKS " \t"
#define ROUTER_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"

static void condition_free(void *data)
{
    PfCondition *condition = data;
    g_free(condition->router);
    g_free(condition->key);
    g_free(condition->text);
    g_free(condition);
}

static void entry_clear(void *data)
{
    PfEntry *entry = data;
    g_free(entry->text);
    g_free(entry->path);
    g_ptr_array_unref(entry->conditions);
    g_free(entry->fault);
}

/* If the word at `at` is "if" or "unless", returns the start of the next word. */
static const char *after_keyword(const char *at, bool *unless)
{
    size_t len = strcspn(at, BLANKS);
    *unless = len == strlen("unless") && g_ascii_strncasecmp(at, "unless", len) == 0;
    bool is_if = len == strlen("if") && g_ascii_strncasecmp(at, "if", len) == 0;
    return is_if || *unless ? at + len + strspn(at + len, BLANKS) : NULL;
}

static bool starts_with_router(const char *at)
{
    size_t len = strspn(at, ROUTER_LETTERS);
    return len && at[len] == ':' && at[len + 1];
}

static const char *next_word(const char *at)
{
    at += strcspn(at, BLANKS);
    return at + strspn(at, BLANKS);
}

/* Reads one word, in which double quotes keep spaces. NULL if a quote is left open. */
static char *read_word(const char **text)
{
    g_autoptr(GString) word = g_string_new(NULL);
    bool quoted = false;
    const char *at = *text;
    for (; *at && (quoted || !strchr(BLANKS, *at)); at++) {
        if (*at == '"')
            quoted = !quoted;
        else
            g_string_append_c(word, quoted && *at == '\\' && at[1] ? *++at : *at);
    }
    *text = at;
    return quoted ? NULL : g_strdup(word->str);
}

/* Reads the condition at `*text`. Returns what is wrong with it, or NULL. */
static char *read_condition(PfEntry *entry, const char **text)
{
    const char *start = *text;
    bool unless;
    const char *at = after_keyword(start, &unless);
    if (!at)
        return g_strdup_printf("expected if or unless, not \"%.*s\"; put a key with spaces in "
                               "double quotes",
                               (int)MIN(strcspn(start, BLANKS), 64), start);
    g_autofree char *word = read_word(&at);
    if (!word)
        return g_strdup("a double quote is not closed");
    if (!starts_with_router(word))
        return g_strdup_printf("expected ROUTER:KEY after %s, not \"%.64s\"",
                               unless ? "unless" : "if", word);
    PfCondition *condition = g_new(PfCondition, 1);
    *condition = (PfCondition){unless, g_strndup(word, strcspn(word, ":")),
                               g_strdup(strchr(word, ':') + 1), g_strndup(start, at - start)};
    g_ptr_array_add(entry->conditions, condition);
    *text = at + strspn(at, BLANKS);
    return NULL;
}

/* Reads a path in double quotes. NULL unless they enclose all of the first word. */
static char *read_quoted_path(const char **text)
{
    const char *end = *text + 1;
    if (**text != '"')
        return NULL;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    return *end && (!end[1] || strchr(BLANKS, end[1])) ? read_word(text) : NULL;
}

/* Conditions start at the first keyword that a ROUTER:KEY follows, so paths keep their spaces. */
static char *read_bare_path(const char **text)
{
    const char *start = *text;
    const char *at = next_word(start);
    for (bool unless; *at; at = next_word(at)) {
        const char *word = after_keyword(at, &unless);
        if (word && starts_with_router(word + (*word == '"')) &&
            !strchr(BLANKS, strchr(word, ':')[1]))
            break;
    }
    *text = at;
    return *at ? g_strchomp(g_strndup(start, (size_t)(at - start))) : g_strdup(start);
}

PfEntry *pf_entry_parse(const char *text)
{
    const char *at = text;
    PfEntry *entry = pf_new(PfEntry, entry_clear);
    entry->text = g_strdup(text);
    entry->path = read_quoted_path(&at);
    if (!entry->path)
        entry->path = read_bare_path(&at);
    entry->conditions = g_ptr_array_new_with_free_func(condition_free);
    at += strspn(at, BLANKS);
    while (*at && !entry->fault)
        entry->fault = read_condition(entry, &at);
    return entry;
}

static void append_word(GString *text, const char *word, bool quoted)
{
    g_string_append(text, quoted ? "\"" : "");
    for (const char *at = word; *at; at++)
        g_string_append_c(g_string_append(text, quoted && strchr("\"\\", *at) ? "\\" : ""), *at);
    g_string_append(text, quoted ? "\"" : "");
}

static bool append_conditions(GString *text, const char *keyword, char *const *conditions,
                              GError **error)
{
    PF_EACH_STRING (condition, conditions) {
        if (!starts_with_router(condition) || strchr(BLANKS, strchr(condition, ':')[1]))
            return pf_fail(error, PF_ERROR_INVALID,
                           "\"%.80s\" is no condition: write ROUTER:KEY, as in model:claude-*",
                           condition);
        g_string_append_printf(text, " %s ", keyword);
        append_word(text, condition, strpbrk(condition, BLANKS "\""));
    }
    return true;
}

static bool needs_quotes(const char *path)
{
    const char *rest = path;
    g_autofree char *bare = g_strstrip(read_bare_path(&rest));
    return !*path || *path == '"' || !g_str_equal(bare, path);
}

char *pf_entry_format(const char *path, char *const *ifs, char *const *unlesses, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_word(text, path, needs_quotes(path));
    return append_conditions(text, "if", ifs, error) &&
                   append_conditions(text, "unless", unlesses, error)
               ? g_strdup(text->str)
               : NULL;
}

bool pf_path_hints_at_condition(const char *path)
{
    bool unless;
    for (const char *at = next_word(path); *at; at = next_word(at))
        if (after_keyword(at, &unless))
            return true;
    return false;
}

GPtrArray *pf_entries_parse(char *const *lines)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(pf_unref);
    PF_EACH_STRING (line, lines)
        g_ptr_array_add(entries, pf_entry_parse(line));
    return entries;
}

char **pf_entries_lines(const GPtrArray *entries)
{
    GPtrArray *lines = pf_strings_new();
    for (guint i = 0; entries && i < entries->len; i++)
        g_ptr_array_add(lines, g_strdup(((PfEntry *)entries->pdata[i])->text));
    return pf_strings_end(lines);
}
