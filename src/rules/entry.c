#include "rules/entry.h"

static void entry_clear(void *data)
{
    PfEntry *entry = data;
    g_free(entry->text);
    g_free(entry->path);
}

PfEntry *pf_entry_parse(const char *text)
{
    PfEntry *entry = pf_new(PfEntry, entry_clear);
    *entry = (PfEntry){g_strdup(text), g_strdup(text)};
    return entry;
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
