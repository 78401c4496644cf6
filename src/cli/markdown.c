/* A review as Markdown. All that a user wrote stands in code, where it means nothing. */
#include "cli/review.h"

#define AGENTS_SHOWN 200

/* More backticks than any run in `text`, and at least `least`. */
static char *fence_for(const char *text, size_t least)
{
    for (const char *at = text; (at = strchr(at, '`'));) {
        size_t run = strspn(at, "`");
        least = MAX(least, run + 1);
        at += run;
    }
    return g_strnfill(least, '`');
}

static void put_span(GString *out, const char *text)
{
    g_autofree char *safe = pf_printable(text, "");
    g_autofree char *fence = fence_for(safe, 1);
    const char *pad = fence[1] ? " " : "";
    g_string_append_printf(out, "%s%s%s%s%s", fence, pad, safe, pad, fence);
}

static void put_block(GString *out, const char *language, const char *lines)
{
    g_autofree char *safe = pf_printable(lines, "\n\t");
    g_autofree char *fence = fence_for(safe, 3);
    g_string_append_printf(out, "\n%s%s\n%s%s\n", fence, language, safe, fence);
}

/* Ends a heading with the number of agents, and lists them. */
static void put_agents(GString *out, const cJSON *agents)
{
    int count = cJSON_GetArraySize(agents);
    g_string_append_printf(out, "%s\n\n", pf_word_plural(count, "agent").text);
    const cJSON *agent = agents->child;
    for (int i = 0; agent && i < AGENTS_SHOWN; i++, agent = agent->next)
        put_span(g_string_append(out, i ? ", " : ""), agent->valuestring);
    if (agent)
        g_string_append_printf(out, " and %s more", pf_word_count(count - AGENTS_SHOWN).text);
    g_string_append_c(out, '\n');
}

static void put_messages(GString *out, const char *title, const cJSON *messages)
{
    if (messages->child)
        g_string_append_printf(out, "\n### %s\n\n", title);
    for (const cJSON *message = messages->child; message; message = message->next) {
        put_span(g_string_append(out, "- "), message->valuestring);
        g_string_append_c(out, '\n');
    }
}

char *pf_review_markdown(const cJSON *report)
{
    g_autofree char *summary = pf_review_summary(report);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "## Prompt review\n\n%s\n", summary);
    put_messages(out, "New problems", pf_json_get(report, "problems"));
    put_messages(out, "Warnings", pf_json_get(report, "warnings"));
    if (pf_json_get(report, "added")->child)
        put_agents(g_string_append(out, "\n### Added "), pf_json_get(report, "added"));
    if (pf_json_get(report, "removed")->child)
        put_agents(g_string_append(out, "\n### Removed "), pf_json_get(report, "removed"));
    const cJSON *change;
    cJSON_ArrayForEach (change, pf_json_get(report, "changes")) {
        const char *when = pf_json_string(change, "when");
        g_string_append(out, when ? "\n### Turns with " : "\n### The prompt");
        if (when)
            put_span(out, when);
        put_agents(g_string_append(out, when ? ", of " : " of "), pf_json_get(change, "agents"));
        put_block(out, "diff", pf_json_string(change, "diff"));
    }
    return g_string_free(out, false);
}
