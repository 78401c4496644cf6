/* rules import: many rules in one change, from a JSON file or from a folder of prompts. */
#include "cli/cli.h"
#include "cli/rulefolder.h"
#include "source/decode.h"

#define SKIPPED_SHOWN 10

static cJSON *set_rules(PfCall *call, const GPtrArray *wanted, GError **error)
{
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_SET, wanted);
    call->caller.via = "cli import";
    return pf_change_rules(call, edits, wanted->len, error);
}

static cJSON *import_file(PfCall *call, const char *name, GError **error)
{
    pf_auto(PfText) bytes = pf_read_argument(name, PF_MAX_DATA, error);
    if (bytes && pf_call_get(call, PF_OPT_ROUTER))
        return pf_fail_null(error, PF_ERROR_USAGE, "--router is for a folder, and %s is a file",
                            name);
    pf_auto(PfText) text = bytes ? pf_decode(bytes, error) : NULL;
    if (bytes && !text)
        g_prefix_error(error, "%s: ", name);
    pf_auto(PfRules) rules = text ? pf_rules_parse(name, text, error) : NULL;
    if (!rules)
        return NULL;
    pf_auto(PfRules) none = pf_rules_empty();
    g_autoptr(GPtrArray) wanted = pf_rules_diff(none, rules);
    return set_rules(call, wanted, error);
}

static bool check_rule_name(PfCall *call, const char *name, const char *file, GError **error)
{
    bool is_agent = g_str_has_prefix(name, PF_AGENT_ID ":");
    if ((!is_agent || pf_check_id("agent", strchr(name, ':') + 1, error)) &&
        pf_service_check_rule_name(pf_call_service(call), name, error))
        return true;
    g_prefix_error(error, "%s: ", file);
    return false;
}

/* A PfDelta for each file. Agents' ids that differ only in letter case are one key. */
static GPtrArray *plan_rules(PfCall *call, const char *router, const PfRuleFolder *found,
                             GError **error)
{
    g_autoptr(GPtrArray) wanted = pf_deltas_new();
    pf_auto(PfIdTable) files_by_key = pf_id_table_new();
    for (guint i = 0; i < found->files->len; i++) {
        const char *file = found->files->pdata[i];
        const char *key = found->keys->pdata[i];
        g_autofree char *name = g_strconcat(router, ":", key, NULL);
        if (!check_rule_name(call, name, file, error))
            return NULL;
        g_autofree char *path = pf_path_to_store(call, file);
        g_autofree char *entry = pf_entry_format(path, NULL, NULL, NULL);
        const char *taken = pf_id_table_spelling(files_by_key, key);
        if (taken && (g_str_equal(taken, key) || g_str_equal(router, PF_AGENT_ID)))
            return pf_fail_null(error, PF_ERROR_EXISTS,
                                "%s and %s would both be the rule %s; rename or move one",
                                ((PfText *)pf_id_table_get(files_by_key, key))->str, file, name);
        pf_id_table_add(files_by_key, key, pf_text_from(g_strdup(file)));
        pf_deltas_add(wanted, name, NULL, g_strdupv((char *[]){entry, NULL}));
    }
    return g_steal_pointer(&wanted);
}

static void tell_of_skipped(const GPtrArray *skipped)
{
    for (guint i = 0; i < MIN(skipped->len, SKIPPED_SHOWN); i++)
        pf_complain("skipped %s", (char *)skipped->pdata[i]);
    if (skipped->len > SKIPPED_SHOWN)
        pf_complain("skipped %s more; --json lists them all",
                    pf_word_count(skipped->len - SKIPPED_SHOWN).text);
}

static cJSON *import_folder(PfCall *call, const char *folder, GError **error)
{
    const char *router = pf_call_get(call, PF_OPT_ROUTER);
    if (!router)
        return pf_fail_null(error, PF_ERROR_USAGE,
                            "to import a folder, give --router, such as role or agent-id");
    if (!pf_is_word(router, "-_"))
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "\"%.64s\" is no router name: use letters, digits, - and _", router);
    g_autofree char *any_rule = g_strconcat(router, ":key", NULL);
    g_auto(PfRuleFolder) found = {0};
    if (!pf_service_check_rule_name(pf_call_service(call), any_rule, error) ||
        !pf_rule_folder_scan(&found, folder, error))
        return NULL;
    if (!pf_call_get(call, PF_OPT_JSON))
        tell_of_skipped(found.skipped);
    if (!found.files->len)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "%s has no .md file to import", folder);
    g_autoptr(GPtrArray) wanted = plan_rules(call, router, &found, error);
    cJSON *report = wanted ? set_rules(call, wanted, error) : NULL;
    if (report)
        pf_json_put_strings(report, "skipped", found.skipped);
    return report;
}

cJSON *pf_run_import(PfCall *call, GError **error)
{
    const char *name = call->args[0];
    bool is_folder = !g_str_equal(name, "-") && g_file_test(name, G_FILE_TEST_IS_DIR);
    return is_folder ? import_folder(call, name, error) : import_file(call, name, error);
}
