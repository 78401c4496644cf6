/* rules import: many rules in one change. */
#include "cli/cli.h"
#include "source/decode.h"

cJSON *pf_run_import(PfCall *call, GError **error)
{
    const char *name = call->args[0];
    pf_auto(PfText) bytes = pf_read_argument(name, PF_MAX_DATA, error);
    pf_auto(PfText) text = bytes ? pf_decode(bytes, error) : NULL;
    if (bytes && !text)
        g_prefix_error(error, "%s: ", name);
    pf_auto(PfRules) rules = text ? pf_rules_parse(name, text, error) : NULL;
    if (!rules)
        return NULL;

    pf_auto(PfRules) none = pf_rules_empty();
    g_autoptr(GPtrArray) wanted = pf_rules_diff(none, rules);
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_SET, wanted);
    call->caller.via = "cli import";
    return pf_change_rules(call, edits, wanted->len, error);
}
