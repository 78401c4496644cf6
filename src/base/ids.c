#include "base/ids.h"

struct PfIdTable {
    GPtrArray *ids;
    GHashTable *values;    /* by id, which it borrows */
    GHashTable *spellings; /* the first id of each lower-case form */
};

bool pf_check_id(const char *what, const char *id, GError **error)
{
    if (!*id || *id == '.' || strchr(id, '/') || !pf_is_plain(id) || strlen(id) > PF_MAX_NAME)
        return pf_fail(error, PF_ERROR_INVALID,
                       "\"%.64s\" is no %s id: one has 1 to %d bytes, no slash or control "
                       "character, and no dot at its start",
                       id, what, PF_MAX_NAME);
    if (g_str_equal(what, "agent") && g_str_equal(id, "rules"))
        return pf_fail(error, PF_ERROR_INVALID, "\"rules\" is the rules folder, and no agent id");
    return true;
}

/* One character at a time, so that the user's language makes no difference. */
static char *lower_case(const char *id)
{
    if (g_str_is_ascii(id))
        return g_ascii_strdown(id, -1);
    GString *lower = g_string_new(NULL);
    for (; *id; id = g_utf8_next_char(id))
        g_string_append_unichar(lower, g_unichar_tolower(g_utf8_get_char(id)));
    return g_string_free(lower, false);
}

bool pf_id_fits_pattern(const char *pattern, const char *id)
{
    g_autofree char *lower_pattern = lower_case(pattern);
    g_autofree char *lower_id = lower_case(id);
    return pf_fits_pattern(lower_pattern, lower_id);
}

static void table_clear(void *data)
{
    PfIdTable *table = data;
    g_hash_table_unref(table->values);
    g_hash_table_unref(table->spellings);
    g_ptr_array_unref(table->ids);
}

PfIdTable *pf_id_table_new(void)
{
    PfIdTable *table = pf_new(PfIdTable, table_clear);
    table->ids = pf_strings_new();
    table->values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pf_unref);
    table->spellings = pf_table_new(NULL);
    return table;
}

void pf_id_table_add(PfIdTable *table, const char *id, void *value)
{
    char *own = g_strdup(id);
    g_autofree char *lower = lower_case(id);
    g_ptr_array_add(table->ids, own);
    g_hash_table_insert(table->values, own, value);
    if (!g_hash_table_contains(table->spellings, lower))
        g_hash_table_insert(table->spellings, g_steal_pointer(&lower), own);
}

const char *pf_id_table_spelling(const PfIdTable *table, const char *id)
{
    void *exact = NULL;
    if (!table->ids->len || g_hash_table_lookup_extended(table->values, id, &exact, NULL))
        return exact;
    g_autofree char *lower = lower_case(id);
    return g_hash_table_lookup(table->spellings, lower);
}

void *pf_id_table_get(const PfIdTable *table, const char *id)
{
    const char *spelling = pf_id_table_spelling(table, id);
    return spelling ? g_hash_table_lookup(table->values, spelling) : NULL;
}

const GPtrArray *pf_id_table_ids(const PfIdTable *table)
{
    return table->ids;
}

void pf_id_table_warn(const PfIdTable *table, const char *file, GPtrArray *warnings)
{
    if (g_hash_table_size(table->spellings) == table->ids->len)
        return;
    PF_EACH (char, id, table->ids) {
        g_autofree char *lower = lower_case(id);
        const char *first = g_hash_table_lookup(table->spellings, lower);
        if (first != id)
            pf_strings_add(warnings,
                           "%s: \"%s\" and \"%s\" differ only in letter case, so they "
                           "are two agents; keep one",
                           file, first, id);
    }
}
