#include "compose/explain.h"

#define BAR_WIDTH 10

static const char *text_or(const cJSON *object, const char *key, const char *fallback)
{
    const char *text = pf_json_string(object, key);
    return text ? text : fallback;
}

static void put_key(PfReport *report, const char *router, const char *key, const char *files)
{
    pf_report_cell(report, PF_PLAIN, "%s", router);
    pf_report_cell(report, *key == '(' ? PF_DIM : PF_ACCENT, "%s", key);
    pf_report_cell(report, *files ? PF_PLAIN : PF_DIM, "%s",
                   *files || *key == '(' ? files : "(no rule)");
}

static void explain_routers(PfReport *report, const cJSON *routers)
{
    const cJSON *router;
    const cJSON *key;
    pf_report_table(report, "lll", "ROUTER KEY FILES");
    cJSON_ArrayForEach (router, routers) {
        const char *name = pf_json_string(router, "name");
        const cJSON *keys = pf_json_get(router, "keys");
        if (!keys->child)
            put_key(report, name, pf_json_get(router, "error") ? "(failed)" : "(no key)", "");
        cJSON_ArrayForEach (key, keys) {
            g_autofree char *files = pf_report_join(pf_json_get(key, "files"));
            put_key(report, key == keys->child ? name : "", pf_json_string(key, "key"), files);
        }
    }
    pf_report_table_end(report);
}

static char *label_of(const cJSON *part)
{
    const char *section = pf_json_string(part, "section");
    const char *name = pf_json_string(part, "name");
    const char *prefix = g_str_equal(section, "projects")  ? "project "
                         : g_str_equal(section, "history") ? "chat: "
                                                           : "";
    return g_strconcat(prefix, name, NULL);
}

static void explain_part(PfReport *report, const cJSON *part, int64_t total)
{
    int64_t chars = pf_json_int(part, "chars");
    int64_t filled = (chars * BAR_WIDTH + total - 1) / total;
    g_autofree char *label = label_of(part);
    g_autoptr(GString) bar = g_string_new(NULL);
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append(bar, i < filled ? "█" : "·");
    g_autoptr(GString) files = g_string_new(text_or(part, "path", ""));
    const cJSON *include;
    cJSON_ArrayForEach (include, pf_json_get(part, "includes"))
        g_string_append_printf(files, " + %s", pf_json_string(include, "path"));

    bool whole = g_str_equal(pf_json_string(part, "status"), "included");
    pf_report_cell(report, PF_DIM, "%d-%d", (int)pf_json_int(part, "firstLine"),
                   (int)pf_json_int(part, "lastLine"));
    pf_report_cell(report, PF_PLAIN, "%s", pf_word_count(chars).text);
    pf_report_cell(report, whole ? PF_ACCENT : PF_WARN, "%s", bar->str);
    pf_report_cell(report, PF_PLAIN, "%s%s", label, pf_json_flag(part, "turn") ? " (turn)" : "");
    pf_report_cell(report, PF_PLAIN, "%s", files->str);
}

static void explain_note(PfReport *report, const cJSON *part)
{
    const char *status = pf_json_string(part, "status");
    const char *path = pf_json_string(part, "path");
    g_autofree char *label = label_of(part);
    pf_report_cell(report, g_str_equal(status, "marker") ? PF_BAD : PF_WARN, "%s", status);
    pf_report_cell(report, PF_PLAIN, "%s", label);
    pf_report_cell(report, PF_PLAIN, "%s%s%s", path ? path : "", path ? ": " : "",
                   pf_json_string(part, "reason"));
}

static void explain_front_matter(PfReport *report, const cJSON *part)
{
    const cJSON *block;
    cJSON_ArrayForEach (block, pf_json_get(part, "frontMatter")) {
        pf_report_gap(report);
        pf_report_line(report, PF_BOLD, "Dropped as front matter: %s, lines %d-%d",
                       pf_json_string(block, "path"), (int)pf_json_int(block, "firstLine"),
                       (int)pf_json_int(block, "lastLine"));
        if (pf_json_string(block, "text"))
            pf_report_verbatim(report, PF_DIM, pf_json_string(block, "text"));
    }
}

static void explain_conversation(PfReport *report, const cJSON *build)
{
    if (pf_json_string(build, "earlierBase"))
        pf_report_line(report, PF_ACCENT,
                       "base %.12s, which this conversation keeps; the agent's has changed since",
                       pf_json_string(build, "earlierBase"));
    const cJSON *topic;
    cJSON_ArrayForEach (topic, pf_json_get(build, "carried"))
        pf_report_line(report, PF_ACCENT, "carried over: %s, from %s ago", topic->string,
                       pf_word_plural(topic->valueint, "turn").text);
}

void pf_explain(PfReport *report, const cJSON *build)
{
    const cJSON *parts = pf_json_get(build, "parts");
    const cJSON *part;
    int64_t chars = pf_json_int(build, "chars");
    pf_report_line(report, PF_BOLD, "%s: %s characters, about %s tokens (estimated)",
                   pf_json_string(build, "agent"), pf_word_count(chars).text,
                   pf_word_count(pf_json_int(build, "estimatedTokens")).text);
    pf_report_line(report, PF_DIM, "hash %.12s, layout %s", pf_json_string(build, "promptHash"),
                   pf_json_string(build, "layout"));
    pf_report_line(report, PF_DIM, "home %s", pf_json_string(build, "home"));
    g_autofree char *trials = pf_report_join(pf_json_get(build, "trials"));
    if (*trials)
        pf_report_line(report, PF_ACCENT, "trials: %s", trials);
    explain_conversation(report, build);
    explain_routers(report, pf_json_get(build, "routers"));

    pf_report_table(report, "rrlll", "LINES CHARS SIZE PART FILE");
    cJSON_ArrayForEach (part, parts)
        if (chars && pf_json_int(part, "bytes"))
            explain_part(report, part, chars);
    pf_report_table_end(report);

    pf_report_table(report, "lll", "NOTE PART WHY");
    cJSON_ArrayForEach (part, parts)
        if (pf_json_get(part, "reason"))
            explain_note(report, part);
    pf_report_table_end(report);
    cJSON_ArrayForEach (part, parts)
        explain_front_matter(report, part);
    pf_report_list(report, PF_BAD, "Problems", pf_json_get(build, "problems"));
}
