/* review: whose prompt differs between two versions of the home. */
#include "cli/review.h"

#include "cli/cli.h"
#include "service/review.h"

#include <stdio.h>

#define AGENTS_SHOWN 20

cJSON *pf_run_review(PfCall *call, GError **error)
{
    bool markdown = pf_call_get(call, PF_OPT_MARKDOWN);
    if (markdown && pf_call_get(call, PF_OPT_JSON))
        return pf_fail_null(error, PF_ERROR_USAGE, "give --markdown or --json, not both");
    g_autoptr(cJSON) report = pf_review(call->folders.home, pf_call_get(call, PF_OPT_FROM),
                                        pf_call_get(call, PF_OPT_TO), pf_progress, error);
    if (!report || !markdown)
        return g_steal_pointer(&report);
    g_autofree char *text = pf_review_markdown(report);
    fputs(text, stdout);
    call->status = !pf_json_flag(report, "healthy");
    return NULL;
}

static void print_agents(PfReport *out, const char *title, const cJSON *agents)
{
    int count = cJSON_GetArraySize(agents);
    if (!count)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    const cJSON *agent = agents->child;
    for (int i = 0; agent && i < AGENTS_SHOWN; i++, agent = agent->next)
        g_string_append_printf(names, "%s%s", i ? ", " : "", agent->valuestring);
    if (agent)
        g_string_append_printf(names, " and %s more; --json lists them all",
                               pf_word_count(count - AGENTS_SHOWN).text);
    pf_report_gap(out);
    pf_report_line(out, PF_BOLD, "%s %s:", title, pf_word_plural(count, "agent").text);
    pf_report_line(out, PF_PLAIN, "  %s", names->str);
}

void pf_print_differences(PfReport *out, const cJSON *changes)
{
    for (const cJSON *change = changes->child; change; change = change->next) {
        const char *when = pf_json_string(change, "when");
        g_autofree char *title =
            when ? g_strdup_printf("Turns with %s, of", when) : g_strdup("The prompt of");
        print_agents(out, title, pf_json_get(change, "agents"));
        pf_print_diff_text(out, pf_json_string(change, "diff"));
    }
}

char *pf_review_summary(const cJSON *report)
{
    int64_t changed = pf_json_int(report, "changed");
    int64_t compared = pf_json_int(report, "compared");
    int problems = cJSON_GetArraySize(pf_json_get(report, "problems"));
    GString *text = g_string_new(NULL);
    if (!compared)
        g_string_append(text, "No agent was compared.");
    else if (!changed)
        g_string_printf(text, "No prompt changes, of %s.", pf_word_plural(compared, "agent").text);
    else
        g_string_printf(text, "The prompt changes for %s of %s.", pf_word_count(changed).text,
                        pf_word_plural(compared, "agent").text);
    g_string_append_printf(
        text, " %s.", problems ? pf_word_plural(problems, "new problem").text : "No new problem");
    return g_string_free(text, false);
}

void pf_print_review(PfReport *out, const cJSON *report)
{
    pf_print_differences(out, pf_json_get(report, "changes"));
    print_agents(out, "Added", pf_json_get(report, "added"));
    print_agents(out, "Removed", pf_json_get(report, "removed"));
    pf_report_list(out, PF_WARN, "Warnings", pf_json_get(report, "warnings"));
    pf_report_list(out, PF_BAD, "New problems", pf_json_get(report, "problems"));
    g_autofree char *summary = pf_review_summary(report);
    pf_report_gap(out);
    pf_report_line(out, pf_json_flag(report, "healthy") ? PF_GOOD : PF_BAD, "%s", summary);
}
