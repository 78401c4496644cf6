#include "base/json.h"

static bool fail_at(const PfJson *json, const char *at, GError **error, const char *cause)
{
    const char *newline = memrchr(json->text, '\n', (size_t)(at - json->text));
    const char *line = newline ? newline + 1 : json->text;
    return pf_fail(error, PF_ERROR_INVALID, "%s:%zu:%zu: %s", json->name,
                   pf_count_byte(json->text, (size_t)(at - json->text), '\n') + 1,
                   pf_count_chars(line, (size_t)(at - line)) + 1, cause);
}

/* Counts the string literals that precede `target`. Returns whether it was reached. */
static bool count_literals(const cJSON *node, const cJSON *target, size_t *count)
{
    for (; node; node = node->next) {
        if (node == target)
            return true;
        *count += (node->string != NULL) + (size_t)cJSON_IsString(node);
        if (count_literals(node->child, target, count))
            return true;
    }
    return false;
}

static const char *end_of_literal(const char *quote)
{
    const char *at = quote + 1;
    while (*(at += strcspn(at, "\"\\")) == '\\')
        at += 2;
    return at + 1;
}

/* cJSON keeps no positions, but a member's key is the n-th string literal of the text. */
static const char *locate(const PfJson *json, const cJSON *node)
{
    size_t count = 0;
    const char *at = json->text;
    count_literals(json->root, node, &count);
    while (count--)
        at = end_of_literal(strchr(at, '"'));
    bool is_literal = node->string || cJSON_IsString(node);
    return is_literal ? strchr(at, '"') : at + strspn(at, ",: \t\r\n");
}

bool pf_json_fail(const PfJson *json, const cJSON *node, GError **error, const char *format, ...)
{
    PF_FORMAT(cause, format);
    return fail_at(json, locate(json, node), error, cause);
}

/* The first control character, quote or backslash, or else `end`. It tries eight bytes at a time.
 */
static const char *skip_plain(const char *at, const char *end)
{
    const uint64_t ones = UINT64_MAX / 255;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word);
        /* Subtracting sets the top bit of the first byte that is smaller than what it loses. */
        uint64_t borrows =
            (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        uint64_t found = borrows & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && (uint8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* What cJSON lets through, in a text that it accepted. */
static bool check_characters(const PfJson *json, size_t len, GError **error)
{
    bool quoted = false;
    const char *end = json->text + len;
    for (const char *at = json->text; (at = skip_plain(at, end)) < end; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == '\\') {
            if (strncmp(++at, "u0000", 5) == 0)
                return fail_at(json, at - 1, error, "\\u0000 is not allowed in a string");
            if (*at == 'u' && strspn(at + 1, "0123456789abcdefABCDEF") < 4)
                return fail_at(json, at - 1, error, "\\u needs four hexadecimal digits");
        } else if ((uint8_t)*at < ' ' && (quoted || !*at || !strchr("\t\r\n", *at))) {
            return fail_at(json, at, error, "a raw control character is not allowed here");
        }
    }
    return true;
}

static bool check_duplicates(const PfJson *json, const cJSON *node, GError **error)
{
    g_autoptr(GHashTable) seen = NULL;
    if (cJSON_IsObject(node) && node->child && node->child->next)
        seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const cJSON *child = node->child; child; child = child->next) {
        if (seen && !g_hash_table_add(seen, child->string))
            return pf_json_fail(json, child, error, "duplicate key \"%s\": keep one",
                                child->string);
        if (child->child && !check_duplicates(json, child, error))
            return false;
    }
    return true;
}

static char before_space(const char *text, const char *at)
{
    while (at > text && g_ascii_isspace(at[-1]))
        at--;
    return (char)(at > text ? at[-1] : ' ');
}

static bool fail_syntax(const PfJson *json, const char *at, GError **error)
{
    /* Where it wanted a key, cJSON stops one past the byte at fault. */
    if (at > json->text && !strchr("\"{[,:", at[-1]) && !g_ascii_isspace(at[-1]) &&
        strchr("{,", before_space(json->text, at - 1)))
        at--;
    const char *hint = "check the commas, quotes and brackets here";
    if (!json->text[strspn(json->text, " \t\r\n")])
        hint = "it is empty; write at least {}";
    else if (!*at)
        hint = "it ends too early";
    else if (strchr("}]", *at) && before_space(json->text, at) == ',')
        hint = "remove the comma before this";
    else if (*at == '/' || *at == '#')
        hint = "comments are not allowed";
    else if (*at == '`')
        hint = "remove the code fence";
    else if (*at == '\\')
        hint = "a bad escape";
    g_autofree char *cause = g_strconcat("not valid JSON: ", hint, NULL);
    return fail_at(json, at, error, cause);
}

bool pf_json_parse(PfJson *json, const char *name, const char *text, size_t len, GError **error)
{
    const char *end = text;
    *json = (PfJson){name, text, NULL};
    size_t ascii = pf_ascii_prefix(text, len);
    if (!g_utf8_validate_len(text + ascii, len - ascii, &end))
        return fail_at(json, end, error, "not valid UTF-8");
    json->root = cJSON_ParseWithLengthOpts(text, len + 1, &end, true);
    if (!json->root)
        return fail_syntax(json, end, error);
    return check_characters(json, len, error) && check_duplicates(json, json->root, error);
}

bool pf_json_parse_object(PfJson *json, const char *name, const PfText *text, GError **error)
{
    return pf_json_parse(json, name, text->str, text->len, error) &&
           (cJSON_IsObject(json->root) ||
            pf_json_fail(json, json->root, error, "expected an object, in { }"));
}

/* Whether `at` is an escape from \ud800 to \udfff whose second digit is one of `digits`. */
static bool is_surrogate(const char *at, const char *digits)
{
    return at[0] == '\\' && at[1] == 'u' && g_ascii_tolower(at[2]) == 'd' && at[3] &&
           strchr(digits, g_ascii_tolower(at[3])) && g_ascii_isxdigit(at[4]) &&
           g_ascii_isxdigit(at[5]);
}

void pf_json_mend_surrogates(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (is_surrogate(at, "89ab") && is_surrogate(at + 6, "cdef"))
            at += 6;
        else if (is_surrogate(at, "89abcdef"))
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
}

void pf_json_clear(PfJson *json)
{
    g_clear_pointer(&json->root, cJSON_Delete);
}

bool pf_json_check_keys(const PfJson *json, const cJSON *object, const char *const *known,
                        GError **error)
{
    for (const cJSON *member = object->child; member; member = member->next) {
        if (g_strv_contains(known, member->string))
            continue;
        g_autofree char *hint = pf_suggest(member->string, known);
        return pf_json_fail(json, member, error, "unknown key \"%.64s\"%s", member->string, hint);
    }
    return true;
}

cJSON *pf_json_get(const cJSON *object, const char *key)
{
    cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

const char *pf_json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(pf_json_get(object, key));
}

int64_t pf_json_int(const cJSON *object, const char *key)
{
    const cJSON *member = pf_json_get(object, key);
    return cJSON_IsNumber(member) ? (int64_t)member->valuedouble : 0;
}

bool pf_json_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(pf_json_get(object, key));
}

char **pf_json_to_strv(const cJSON *node)
{
    if (cJSON_IsString(node))
        return g_strdupv((char *[]){node->valuestring, NULL});
    if (!cJSON_IsArray(node))
        return NULL;
    g_autoptr(GPtrArray) strings = pf_strings_new();
    for (const cJSON *item = node->child; item; item = item->next) {
        if (!cJSON_IsString(item))
            return NULL;
        g_ptr_array_add(strings, g_strdup(item->valuestring));
    }
    return pf_strings_end(g_steal_pointer(&strings));
}

static cJSON *new_string(const char *value)
{
    if (value && !value[pf_ascii_prefix(value, strlen(value))])
        return cJSON_CreateString(value);
    g_autofree char *valid = value ? g_utf8_make_valid(value, -1) : NULL;
    return valid ? cJSON_CreateString(valid) : cJSON_CreateNull();
}

void pf_json_put(cJSON *object, const char *key, const char *value)
{
    cJSON_AddItemToObject(object, key, new_string(value));
}

void pf_json_put_int(cJSON *object, const char *key, int64_t value)
{
    cJSON_AddNumberToObject(object, key, (double)value);
}

void pf_json_put_strv(cJSON *object, const char *key, char *const *values)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    PF_EACH_STRING (value, values)
        cJSON_AddItemToArray(array, new_string(value));
}

void pf_json_put_strings(cJSON *object, const char *key, const GPtrArray *values)
{
    pf_json_put_strv(object, key, (char **)values->pdata);
}

void pf_json_put_text(cJSON *object, const char *key, const PfText *text)
{
    cJSON_AddItemToObject(object, key, cJSON_CreateStringReference(text->str));
}

cJSON *pf_json_append(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

static void append_escape(GString *out, uint8_t byte)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    if (letters[byte])
        g_string_append_c(g_string_append_c(out, '\\'), letters[byte]);
    else
        g_string_append_printf(out, "\\u%04x", byte);
}

/* Every turn's text passes through here, and cJSON takes several times as long. */
void pf_json_quote_len(GString *out, const char *value, size_t len)
{
    g_string_append_c(out, '"');
    for (const char *at = value, *end = value + len; at < end;) {
        const char *plain = at;
        at = skip_plain(at, end);
        g_string_append_len(out, plain, at - plain);
        if (at < end)
            append_escape(out, (uint8_t)*at++);
    }
    g_string_append_c(out, '"');
}

void pf_json_quote(GString *out, const char *value)
{
    pf_json_quote_len(out, value, strlen(value));
}

void pf_json_write(GString *out, const cJSON *node)
{
    if (cJSON_IsString(node)) {
        pf_json_quote(out, node->valuestring);
        return;
    }
    if (!node->child) {
        g_autofree char *leaf = cJSON_PrintUnformatted(node);
        g_string_append(out, leaf);
        return;
    }
    bool is_object = cJSON_IsObject(node);
    const char *brackets = is_object ? "{}" : "[]";
    for (const cJSON *child = node->child; child; child = child->next) {
        g_string_append_c(out, child == node->child ? brackets[0] : ',');
        if (is_object) {
            pf_json_quote(out, child->string);
            g_string_append_c(out, ':');
        }
        pf_json_write(out, child);
    }
    g_string_append_c(out, brackets[1]);
}

PfText *pf_json_print(const cJSON *root, bool indented)
{
    g_autofree char *printed = indented ? cJSON_Print(root) : NULL;
    GString *out = g_string_new(printed);
    if (!indented)
        pf_json_write(out, root);
    return pf_text_take(g_string_append_c(out, '\n'));
}
