#include "fs/rulename.h"

#include <fnmatch.h>

/* 4913 is what vim makes to see whether it may write in the folder. */
static const char *const temporary_names[] = {
    ".*", "*~", "#*#", "*.tmp", "*.tmp.*", "*.bak", "*.swp", "*___jb_???___", "4913", NULL,
};
static const char *const mkstemp_names[] = {"sed??????", "tmp??????*", NULL};

static bool fits_any(const char *name, const char *const *patterns)
{
    PF_EACH_STRING (pattern, patterns)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

bool pf_is_temporary_name(const char *file_name)
{
    return fits_any(file_name, temporary_names) ||
           (!strchr(file_name, ':') && fits_any(file_name, mkstemp_names));
}

char *pf_rule_to_file_name(const char *rule)
{
    const char *special = pf_is_temporary_name(rule) ? "/%.~#_" : "/%";
    GString *name = g_string_new(NULL);
    for (; *rule; rule++) {
        if (strchr(special, *rule))
            g_string_append_printf(name, "%%%02X", *rule);
        else
            g_string_append_c(name, *rule);
    }
    return g_string_free(name, false);
}

/* A percent sign that starts no escape can only mean itself. */
char *pf_rule_from_file_name(const char *file_name)
{
    char *rule = g_uri_unescape_string(file_name, NULL);
    return rule ? rule : g_strdup(file_name);
}
