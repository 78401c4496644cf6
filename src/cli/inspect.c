/* The commands that look at the home as it is now, and record nothing. */
#include "cli/openclaw.h"

cJSON *pf_run_list(PfCall *call, GError **error)
{
    pf_auto(PfRules) rules = pf_service_rules(pf_call_service(call), error);
    if (!rules)
        return NULL;
    const char *only = pf_call_get(call, PF_OPT_ROUTER);
    cJSON *report = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(report, "rules");
    for (size_t i = 0; i < pf_rules_count(rules); i++) {
        g_autofree char *name = pf_rules_name(rules, i);
        if (only && !(g_str_has_prefix(name, only) && name[strlen(only)] == ':'))
            continue;
        g_auto(GStrv) paths = pf_rules_paths(rules, i);
        cJSON *rule = pf_json_append(list);
        pf_json_put(rule, "rule", name);
        pf_json_put_strv(rule, "files", paths);
    }
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(call->service, problems);
    pf_json_put_strings(report, "problems", problems);
    return report;
}

static void print_rules(PfReport *out, const cJSON *rules, const char *if_none)
{
    const cJSON *rule;
    if (!rules->child)
        pf_report_line(out, PF_PLAIN, "%s", if_none);
    pf_report_table(out, "ll", "RULE FILES");
    cJSON_ArrayForEach (rule, rules) {
        g_autofree char *files = pf_report_join(pf_json_get(rule, "files"));
        pf_report_cell(out, PF_ACCENT, "%s", pf_json_string(rule, "rule"));
        pf_report_cell(out, *files ? PF_PLAIN : PF_DIM, "%s", *files ? files : "(no rule)");
    }
    pf_report_table_end(out);
}

void pf_print_list(PfReport *out, const cJSON *report)
{
    print_rules(out, pf_json_get(report, "rules"), "There are no rules.");
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
}

static void put_problems(PfCall *call, const PfBuild *build, cJSON *report)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(call->service, problems);
    pf_build_problems(build, problems);
    cJSON_DeleteItemFromObject(report, "problems");
    pf_json_put_strings(report, "problems", problems);
}

cJSON *pf_run_test(PfCall *call, GError **error)
{
    const char *agent = pf_call_get(call, PF_OPT_AGENT);
    pf_auto(PfPrompt) prompt = pf_service_prompt(pf_call_service(call), agent, error);
    if (!prompt)
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "agent", agent);
    cJSON *matches = cJSON_AddArrayToObject(report, "matches");
    PF_EACH (PfRoute, route, prompt->build->routes) {
        PF_EACH (PfMatch, match, route->matches) {
            cJSON *item = pf_json_append(matches);
            pf_json_put(item, "rule", match->rule);
            g_auto(GStrv) lines = pf_entries_lines(match->entries);
            pf_json_put_strv(item, "files", lines);
        }
    }
    pf_auto(PfText) text = pf_service_visible_text(call->service, &call->caller, prompt->build);
    pf_json_put(report, "text", text->str);
    put_problems(call, prompt->build, report);
    return report;
}

void pf_print_test(PfReport *out, const cJSON *report)
{
    const char *text = pf_json_string(report, "text");
    print_rules(out, pf_json_get(report, "matches"), "No router gives a key.");
    pf_report_gap(out);
    pf_report_verbatim(out, *text ? PF_PLAIN : PF_DIM, *text ? text : "(no text)");
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
}

cJSON *pf_describe_prompt(PfCall *call, const PfPrompt *prompt)
{
    g_autoptr(cJSON) borrowing = pf_prompt_to_json(prompt);
    cJSON *report = cJSON_Duplicate(borrowing, true);
    put_problems(call, prompt->build, report);
    return report;
}

cJSON *pf_run_explain(PfCall *call, GError **error)
{
    if (!pf_call_check_session(call, error))
        return NULL;
    pf_auto(PfPrompt) prompt = pf_call_prompt(call, call->args[0], error);
    return prompt ? pf_describe_prompt(call, prompt) : NULL;
}

cJSON *pf_run_check(PfCall *call, GError **error)
{
    cJSON *report = pf_service_check(pf_call_service(call), pf_progress);
    pf_openclaw_check(call, report);
    if (pf_call_get(call, PF_OPT_STRICT) && pf_json_get(report, "warnings")->child)
        call->status = 1;
    return report;
}

void pf_print_check(PfReport *out, const cJSON *report)
{
    const cJSON *problems = pf_json_get(report, "problems");
    const cJSON *warnings = pf_json_get(report, "warnings");
    pf_report_list(out, PF_BAD, "Problems", problems);
    pf_report_list(out, PF_WARN, "Warnings", warnings);
    pf_report_gap(out);
    pf_report_line(out, problems->child ? PF_BAD : PF_GOOD, "Checked %s and %s: %s, %s.",
                   pf_word_plural(pf_json_int(report, "agents"), "agent").text,
                   pf_word_plural(pf_json_int(report, "rules"), "rule").text,
                   pf_word_plural(cJSON_GetArraySize(problems), "problem").text,
                   pf_word_plural(cJSON_GetArraySize(warnings), "warning").text);
}
