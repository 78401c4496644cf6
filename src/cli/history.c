/* The commands over the record of served prompts. */
#include "base/path.h"
#include "cli/cli.h"
#include "cli/readers.h"

#include <stdlib.h>

#define LOG_ENTRIES 50

/* The record outlasts a broken home, so these commands do not ask for a ready service. */
static PfHistory *history_of(PfCall *call)
{
    return pf_service_history(pf_call_service(call));
}

/* A time ago such as 7d, or a date and perhaps a time, which are local unless they name a zone. */
static bool parse_when(const char *when, int64_t *ms, GError **error)
{
    static const char units[] = "smhdw";
    static const int64_t seconds[] = {1, 60, 3600, 86400, 604800};
    size_t digits = strspn(when, "0123456789");
    const char *unit = when[digits] ? strchr(units, g_ascii_tolower(when[digits])) : NULL;
    if (unit && digits && digits < 10 && !when[digits + 1]) {
        *ms =
            pf_wall_time() / PF_MS - g_ascii_strtoll(when, NULL, 10) * seconds[unit - units] * 1000;
        return true;
    }
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    PF_EACH_STRING (rest, ((const char *[]){"", ":00", "T00:00:00", NULL})) {
        g_autofree char *whole = g_strconcat(when, rest, NULL);
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, local);
        if (time) {
            *ms = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
            return true;
        }
    }
    return pf_fail(error, PF_ERROR_USAGE,
                   "--since takes a date like 2027-01-31 or \"2027-01-31 14:30\", or a time ago "
                   "like 30m, 12h, 7d or 2w, not \"%s\"",
                   when);
}

/* An include's path, less its "..". They stay if a symlink makes the short path another file. */
static char *plain_path(const char *home, const char *path)
{
    if (!strstr(path, "/../"))
        return g_strdup(path);
    g_autofree char *written = pf_path_expand(home, path);
    g_autofree char *plain = g_canonicalize_filename(written, NULL);
    g_autofree char *real = realpath(written, NULL);
    g_autofree char *real_plain = realpath(plain, NULL);
    return g_strdup(real && g_strcmp0(real, real_plain) ? path : pf_path_shorten(home, plain));
}

static void show_plain_paths(const char *home, cJSON *records)
{
    cJSON *record, *source;
    cJSON_ArrayForEach (record, records) {
        cJSON_ArrayForEach (source, pf_json_get(record, "sourceDigest")) {
            g_autofree char *path = plain_path(home, pf_json_string(source, "path"));
            cJSON_SetValuestring(pf_json_get(source, "path"), path);
        }
    }
}

cJSON *pf_run_log(PfCall *call, GError **error)
{
    const char *since = pf_call_get(call, PF_OPT_SINCE);
    PfSearch search = {{call->args[0], pf_call_get(call, PF_OPT_SESSION), PF_ANY_USER},
                       pf_call_get(call, PF_OPT_GREP),
                       .limit = pf_call_get(call, PF_OPT_JSON) ? 0 : LOG_ENTRIES};
    if (!pf_call_number(call, PF_OPT_LIMIT, &search.limit, error))
        return NULL;
    if (pf_call_get(call, PF_OPT_FILE))
        return pf_run_versions(call, search.limit, error);
    if (since && !parse_when(since, &search.since_ms, error))
        return NULL;
    if (search.text && !*search.text)
        return pf_fail_null(error, PF_ERROR_USAGE, "--grep takes some text to look for");
    g_autoptr(GPtrArray) agents = search.text || since ? pf_strings_new() : NULL;
    cJSON *records = pf_history_search(history_of(call), search, agents, error);
    if (!records)
        return NULL;
    /* JSON has the records as they are stored. */
    if (!pf_call_get(call, PF_OPT_JSON))
        show_plain_paths(call->folders.home, records);
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "agent", call->args[0]);
    pf_json_put_int(report, "limit", search.limit);
    if (agents) {
        pf_strings_sort_unique(agents);
        pf_json_put_strings(report, "agents", agents);
    }
    cJSON_AddItemToObject(report, "records", records);
    return report;
}

void pf_print_limit(PfReport *out, const cJSON *report, const cJSON *list)
{
    if (list->child && cJSON_GetArraySize(list) == pf_json_int(report, "limit"))
        pf_report_line(out, PF_DIM, "--limit 0 shows all that are kept.");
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

static void print_time_and_hash(PfReport *out, const cJSON *record)
{
    pf_report_cell(out, PF_PLAIN, "%s", pf_word_time(pf_json_int(record, "timestampMs")).text);
    pf_report_cell(out, PF_ACCENT, "%.12s", pf_json_string(record, "promptHash"));
}

static void print_reader(PfReport *out, const cJSON *record)
{
    g_autofree char *reader = pf_describe_reader(record);
    pf_report_cell(out, PF_PLAIN, "%s", reader);
}

static void print_fleet(PfReport *out, const cJSON *records, const cJSON *agents)
{
    const cJSON *record;
    pf_report_table(out, "llll", "TIME HASH READER AGENT");
    cJSON_ArrayForEach (record, records) {
        const char *session = pf_json_string(record, "session");
        print_time_and_hash(out, record);
        print_reader(out, record);
        pf_report_cell(out, PF_PLAIN, "%s%s%s", pf_json_string(record, "agent"),
                       session ? ", turn in " : "", session ? session : "");
    }
    pf_report_table_end(out);
    if (!agents || !agents->child)
        return;
    g_autofree char *names = pf_report_join(agents);
    pf_report_gap(out);
    pf_report_line(out, PF_PLAIN, "%s: %s",
                   pf_word_plural(cJSON_GetArraySize(agents), "agent").text, names);
}

static void print_agent(PfReport *out, const cJSON *records)
{
    const cJSON *record;
    const cJSON *before = NULL;
    pf_report_table(out, "llrll", "TIME HASH BYTES READER CHANGE");
    cJSON_ArrayForEach (record, records) {
        const cJSON *sources = pf_json_get(record, "sourceDigest");
        const char *session = pf_json_string(record, "session");
        bool partial = pf_json_flag(record, "partial");
        g_autoptr(GString) note = g_string_new(NULL);
        if (session) {
            g_string_printf(note, "turn in %s", session);
        } else if (partial) {
            g_string_append(note, "without workspace text");
        } else if (before) {
            note_sources(note, "+", sources, before, true);
            note_sources(note, "-", before, sources, false);
        }
        before = session || partial ? before : sources;
        print_time_and_hash(out, record);
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_count(pf_json_int(record, "bytes")).text);
        print_reader(out, record);
        pf_report_cell(out, session ? PF_DIM : PF_PLAIN, "%s", note->str);
    }
    pf_report_table_end(out);
}

void pf_print_log(PfReport *out, const cJSON *report)
{
    const cJSON *records = pf_json_get(report, "records");
    const cJSON *agents = pf_json_get(report, "agents");
    const char *agent = pf_json_string(report, "agent");
    if (!records) {
        pf_print_versions(out, report);
        return;
    }
    if (!records->child)
        pf_report_line(out, PF_PLAIN, "No %sprompt%s%s is on record.", agents ? "such " : "",
                       agent ? " of " : "", agent ? agent : "");
    pf_print_limit(out, report, records);
    if (agent)
        print_agent(out, records);
    else
        print_fleet(out, records, agents);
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
    if (!pf_history_settle(history, error))
        return NULL;
    PfServed served = pf_history_served(history, agent);
    if (!served.since_ms)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "no prompt of %s is on record", agent);
    PfDigest earlier = g_str_equal(served.hash.hex, hash.hex)
                           ? pf_history_other_prompt(history, agent, hash.hex)
                           : served.hash;
    return *earlier.hex ? pf_history_text(history, earlier.hex, error) : pf_ref(now);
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
    g_autofree char *diff = pf_diff(old_label, old, new_label, new);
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

/* No message here may quote the text, which is often a secret. */
static cJSON *forget_text(PfCall *call, const char *given, GError **error)
{
    if (call->args[0])
        return pf_fail_null(error, PF_ERROR_USAGE,
                            "forget --containing takes one text, and no agent or session");
    bool piped = g_str_equal(given, "-");
    pf_auto(PfText) bytes =
        piped ? pf_read_argument(given, PF_MAX_SOURCE, error) : pf_text_new(given, strlen(given));
    PfText *decoded = bytes ? pf_decode(bytes, error) : NULL;
    if (!decoded)
        return NULL;
    size_t line_end =
        g_str_has_suffix(decoded->str, "\r\n") ? 2 : g_str_has_suffix(decoded->str, "\n");
    g_autofree char *text = g_strndup(decoded->str, decoded->len - (piped ? line_end : 0));
    pf_unref(decoded);
    if (!text[strspn(text, " \t\r\n")])
        return pf_fail_null(error, PF_ERROR_USAGE, "--containing takes a text that is not blank");
    return pf_service_forget_text(pf_call_service(call), text, error);
}

cJSON *pf_run_forget(PfCall *call, GError **error)
{
    int64_t count = 0;
    if (pf_call_get(call, PF_OPT_CONTAINING))
        return forget_text(call, pf_call_get(call, PF_OPT_CONTAINING), error);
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

static void print_erased(PfReport *out, const cJSON *report)
{
    static const char *const kinds[][2] = {
        {"records", "record"},
        {"versions", "version"},
        {"lastGoodCopies", "last good value"},
        {"ruleChanges", "rule change"},
        {"logLines", "log line"},
    };
    if (!pf_json_int(report, "erased"))
        pf_report_line(out, PF_WARN, "Nothing on record holds that text.");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (pf_json_int(report, kinds[i][0]))
            pf_report_line(out, PF_PLAIN, "Erased %s.",
                           pf_word_plural(pf_json_int(report, kinds[i][0]), kinds[i][1]).text);
    pf_report_list(out, PF_PLAIN, "Deleted these corrupt files",
                   pf_json_get(report, "deletedFiles"));
}

void pf_print_forget(PfReport *out, const cJSON *report)
{
    if (!pf_json_get(report, "session")) {
        print_erased(out, report);
        return;
    }
    pf_report_line(out, PF_PLAIN, "Erased %s of %s in the session %s.",
                   pf_word_plural(pf_json_int(report, "erased"), "record").text,
                   pf_json_string(report, "agent"), pf_json_string(report, "session"));
}
