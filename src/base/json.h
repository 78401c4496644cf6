/* The one place that parses JSON, strictly, and a few helpers for writing it. */
#pragma once

#include "base/strings.h"
#include "base/text.h"

#include <cJSON.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* A parsed document. It borrows `name` and `text`, to say where a mistake is. */
typedef struct {
    const char *name;
    const char *text;
    cJSON *root;
} PfJson;

/*
 * Parses UTF-8 `text`, which has a NUL at `len`. Beyond what cJSON refuses, it refuses trailing
 * junk, duplicate keys, raw control characters and \u0000. Errors read "name:line:column: cause".
 */
bool pf_json_parse(PfJson *json, const char *name, const char *text, size_t len, GError **error);
/* The same, for a document that must be an object. */
bool pf_json_parse_object(PfJson *json, const char *name, const PfText *text, GError **error);
/* Writes \ufffd over each escape that is half of a surrogate pair, as JavaScript leaves in a cut.
 */
void pf_json_mend_surrogates(char *text);
void pf_json_clear(PfJson *json);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfJson, pf_json_clear)

/* Sets an error at the place of `node`, and returns false. */
bool pf_json_fail(const PfJson *json, const cJSON *node, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Fails on the first key of `object` that is not in `known`, suggesting the nearest. */
bool pf_json_check_keys(const PfJson *json, const cJSON *object, const char *const *known,
                        GError **error);

/* Members by exact name. A missing one gives NULL, 0 or false; so does a null. */
cJSON *pf_json_get(const cJSON *object, const char *key);
const char *pf_json_string(const cJSON *object, const char *key);
int64_t pf_json_int(const cJSON *object, const char *key);
bool pf_json_flag(const cJSON *object, const char *key);
/* A string or a list of strings as a new list; NULL for anything else. */
char **pf_json_to_strv(const cJSON *node);

/* Writers. A NULL string is written as null, and invalid UTF-8 is replaced. */
void pf_json_put(cJSON *object, const char *key, const char *value);
void pf_json_put_int(cJSON *object, const char *key, int64_t value);
void pf_json_put_strv(cJSON *object, const char *key, char *const *values);
void pf_json_put_strings(cJSON *object, const char *key, const GPtrArray *values);
/* Borrows `text`, which must be UTF-8 and outlive `object`. */
void pf_json_put_text(cJSON *object, const char *key, const PfText *text);
/* Appends an empty object to `array` and returns it. */
cJSON *pf_json_append(cJSON *array);

/* Appends `value` to `out` as a JSON string. */
void pf_json_quote(GString *out, const char *value);
/* The same for `len` bytes of UTF-8. */
void pf_json_quote_len(GString *out, const char *value, size_t len);
/* Appends `node` to `out`, with no white space. */
void pf_json_write(GString *out, const cJSON *node);
/* The document as text that ends in a newline. */
PfText *pf_json_print(const cJSON *root, bool indented);
