#include "rules/rules.h"

#include "base/digest.h"
#include "base/json.h"
#include "rules/entry.h"

/* The text is OPENING, then `  "name": value,\n` for each rule, less the last comma, then "}\n". */
#define OPENING "{\n"
#define INDENT "  "
#define ENDING ",\n"

struct PfRules {
    PfText *text;
    GArray *starts; /* of uint32_t: where each line starts, and where one more would */
    uint64_t fingerprint;
};

typedef struct {
    const char *str; /* from the name's opening quote to the end of the value */
    size_t len;
} Line;

/* A set that is being written, in order. */
typedef struct {
    GString *text;
    GArray *starts;
    uint64_t fingerprint;
} Writer;

static uint32_t start_of(const PfRules *rules, size_t index)
{
    return g_array_index(rules->starts, uint32_t, index);
}

static Line line_at(const PfRules *rules, size_t index)
{
    size_t start = start_of(rules, index) + strlen(INDENT);
    return (Line){rules->text->str + start, start_of(rules, index + 1) - strlen(ENDING) - start};
}

static uint64_t hash_of(Line line)
{
    return pf_quick_hash(0, line.str, line.len);
}

static Writer writer_new(size_t size, size_t count)
{
    Writer writer = {g_string_sized_new(size),
                     g_array_sized_new(false, false, sizeof(uint32_t), (guint)count + 1), 0};
    g_string_append(writer.text, OPENING);
    return writer;
}

static void write_rule(Writer *writer, const char *name, char *const *paths)
{
    GString *text = writer->text;
    uint32_t start = (uint32_t)text->len;
    bool is_list = !paths[0] || paths[1];

    g_array_append_val(writer->starts, start);
    pf_json_quote(g_string_append(text, INDENT), name);
    g_string_append(text, is_list ? ": [" : ": ");
    for (size_t i = 0; paths[i]; i++)
        pf_json_quote(g_string_append(text, i ? ", " : ""), paths[i]);
    g_string_append(text, is_list ? "]" : "");
    start += strlen(INDENT);
    writer->fingerprint += hash_of((Line){text->str + start, text->len - start});
    g_string_append(text, ENDING);
}

static void copy_lines(Writer *writer, const PfRules *rules, size_t from, size_t to)
{
    if (from == to)
        return;
    uint32_t first = start_of(rules, from);
    uint32_t shift = (uint32_t)writer->text->len - first;
    guint count = writer->starts->len;
    g_array_set_size(writer->starts, count + (guint)(to - from));
    for (size_t i = from; i < to; i++)
        g_array_index(writer->starts, uint32_t, count++) = start_of(rules, i) + shift;
    g_string_append_len(writer->text, rules->text->str + first,
                        (gssize)(start_of(rules, to) - first - strlen(ENDING)));
    g_string_append(writer->text, ENDING);
}

static void rules_clear(void *data)
{
    PfRules *rules = data;
    pf_unref(rules->text);
    g_array_unref(rules->starts);
}

static PfRules *writer_end(Writer *writer)
{
    PfRules *rules = pf_new(PfRules, rules_clear);
    uint32_t end = (uint32_t)writer->text->len;
    if (writer->starts->len)
        g_string_append_c(g_string_truncate(writer->text, end - strlen(ENDING)), '\n');
    rules->starts = g_array_append_val(writer->starts, end);
    rules->text = pf_text_take(g_string_append(writer->text, "}\n"));
    rules->fingerprint = writer->fingerprint;
    return rules;
}

PfRules *pf_rules_empty(void)
{
    Writer writer = writer_new(0, 0);
    return writer_end(&writer);
}

bool pf_rule_check_name(const char *name, GError **error)
{
    const char *colon = strchr(name, ':');
    if (!colon || colon == name || !colon[1])
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.80s\" is no rule name: write ROUTER:KEY, with a colon, as in "
                       "role:developer",
                       name);
    if (!pf_is_plain(name) || strlen(name) > PF_MAX_NAME)
        return pf_fail(error, PF_ERROR_INVALID,
                       "a rule name has at most %d bytes of UTF-8 and no control character",
                       PF_MAX_NAME);
    return true;
}

bool pf_rule_check_names(const GPtrArray *deltas, GError **error)
{
    PF_EACH (PfDelta, delta, deltas)
        if (!pf_rule_check_name(delta->name, error))
            return false;
    return true;
}

static bool is_path(const cJSON *node)
{
    return cJSON_IsString(node) && node->valuestring[0] && !strpbrk(node->valuestring, "\r\n");
}

static bool check_member(const PfJson *json, const cJSON *member, GError **error)
{
    g_autoptr(GError) bad_name = NULL;
    if (!pf_rule_check_name(member->string, &bad_name))
        return pf_json_fail(json, member, error, "%s", bad_name->message);
    bool ok = cJSON_IsArray(member) || is_path(member);
    for (const cJSON *item = member->child; ok && item; item = item->next)
        ok = is_path(item);
    return ok || pf_json_fail(json, member, error, "expected a path or a list of paths for \"%s\"",
                              member->string);
}

static int compare_members(const void *a, const void *b)
{
    return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

PfRules *pf_rules_parse(const char *name, PfText *text, GError **error)
{
    g_auto(PfJson) json = {0};
    if (!pf_json_parse_object(&json, name, text, error))
        return NULL;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (cJSON *member = json.root->child; member; member = member->next) {
        if (!check_member(&json, member, error))
            return NULL;
        g_ptr_array_add(members, member);
    }
    g_ptr_array_sort(members, compare_members);

    Writer writer = writer_new(text->len, members->len);
    PF_EACH (cJSON, member, members) {
        g_auto(GStrv) paths = pf_json_to_strv(member);
        write_rule(&writer, member->string, paths);
    }
    PfRules *rules = writer_end(&writer);
    if (pf_text_equal(rules->text, text))
        pf_replace(&rules->text, text);
    return rules;
}

PfText *pf_rules_text(const PfRules *rules)
{
    return rules->text;
}

uint64_t pf_rules_fingerprint(const PfRules *rules)
{
    return rules->fingerprint;
}

size_t pf_rules_count(const PfRules *rules)
{
    return rules->starts->len - 1;
}

/* A name has no control character, so its only escapes are \" and \\. Returns the value. */
static const char *read_name(Line line, char name[PF_MAX_NAME + 1])
{
    const char *at = line.str + 1;
    for (; *at != '"'; at++) {
        at += *at == '\\';
        *name++ = *at;
    }
    *name = '\0';
    return at + strlen("\": ");
}

char *pf_rules_name(const PfRules *rules, size_t index)
{
    char name[PF_MAX_NAME + 1];
    read_name(line_at(rules, index), name);
    return g_strdup(name);
}

char **pf_rules_paths(const PfRules *rules, size_t index)
{
    char name[PF_MAX_NAME + 1];
    Line line = line_at(rules, index);
    const char *value = read_name(line, name);
    g_autoptr(cJSON) node = cJSON_ParseWithLength(value, (size_t)(line.str + line.len - value));
    return pf_json_to_strv(node);
}

static int compare_name(const PfRules *rules, size_t index, const char *wanted)
{
    char name[PF_MAX_NAME + 1];
    if (index == pf_rules_count(rules))
        return 1;
    read_name(line_at(rules, index), name);
    return strcmp(name, wanted);
}

/* The index of the first rule whose name is not before `name`. */
static size_t seek(const PfRules *rules, const char *name)
{
    size_t low = 0;
    for (size_t high = pf_rules_count(rules); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_name(rules, middle, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

char **pf_rules_get(const PfRules *rules, const char *name)
{
    size_t index = seek(rules, name);
    return compare_name(rules, index, name) == 0 ? pf_rules_paths(rules, index) : NULL;
}

bool pf_rules_have_prefix(const PfRules *rules, const char *prefix)
{
    size_t index = seek(rules, prefix);
    char name[PF_MAX_NAME + 1];
    if (index == pf_rules_count(rules))
        return false;
    read_name(line_at(rules, index), name);
    return g_str_has_prefix(name, prefix);
}

/* Tries each case of each letter, and gives up on a start that no name has. */
static bool complete_name(const PfRules *rules, GString *name, const char *rest)
{
    if (!*rest)
        return compare_name(rules, seek(rules, name->str), name->str) == 0;
    gunichar letter = g_utf8_get_char(rest);
    gunichar other =
        g_unichar_isupper(letter) ? g_unichar_tolower(letter) : g_unichar_toupper(letter);
    size_t len = name->len;
    if (other == letter)
        return complete_name(rules, g_string_append_unichar(name, letter), g_utf8_next_char(rest));
    for (int i = 0; i < 2; i++) {
        g_string_append_unichar(g_string_truncate(name, len), i ? other : letter);
        if (pf_rules_have_prefix(rules, name->str) &&
            complete_name(rules, name, g_utf8_next_char(rest)))
            return true;
    }
    return false;
}

char *pf_rules_find_any_case(const PfRules *rules, const char *prefix, const char *rest)
{
    g_autoptr(GString) name = g_string_new(prefix);
    return complete_name(rules, name, rest) ? g_strdup(name->str) : NULL;
}

GPtrArray *pf_rules_keys(const PfRules *rules, const char *router)
{
    GPtrArray *keys = pf_strings_new();
    g_autofree char *prefix = g_strconcat(router, ":", NULL);
    for (size_t i = seek(rules, prefix); i < pf_rules_count(rules); i++) {
        g_autofree char *name = pf_rules_name(rules, i);
        if (!g_str_has_prefix(name, prefix))
            break;
        g_ptr_array_add(keys, g_strdup(name + strlen(prefix)));
    }
    return keys;
}

static void add_condition_keys(GPtrArray *keys, char *const *lines, const char *router)
{
    g_autoptr(GPtrArray) entries = pf_entries_parse(lines);
    PF_EACH (PfEntry, entry, entries)
        PF_EACH (PfCondition, condition, entry->conditions)
            if (g_str_equal(condition->router, router))
                g_ptr_array_add(keys, g_strdup(condition->key));
}

GPtrArray *pf_rules_condition_keys(const PfRules *rules, const char *router)
{
    GPtrArray *keys = pf_strings_new();
    g_autofree char *prefix = g_strconcat(router, ":", NULL);
    size_t index = 0;
    for (const char *at = rules->text->str; (at = strstr(at, prefix));) {
        while (start_of(rules, index + 1) <= (size_t)(at - rules->text->str))
            index++;
        if (at++ == line_at(rules, index).str + 1) /* the rule's own name */
            continue;
        g_auto(GStrv) lines = pf_rules_paths(rules, index);
        add_condition_keys(keys, lines, router);
        at = line_at(rules, index).str + line_at(rules, index).len;
    }
    pf_strings_sort_unique(keys);
    return keys;
}

bool pf_rules_use_router(const PfRules *rules, const char *router)
{
    g_autofree char *prefix = g_strconcat(router, ":", NULL);
    if (pf_rules_have_prefix(rules, prefix))
        return true;
    g_autoptr(GPtrArray) keys = pf_rules_condition_keys(rules, router);
    return keys->len;
}

static int compare_deltas(const void *a, const void *b)
{
    return strcmp((*(PfDelta *const *)a)->name, (*(PfDelta *const *)b)->name);
}

PfRules *pf_rules_apply(const PfRules *rules, GPtrArray *deltas)
{
    Writer writer = writer_new(rules->text->len + 1024, pf_rules_count(rules) + deltas->len);
    size_t done = 0;
    writer.fingerprint = rules->fingerprint;
    g_ptr_array_sort(deltas, compare_deltas);
    PF_EACH (PfDelta, delta, deltas) {
        size_t index = seek(rules, delta->name);
        copy_lines(&writer, rules, done, index);
        done = index;
        if (compare_name(rules, index, delta->name) == 0)
            writer.fingerprint -= hash_of(line_at(rules, done++));
        if (delta->after)
            write_rule(&writer, delta->name, delta->after);
    }
    copy_lines(&writer, rules, done, pf_rules_count(rules));
    return writer_end(&writer);
}

static bool same_line(Line a, Line b)
{
    return a.len == b.len && memcmp(a.str, b.str, a.len) == 0;
}

GPtrArray *pf_rules_diff(const PfRules *from, const PfRules *to)
{
    GPtrArray *deltas = pf_deltas_new();
    size_t i = 0;
    for (size_t j = 0; j <= pf_rules_count(to); j++) {
        g_autofree char *name = j < pf_rules_count(to) ? pf_rules_name(to, j) : NULL;
        for (; i < pf_rules_count(from) && (!name || compare_name(from, i, name) < 0); i++) {
            g_autofree char *gone = pf_rules_name(from, i);
            pf_deltas_add(deltas, gone, pf_rules_paths(from, i), NULL);
        }
        if (name && compare_name(from, i, name) != 0)
            pf_deltas_add(deltas, name, NULL, pf_rules_paths(to, j));
        else if (name && !same_line(line_at(from, i++), line_at(to, j)))
            pf_deltas_add(deltas, name, pf_rules_paths(from, i - 1), pf_rules_paths(to, j));
    }
    return deltas;
}
