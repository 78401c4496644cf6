/* The commands over the versions of a file. */
#include "cli/cli.h"

/* A relative path starts at the home, unless only the file at the current folder has versions. */
static char *find_file(PfCall *call, const char *given)
{
    g_autofree char *here = g_canonicalize_filename(given, NULL);
    PF_EACH_STRING (path, ((const char *[]){given, here, NULL})) {
        g_autoptr(cJSON) list = pf_service_versions(pf_call_service(call), path, NULL);
        if (cJSON_GetArraySize(pf_json_get(list, "versions")))
            return g_strdup(path);
    }
    return g_strdup(given);
}

cJSON *pf_run_versions(PfCall *call, int64_t limit, GError **error)
{
    if (call->args[0] || call->values[PF_OPT_SESSION] || call->values[PF_OPT_GREP] ||
        call->values[PF_OPT_SINCE])
        return pf_fail_null(error, PF_ERROR_USAGE,
                            "log --file takes no agent, --session, --grep or --since");
    g_autofree char *path = find_file(call, pf_call_get(call, PF_OPT_FILE));
    cJSON *report = pf_service_versions(pf_call_service(call), path, error);
    if (!report)
        return NULL;
    cJSON *versions = pf_json_get(report, "versions");
    for (int64_t count = cJSON_GetArraySize(versions); limit && count > limit; count--)
        cJSON_DeleteItemFromArray(versions, 0);
    pf_json_put_int(report, "limit", limit);
    return report;
}

void pf_print_versions(PfReport *out, const cJSON *report)
{
    const cJSON *versions = pf_json_get(report, "versions");
    const cJSON *version;
    if (!versions->child)
        pf_report_line(out, PF_PLAIN, "No version of %s is on record.",
                       pf_json_string(report, "file"));
    pf_print_limit(out, report, versions);
    pf_report_table(out, "llrl", "TIME HASH BYTES NOTE");
    cJSON_ArrayForEach (version, versions) {
        const char *hash = pf_json_string(version, "sha256");
        bool current = g_strcmp0(hash, pf_json_string(report, "current")) == 0;
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_time(pf_json_int(version, "timestampMs")).text);
        pf_report_cell(out, PF_ACCENT, "%.12s", hash);
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_count(pf_json_int(version, "bytes")).text);
        pf_report_cell(out, PF_GOOD, "%s", current ? "as it is now" : "");
    }
    pf_report_table_end(out);
}

cJSON *pf_run_restore(PfCall *call, GError **error)
{
    g_autofree char *path = find_file(call, call->args[0]);
    return pf_service_restore(pf_call_service(call), path, call->args[1], error);
}

void pf_print_restore(PfReport *out, const cJSON *report)
{
    const char *file = pf_json_string(report, "file");
    const char *replaced = pf_json_string(report, "replaced");
    if (!pf_json_flag(report, "changed")) {
        pf_report_line(out, PF_PLAIN, "%s is at %.12s already.", file, replaced);
        return;
    }
    pf_report_line(out, PF_PLAIN, "Restored %s to %.12s.", file,
                   pf_json_string(report, "restored"));
    if (replaced)
        pf_report_line(out, PF_DIM, "The text that it replaced is kept as %.12s.", replaced);
}
