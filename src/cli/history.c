/* The commands over the record of served prompts. */
#include "cli/cli.h"

#define LOG_ENTRIES 50

/* The record outlasts a broken home, so these commands do not ask for a ready service. */
static PfHistory *history_of(PfCall *call)
{
    return pf_service_history(pf_call_service(call));
}

cJSON *pf_run_log(PfCall *call, GError **error)
{
    int64_t limit = pf_call_get(call, PF_OPT_JSON) ? 0 : LOG_ENTRIES;
    PfSelection selection = {call->args[0], pf_call_get(call, PF_OPT_SESSION), PF_ANY_USER};
    cJSON *records = pf_call_number(call, PF_OPT_LIMIT, &limit, error)
                         ? pf_history_list(history_of(call), selection, limit, error)
                         : NULL;
    if (!records)
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "agent", call->args[0]);
    pf_json_put_int(report, "limit", limit);
    cJSON_AddItemToObject(report, "records", records);
    return report;
}

static void note_sources(GString *note, const char *mark, const cJSON *sources, const cJSON *others,
                         bool edits)
{
    g_autoptr(GHashTable) hashes = g_hash_table_new(g_str_hash, g_str_equal);
    const cJSON *source;
    cJSON_ArrayForEach (source, others)
        g_hash_table_insert(hashes, (char *)pf_json_string(source, "path"),
                            (char *)pf_json_string(source, "sha256"));
    cJSON_ArrayForEach (source, sources) {
        const char *path = pf_json_string(source, "path");
        const char *hash = g_hash_table_lookup(hashes, path);
        if (!hash || (edits && !g_str_equal(hash, pf_json_string(source, "sha256"))))
            g_string_append_printf(note, "%s%s%s", note->len ? " " : "", hash ? "~" : mark, path);
    }
}

void pf_print_log(PfReport *out, const cJSON *report)
{
    const cJSON *records = pf_json_get(report, "records");
    const cJSON *record;
    const cJSON *before = NULL;
    if (!records->child)
        pf_report_line(out, PF_PLAIN, "No prompt of %s is on record.",
                       pf_json_string(report, "agent"));
    else if (cJSON_GetArraySize(records) == pf_json_int(report, "limit"))
        pf_report_line(out, PF_DIM, "--limit 0 shows all that are kept.");

    pf_report_table(out, "llrl", "TIME HASH BYTES CHANGE");
    cJSON_ArrayForEach (record, records) {
        const cJSON *sources = pf_json_get(record, "sourceDigest");
        const char *session = pf_json_string(record, "session");
        g_autoptr(GString) note = g_string_new(NULL);
        if (session) {
            g_string_printf(note, "turn in %s", session);
        } else if (before) {
            note_sources(note, "+", sources, before, true);
            note_sources(note, "-", before, sources, false);
        }
        before = session ? before : sources;
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_time(pf_json_int(record, "timestampMs")).text);
        pf_report_cell(out, PF_ACCENT, "%.12s", pf_json_string(record, "promptHash"));
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_count(pf_json_int(record, "bytes")).text);
        pf_report_cell(out, session ? PF_DIM : PF_PLAIN, "%s", note->str);
    }
    pf_report_table_end(out);
}

cJSON *pf_run_show(PfCall *call, GError **error)
{
    pf_auto(PfText) text = pf_history_text(history_of(call), call->args[0], error);
    if (text && !pf_call_get(call, PF_OPT_JSON))
        pf_output_text(text);
    if (!text || !pf_call_get(call, PF_OPT_JSON))
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "promptHash", pf_digest(text->str, text->len).hex);
    pf_json_put(report, "compiledText", text->str);
    return report;
}

/* The last prompt that the agent was served and that is not `now`, or else `now` itself. */
static PfText *earlier_text(PfHistory *history, const char *agent, PfText *now, GError **error)
{
    PfDigest hash = pf_digest(now->str, now->len);
    g_autoptr(cJSON) records =
        pf_history_list(history, (PfSelection){agent, PF_NO_SESSION, PF_ANY_USER}, 2, error);
    if (!records)
        return NULL;
    PfServed served = pf_history_served(history, agent);
    if (!served.since_ms)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "no prompt of %s is on record", agent);
    const char *earlier = served.hash.hex;
    for (int i = cJSON_GetArraySize(records); i > 0 && g_str_equal(earlier, hash.hex); i--)
        earlier = pf_json_string(cJSON_GetArrayItem(records, i - 1), "promptHash");
    return g_str_equal(earlier, hash.hex) ? pf_ref(now) : pf_history_text(history, earlier, error);
}

static PfText *current_text(PfCall *call, GError **error)
{
    pf_auto(PfPrompt) prompt = pf_service_prompt(pf_call_service(call), call->args[0], error);
    return prompt ? pf_ref(prompt->build->text) : NULL;
}

cJSON *pf_run_diff(PfCall *call, GError **error)
{
    PfHistory *history = history_of(call);
    const char *agent = call->args[0];
    const char *from = call->args[1];
    const char *to = from ? call->args[2] : NULL;
    pf_auto(PfText) new = to ? pf_history_text(history, to, error) : current_text(call, error);
    if (!new)
        return NULL;
    pf_auto(PfText) old =
        from ? pf_history_text(history, from, error) : earlier_text(history, agent, new, error);
    if (!old)
        return NULL;

    PfDigest old_hash = pf_digest(old->str, old->len);
    PfDigest new_hash = pf_digest(new->str, new->len);
    g_autofree char *old_label = g_strdup_printf("%s %.12s", agent, old_hash.hex);
    g_autofree char *new_label =
        g_strdup_printf("%s %.12s%s", agent, new_hash.hex, to ? "" : " (now)");
    g_autofree char *diff = pf_diff(old_label, old, new_label, new, error);
    if (!diff)
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "agent", agent);
    pf_json_put(report, "from", old_hash.hex);
    pf_json_put(report, "to", new_hash.hex);
    pf_json_put(report, "diff", diff);
    return report;
}

void pf_print_diff(PfReport *out, const cJSON *report)
{
    const char *diff = pf_json_string(report, "diff");
    pf_print_diff_text(out, diff);
    if (!*diff)
        pf_report_line(out, PF_PLAIN, "No difference.");
}

cJSON *pf_run_forget(PfCall *call, GError **error)
{
    int64_t count = 0;
    if (!call->args[0] || !call->args[1])
        return pf_fail_null(error, PF_ERROR_USAGE, "forget takes AGENT SESSION, or --containing");
    if (!pf_check_id("session", call->args[1], error) ||
        !pf_history_forget(history_of(call), call->args[0], call->args[1], &count, error))
        return NULL;
    /* A misspelt id must not pass for an erasure. */
    if (!count)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "%s has no records of a session \"%s\"",
                            call->args[0], call->args[1]);
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "agent", call->args[0]);
    pf_json_put(report, "session", call->args[1]);
    pf_json_put_int(report, "erased", count);
    return report;
}

void pf_print_forget(PfReport *out, const cJSON *report)
{
    pf_report_line(out, PF_PLAIN, "Erased %s of %s in the session %s.",
                   pf_word_plural(pf_json_int(report, "erased"), "record").text,
                   pf_json_string(report, "agent"), pf_json_string(report, "session"));
}
