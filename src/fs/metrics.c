#include "fs/metrics.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdatomic.h>

#define PREFIX "prismfacet_"

typedef struct {
    const char *key; /* among the status's counters */
    const char *name;
    const char *help;
} Figure;

static const Figure figures[] = {
    {"problems", "problems", "Problems that the status reports."},
    {"warnings", "warnings", "Warnings that the status reports."},
    {"agents", "agents", "Agents that the home names."},
    {"rules", "rules", "Rules in force."},
    {"sessions", "sessions", "Sessions that the daemon holds."},
    {"trials", "trials", "Trials in the home."},
    {"served", "prompts_served_total", "Prompts served."},
    {"turns", "turns_served_total", "Prompts served for a turn of a session."},
    {"builds", "builds_total", "Prompts built."},
    {"ruleWrites", "rule_writes_total", "Changes to the rules made through the mount."},
    {"refused", "refusals_total", "Operations refused."},
    {"unrecorded", "unrecorded_total", "Prompts served that are not on record."},
};

/* The upper end of each bucket. One more bucket takes the rest. */
static const int64_t bounds[] = {100, PF_MS, 10 * PF_MS, 100 * PF_MS, PF_SECOND, 10 * PF_SECOND};
#define BOUNDS G_N_ELEMENTS(bounds)

static struct {
    const char *name;
    const char *help;
    _Atomic int64_t sum, buckets[BOUNDS + 1];
} histograms[PF_TIMED_KINDS] = {
    [PF_TIMED_OPEN] = {"open_duration_seconds", "Time to build and record a prompt for an open."},
    [PF_TIMED_ASK] = {"ask_duration_seconds", "Time from a request on ask to its answer."},
};

void pf_metrics_observe(PfTimed what, int64_t duration)
{
    size_t bucket = 0;
    while (bucket < BOUNDS && duration > bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histograms[what].buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histograms[what].sum, duration, memory_order_relaxed);
}

static void put_heading(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help,
                           name, type);
}

/* As Prometheus has it, a counter's name ends in _total. */
static void put_number(GString *out, const char *name, const char *help, int64_t value)
{
    put_heading(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
    g_string_append_printf(out, PREFIX "%s %" PRId64 "\n", name, value);
}

/* With a decimal point in any locale. */
static const char *in_seconds(char text[G_ASCII_DTOSTR_BUF_SIZE], int64_t duration)
{
    return g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", (double)duration / PF_SECOND);
}

static void put_histogram(GString *out, PfTimed what)
{
    const char *name = histograms[what].name;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    int64_t count = 0;
    put_heading(out, name, "histogram", histograms[what].help);
    for (size_t i = 0; i <= BOUNDS; i++) {
        count += histograms[what].buckets[i];
        g_string_append_printf(out, PREFIX "%s_bucket{le=\"%s\"} %" PRId64 "\n", name,
                               i < BOUNDS ? in_seconds(text, bounds[i]) : "+Inf", count);
    }
    g_string_append_printf(out, PREFIX "%s_sum %s\n" PREFIX "%s_count %" PRId64 "\n", name,
                           in_seconds(text, histograms[what].sum), name, count);
}

PfText *pf_metrics_print(const cJSON *status)
{
    GString *out = g_string_new(NULL);
    put_heading(out, "build_info", "gauge", "The daemon's version, as a label.");
    g_string_append_printf(out, PREFIX "build_info{version=\"%s\"} 1\n",
                           pf_json_string(status, "version"));
    put_number(out, "start_time_seconds", "When this daemon started, since 1970.",
               pf_json_int(status, "startedMs") * PF_MS / PF_SECOND);
    put_number(out, "daemon_restarts_total", "Daemons that served this mount before this one.",
               pf_json_int(status, "restarts"));
    put_number(out, "healthy", "1 if there is no problem, or else 0.",
               pf_json_flag(status, "healthy"));
    const cJSON *counters = pf_json_get(status, "counters");
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        put_number(out, figures[i].name, figures[i].help, pf_json_int(counters, figures[i].key));
    for (PfTimed what = 0; what < PF_TIMED_KINDS; what++)
        put_histogram(out, what);
    return pf_text_take(out);
}
