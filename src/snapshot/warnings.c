#include "snapshot/warnings.h"

#include "source/confine.h"

#define NAMES_SHOWN 3

typedef struct {
    char *text; /* as it was first given */
    size_t agents;
    GString *names; /* of the first few */
    char *latest;   /* agent */
} Warning;

struct PfWarnings {
    GHashTable *by_pattern; /* of Warning, by its text with PF_ANY_AGENT for the agent's folder */
};

static void warning_clear(void *data)
{
    Warning *warning = data;
    g_free(warning->text);
    g_string_free(warning->names, true);
    g_free(warning->latest);
}

static void warnings_clear(void *data)
{
    g_hash_table_unref(((PfWarnings *)data)->by_pattern);
}

PfWarnings *pf_warnings_new(void)
{
    PfWarnings *warnings = pf_new(PfWarnings, warnings_clear);
    warnings->by_pattern = pf_table_new(pf_unref);
    return warnings;
}

/* The same fault in each agent's own workspace is one warning. */
static char *pattern_of(const char *text, const char *agent)
{
    GString *pattern = g_string_new(text);
    for (const char *next = "/: "; agent && *next; next++) {
        g_autofree char *own = g_strdup_printf("/%s%c", agent, *next);
        g_autofree char *any = g_strdup_printf("/%s%c", PF_ANY_AGENT, *next);
        g_string_replace(pattern, own, any, 0);
    }
    return g_string_free(pattern, false);
}

void pf_warn(PfWarnings *warnings, const char *agent, const char *format, ...)
{
    PF_FORMAT(text, format);
    g_autofree char *pattern = pattern_of(text, agent);
    Warning *warning = g_hash_table_lookup(warnings->by_pattern, pattern);
    if (!warning) {
        warning = pf_new(Warning, warning_clear);
        *warning = (Warning){g_steal_pointer(&text), .names = g_string_new(NULL)};
        g_hash_table_insert(warnings->by_pattern, g_steal_pointer(&pattern), warning);
    }
    if (!agent || g_strcmp0(agent, warning->latest) == 0)
        return;
    pf_set(&warning->latest, g_strdup(agent), g_free);
    if (warning->agents++ < NAMES_SHOWN)
        g_string_append_printf(warning->names, "%s%s", warning->names->len ? ", " : "", agent);
}

static void add_line(void *pattern, void *value, void *lines)
{
    const Warning *warning = value;
    const char *names = warning->names->str;
    if (!warning->agents)
        pf_strings_add(lines, "%s", warning->text);
    else if (warning->agents == 1)
        pf_strings_add(lines, "%s (1 agent: %s)", warning->text, names);
    else
        pf_strings_add(lines, "%s (%zu agents: %s%s)", (char *)pattern, warning->agents, names,
                       warning->agents > NAMES_SHOWN ? ", ..." : "");
}

GPtrArray *pf_warnings_lines(const PfWarnings *warnings)
{
    GPtrArray *lines = pf_strings_new();
    g_hash_table_foreach(warnings->by_pattern, add_line, lines);
    pf_strings_sort_unique(lines);
    return lines;
}
