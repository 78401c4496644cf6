/* trial start, set, list, stop and promote. */
#include "base/ids.h"
#include "base/path.h"
#include "cli/cli.h"
#include "service/trials.h"

#include <stdlib.h>

#define MEMBERS_SHOWN 8

static void enrolment_clear(PfEnrolment *who)
{
    g_strfreev(who->agents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfEnrolment, enrolment_clear)

static bool read_enrolment(const PfCall *call, PfEnrolment *who, GError **error)
{
    const char *percent = pf_call_get(call, PF_OPT_PERCENT);
    gint64 number = -1;
    if (percent && !g_ascii_string_to_signed(percent, 10, 0, 100, &number, NULL))
        return pf_fail(error, PF_ERROR_USAGE,
                       "--percent takes a whole number from 0 to 100, not \"%s\"", percent);
    who->percent = (int)number;
    if (!pf_call_get(call, PF_OPT_AGENTS))
        return true;
    g_autofree char *list = g_strjoinv(",", pf_call_all(call, PF_OPT_AGENTS));
    g_autoptr(GPtrArray) agents = pf_strings_new();
    for (char *rest = list, *id; (id = strsep(&rest, ","));) {
        if (!*g_strstrip(id))
            continue;
        if (!pf_check_id("agent", id, error))
            return false;
        pf_strings_add(agents, "%s", id);
    }
    who->agents = pf_strings_end(g_steal_pointer(&agents));
    return true;
}

/* A file is named from the home, as in a rule, or from here. Here comes first inside the home. */
static char *find_file(const char *home, const char *written)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *near = pf_path_expand(here, written);
    g_autofree char *in_home = pf_path_expand(home, written);
    g_autofree char *real_home = realpath(home, NULL);
    g_autofree char *real = realpath(near, NULL);
    bool is_near = real && ((real_home && pf_path_below(real_home, real)) ||
                            !g_file_test(in_home, G_FILE_TEST_EXISTS));
    return g_strdup(is_near ? near : in_home);
}

cJSON *pf_run_trial_start(PfCall *call, GError **error)
{
    g_auto(PfEnrolment) who = {0};
    if (!read_enrolment(call, &who, error))
        return NULL;
    g_autoptr(GPtrArray) paths = pf_strings_new();
    PF_EACH_STRING (file, call->args + 1)
        g_ptr_array_add(paths, find_file(call->folders.home, file));
    return pf_service_start_trial(pf_call_service(call), call->args[0], (char **)paths->pdata, who,
                                  error);
}

cJSON *pf_run_trial_set(PfCall *call, GError **error)
{
    g_auto(PfEnrolment) who = {0};
    if (!read_enrolment(call, &who, error))
        return NULL;
    if (!who.agents && who.percent < 0)
        return pf_fail_null(error, PF_ERROR_USAGE, "trial set needs --agents or --percent");
    return pf_service_set_trial(pf_call_service(call), call->args[0], who, error);
}

cJSON *pf_run_trial_list(PfCall *call, GError **error)
{
    return pf_service_list_trials(pf_call_service(call), NULL, error);
}

cJSON *pf_run_trial_stop(PfCall *call, GError **error)
{
    PfEnrolment nobody = {(char *[]){NULL}, 0};
    return pf_service_set_trial(pf_call_service(call), call->args[0], nobody, error);
}

cJSON *pf_run_trial_promote(PfCall *call, GError **error)
{
    return pf_service_promote_trial(pf_call_service(call), call->args[0], error);
}

static void print_members(PfReport *out, const cJSON *trial)
{
    const cJSON *members = pf_json_get(trial, "members");
    int count = cJSON_GetArraySize(members);
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < MIN(count, MEMBERS_SHOWN); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               cJSON_GetArrayItem(members, i)->valuestring);
    if (count > MEMBERS_SHOWN)
        g_string_append_printf(names, " and %s more", pf_word_count(count - MEMBERS_SHOWN).text);
    if (count)
        pf_report_line(out, PF_PLAIN, "  Agents: %s", names->str);
}

static void print_trial(PfReport *out, const cJSON *trial, int64_t known)
{
    const char *name = pf_json_string(trial, "name");
    g_autofree char *files = pf_report_join(pf_json_get(trial, "files"));
    g_autofree char *changed = pf_report_join(pf_json_get(trial, "changedOriginals"));
    g_autofree char *named = pf_report_join(pf_json_get(trial, "agents"));
    int percent = (int)pf_json_int(trial, "percent");
    g_autofree char *share =
        percent ? g_strdup_printf("%s%d%% of all", *named ? " and " : "", percent) : g_strdup("");
    pf_report_line(out, PF_BOLD, "%s: %s of %s, read by %s", name,
                   pf_word_count(cJSON_GetArraySize(pf_json_get(trial, "members"))).text,
                   pf_word_plural(known, "agent").text,
                   pf_word_count(pf_json_int(trial, "read")).text);
    pf_report_line(out, PF_PLAIN, "  Files:  %s", *files ? files : "none");
    pf_report_line(out, PF_PLAIN, "  For:    %s%s", *named || percent ? named : "nobody", share);
    print_members(out, trial);
    if (*changed)
        pf_report_line(out, PF_WARN, "  Changed since the start, which stops a promotion: %s",
                       changed);
    if (pf_json_flag(trial, "promoting"))
        pf_report_line(out, PF_WARN,
                       "  Half promoted, so everyone gets it; run trial promote %s again.", name);
}

void pf_print_trials(PfReport *out, const cJSON *report)
{
    const cJSON *trials = pf_json_get(report, "trials");
    const cJSON *trial;
    if (!trials->child)
        pf_report_line(out, PF_PLAIN, "There are no trials; trial start NAME FILE makes one.");
    cJSON_ArrayForEach (trial, trials) {
        pf_report_gap(out);
        print_trial(out, trial, pf_json_int(report, "knownAgents"));
    }
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
}

void pf_print_trial_start(PfReport *out, const cJSON *report)
{
    const cJSON *trial;
    const cJSON *file;
    pf_print_trials(out, report);
    cJSON_ArrayForEach (trial, pf_json_get(report, "trials")) {
        const char *name = pf_json_string(trial, "name");
        pf_report_gap(out);
        pf_report_line(out, PF_BOLD, "Now edit");
        cJSON_ArrayForEach (file, pf_json_get(trial, "files")) {
            g_autofree char *line = g_strdup_printf(
                "  %s/trials/%s/%s", pf_json_string(report, "home"), name, file->valuestring);
            pf_report_verbatim(out, PF_ACCENT, line);
        }
        if (!pf_json_int(trial, "percent") && !pf_json_get(trial, "agents")->child)
            pf_report_line(out, PF_PLAIN,
                           "and put agents in with: prismfacet trial set %s --agents A,B", name);
    }
}

void pf_print_trial_promote(PfReport *out, const cJSON *report)
{
    pf_report_line(out, PF_GOOD, "Promoted %s. prismfacet restore FILE takes a file back.",
                   pf_json_string(report, "name"));
    pf_report_list(out, PF_BOLD, "In place for everyone", pf_json_get(report, "files"));
    if (pf_json_string(report, "leftIn"))
        pf_report_line(out, PF_WARN, "Other files from the trial's folder are left in %s",
                       pf_json_string(report, "leftIn"));
}
