/* The commands that change rules, and the log of those changes. */
#include "base/path.h"
#include "cli/cli.h"
#include "cli/review.h"

#include <stdlib.h>

#define CHANGES_SHOWN 20 /* of one import or undo */
#define LOG_ENTRIES 50

/* Takes `deltas`. */
static cJSON *report_change(PfCall *call, GPtrArray *taken, GError **error)
{
    g_autoptr(GPtrArray) deltas = taken;
    if (!deltas)
        return NULL;
    g_autoptr(cJSON) report = cJSON_CreateObject();
    cJSON_AddBoolToObject(report, "dryRun", call->caller.dry_run);
    cJSON_AddItemToObject(report, "changes", pf_deltas_to_json(deltas));
    if (!call->caller.dry_run)
        return g_steal_pointer(&report);

    g_autoptr(cJSON) preview = pf_service_preview(call->service, &call->caller, deltas, error);
    if (!preview)
        return NULL;
    cJSON_AddItemToObject(report, "agents", cJSON_DetachItemFromObject(preview, "agents"));
    cJSON_AddItemToObject(report, "differences", cJSON_DetachItemFromObject(preview, "changes"));
    return g_steal_pointer(&report);
}

cJSON *pf_change_rules(PfCall *call, const PfEdit *edits, size_t count, GError **error)
{
    call->caller.dry_run = pf_call_get(call, PF_OPT_DRY_RUN);
    return report_change(
        call, pf_service_change_rules(pf_call_service(call), &call->caller, edits, count, error),
        error);
}

static cJSON *change_named(PfCall *call, PfEdit edit, GError **error)
{
    const char *router = pf_call_get(call, PF_OPT_ROUTER);
    g_autofree char *name = g_strconcat(router, ":", pf_call_get(call, PF_OPT_KEY), NULL);
    if (strchr(router, ':'))
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "a router's name has no colon; the rest is the key");
    edit.name = name;
    return pf_change_rules(call, &edit, 1, error);
}

/* A path starts at the current folder, but for an MCP caller, who has none, at the home. */
char *pf_path_to_store(const PfCall *call, const char *file)
{
    const char *home = call->folders.home;
    if (call->caller.confined)
        return g_strdup(pf_path_shorten(home, file));
    g_autofree char *here = realpath(".", NULL);
    g_autofree char *expanded = pf_path_expand(here ? here : ".", file);
    g_autofree char *path = g_canonicalize_filename(expanded, NULL);
    g_autofree char *real_home = realpath(home, NULL);
    const char *inside = pf_path_shorten(home, path);
    return g_strdup(inside == path && real_home ? pf_path_shorten(real_home, path) : inside);
}

cJSON *pf_run_add(PfCall *call, GError **error)
{
    g_autoptr(GPtrArray) paths = pf_strings_new();
    PF_EACH (char, file, call->values[PF_OPT_FILE]) {
        g_autofree char *path = pf_path_to_store(call, file);
        char *entry = pf_entry_format(path, pf_call_all(call, PF_OPT_IF),
                                      pf_call_all(call, PF_OPT_UNLESS), error);
        if (!entry)
            return NULL;
        g_ptr_array_add(paths, entry);
    }
    PfEditKind kind = pf_call_get(call, PF_OPT_APPEND) ? PF_EDIT_APPEND : PF_EDIT_SET;
    return change_named(call, (PfEdit){.kind = kind, .paths = (char **)paths->pdata}, error);
}

cJSON *pf_run_remove(PfCall *call, GError **error)
{
    return change_named(call, (PfEdit){.kind = PF_EDIT_REMOVE}, error);
}

cJSON *pf_run_undo(PfCall *call, GError **error)
{
    int64_t to = -1;
    call->caller.dry_run = pf_call_get(call, PF_OPT_DRY_RUN);
    if (!pf_call_number(call, PF_OPT_TO, &to, error))
        return NULL;
    return report_change(call, pf_service_undo(pf_call_service(call), &call->caller, to, error),
                         error);
}

static void print_deltas(PfReport *out, const char *indent, const cJSON *changes)
{
    int shown = 0;
    const cJSON *delta = changes->child;
    for (; delta && shown < CHANGES_SHOWN; delta = delta->next, shown++) {
        const char *rule = pf_json_string(delta, "rule");
        g_autofree char *before = pf_report_join(pf_json_get(delta, "before"));
        g_autofree char *after = pf_report_join(pf_json_get(delta, "after"));
        if (!pf_json_get(delta, "before"))
            pf_report_line(out, PF_GOOD, "%sadded   %s -> %s", indent, rule, after);
        else if (!pf_json_get(delta, "after"))
            pf_report_line(out, PF_BAD, "%sremoved %s (was %s)", indent, rule, before);
        else
            pf_report_line(out, PF_WARN, "%schanged %s -> %s (was %s)", indent, rule, after,
                           before);
    }
    if (delta)
        pf_report_line(out, PF_DIM, "%sand %s more, %s changes in all; --json lists them all",
                       indent, pf_word_count(cJSON_GetArraySize(changes) - shown).text,
                       pf_word_count(cJSON_GetArraySize(changes)).text);
}

void pf_print_change(PfReport *out, const cJSON *report)
{
    const cJSON *changes = pf_json_get(report, "changes");
    const cJSON *agents = pf_json_get(report, "agents");
    if (!changes->child)
        pf_report_line(out, PF_PLAIN, "The rules are like that already.");
    print_deltas(out, agents ? "would have " : "", changes);
    if (!agents)
        return;
    pf_print_differences(out, pf_json_get(report, "differences"));
    pf_report_gap(out);
    pf_report_line(out, PF_BOLD, "Dry run: the prompt of %s would change.",
                   pf_word_plural(cJSON_GetArraySize(agents), "agent").text);
}

cJSON *pf_run_rule_log(PfCall *call, GError **error)
{
    int64_t limit = pf_call_get(call, PF_OPT_JSON) ? 0 : LOG_ENTRIES;
    cJSON *entries = pf_call_number(call, PF_OPT_LIMIT, &limit, error)
                         ? pf_service_rule_log(pf_call_service(call), limit, error)
                         : NULL;
    cJSON *report = entries ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToObject(report, "entries", entries);
    return report;
}

void pf_print_rule_log(PfReport *out, const cJSON *report)
{
    const cJSON *entries = pf_json_get(report, "entries");
    const cJSON *entry;
    if (!entries->child)
        pf_report_line(out, PF_PLAIN, "No change to the rules is on record.");
    else if (pf_json_int(entries->child, "id") > 1)
        pf_report_line(out, PF_DIM, "--limit 0 shows all that are kept.");
    cJSON_ArrayForEach (entry, entries) {
        const char *who = pf_json_string(entry, "who");
        pf_report_line(out, PF_BOLD, "%-5d %s  %s%s%s", (int)pf_json_int(entry, "id"),
                       pf_word_time(pf_json_int(entry, "timestampMs")).text, who ? who : "",
                       who ? ", by " : "", pf_json_string(entry, "via"));
        print_deltas(out, "      ", pf_json_get(entry, "changes"));
    }
}
