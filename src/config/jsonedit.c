#include "config/jsonedit.h"

#define SPACE " \t\r\n"
#define BLOCK_DEPTH 2 /* objects this deep are written on one line */

/* Offsets into the text. */
typedef struct {
    size_t lead; /* just after the brace or comma before the member */
    size_t key;
    size_t value;
    size_t end; /* 0 for no member */
} Member;

static size_t skip_space(const GString *text, size_t at)
{
    return at + strspn(text->str + at, SPACE);
}

/* Parses the value at `*at`, and moves past it. */
static cJSON *take_value(const GString *text, size_t *at)
{
    const char *end = text->str + text->len;
    cJSON *value = cJSON_ParseWithLengthOpts(text->str + *at, text->len - *at, &end, false);
    *at = (size_t)(end - text->str);
    return value;
}

/* Looks in the object that starts at `object`. If it lacks `key`, `member` is its last one. */
static bool find_member(const GString *text, size_t object, const char *key, Member *member)
{
    *member = (Member){0};
    for (size_t at = object; text->str[at] != '}' && text->str[skip_space(text, at + 1)] == '"';) {
        member->lead = at + 1;
        member->key = at = skip_space(text, at + 1);
        g_autoptr(cJSON) name = take_value(text, &at);
        member->value = member->end = skip_space(text, skip_space(text, at) + 1);
        cJSON_Delete(take_value(text, &member->end));
        if (g_strcmp0(cJSON_GetStringValue(name), key) == 0)
            return true;
        at = skip_space(text, member->end);
    }
    return false;
}

static void splice(GString *text, size_t start, size_t end, const char *with)
{
    g_string_erase(text, (gssize)start, (gssize)(end - start));
    g_string_insert(text, (gssize)start, with);
}

static void remove_member(GString *text, const Member *member)
{
    size_t next = skip_space(text, member->end);
    if (text->str[next] == ',')
        splice(text, member->key, skip_space(text, next + 1), "");
    else if (text->str[member->lead - 1] == ',')
        splice(text, member->lead - 1, member->end, "");
    else
        splice(text, member->lead, next, "");
}

/* A line break and `depth` indents, both of the kind that the text has already. */
static void append_break(GString *out, const GString *text, size_t depth)
{
    const char *newline = strchr(text->str, '\n');
    size_t indent = newline ? strspn(newline + 1, " \t") : 0;
    g_string_append(out, strstr(text->str, "\r\n") ? "\r\n" : "\n");
    while (depth--)
        g_string_append_len(out, indent ? newline + 1 : "  ", indent ? (gssize)indent : 2);
}

/* Adds a member whose value is null, spaced like the `last` one. */
static void add_member(GString *text, size_t object, size_t depth, const Member *last,
                       const char *key)
{
    g_autoptr(GString) added = g_string_new(last->end ? "," : "");
    size_t top = skip_space(text, 0);
    bool has_lines = memchr(text->str + top, '\n', skip_space(text, top + 1) - top);
    bool opens_block = !last->end && depth < BLOCK_DEPTH && (has_lines || !depth);
    if (opens_block)
        append_break(added, text, depth + 1);
    else if (last->key > last->lead)
        g_string_append_len(added, text->str + last->lead, (gssize)(last->key - last->lead));
    else if (last->end)
        g_string_append_c(added, ' ');
    pf_json_quote(added, key);
    g_string_append(added, ": null");
    if (opens_block)
        append_break(added, text, depth);
    if (last->end)
        splice(text, last->end, last->end, added->str);
    else
        splice(text, object + 1, skip_space(text, object + 1), added->str);
}

void pf_json_edit(GString *text, const char *const *keys, const char *value)
{
    size_t object = skip_space(text, 0);
    for (size_t depth = 0; keys[depth]; depth++) {
        Member member = {0};
        if (text->str[object] != '{' || !find_member(text, object, keys[depth], &member)) {
            if (!value || text->str[object] != '{')
                return;
            add_member(text, object, depth, &member, keys[depth]);
            find_member(text, object, keys[depth], &member);
        }
        if (!keys[depth + 1] && !value)
            remove_member(text, &member);
        else if (!keys[depth + 1])
            splice(text, member.value, member.end, value);
        else if (value && text->str[member.value] != '{')
            splice(text, member.value, member.end, "{}");
        object = member.value;
    }
}
