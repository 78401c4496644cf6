/* exec: hands a prompt to a program that wants it as a file. */
#include "cli/exec.h"

/* Only {}, NAME={} and "{}" in NAME=JSON are ours. Other braces are a user's task or JSON. */
static char *with_path(const char *word, const char *path)
{
    if (g_str_equal(word, "{}"))
        return g_strdup(path);
    size_t name = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    if (!name || word[name] != '=')
        return g_strdup(word);
    if (g_str_equal(word + name, "={}"))
        return pf_substitute(word, "{}", path);
    g_autoptr(GString) quoted = g_string_new(NULL);
    pf_json_quote(quoted, path);
    return pf_substitute(word, "\"{}\"", quoted->str);
}

static bool fill_in_path(PfLaunch *launch, GError **error)
{
    for (void **word = launch->argv->pdata; *word; word++)
        pf_set(word, with_path(*word, launch->prompt_path), g_free);
    return true;
}

cJSON *pf_run_exec(PfCall *call, GError **error)
{
    pf_launch(call, fill_in_path, error);
    return NULL;
}
