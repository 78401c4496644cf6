#include "service/problemlog.h"

#include "base/log.h"

#define LINES_AT_ONCE 20 /* one fault can give each of 10,000 agents a problem of its own */

struct PfProblemLog {
    _Atomic int64_t due;
    pthread_mutex_t lock; /* guards the next */
    GPtrArray *current;   /* sorted */
};

static void log_clear(void *data)
{
    g_ptr_array_unref(((PfProblemLog *)data)->current);
}

PfProblemLog *pf_problem_log_new(void)
{
    PfProblemLog *log = pf_new(PfProblemLog, log_clear);
    log->current = pf_strings_new();
    return log;
}

bool pf_problem_log_is_due(const PfProblemLog *log)
{
    return pf_now() >= log->due;
}

/* Logs each of the sorted `problems` that is not among the sorted `others`. */
static void log_difference(const char *word, const GPtrArray *problems, const GPtrArray *others)
{
    guint count = 0;
    guint at = 0;
    PF_EACH (char, problem, problems) {
        while (at < others->len && strcmp(others->pdata[at], problem) < 0)
            at++;
        if ((at == others->len || !g_str_equal(others->pdata[at], problem)) &&
            count++ < LINES_AT_ONCE)
            pf_log("%s: %s", word, problem);
    }
    if (count > LINES_AT_ONCE)
        pf_log("%s: and %u more", word, count - LINES_AT_ONCE);
}

void pf_problem_log_update(PfProblemLog *log, GPtrArray *problems)
{
    pf_strings_sort_unique(problems);
    PF_LOCK(&log->lock);
    log_difference("solved", log->current, problems);
    log_difference("problem", problems, log->current);
    pf_set(&log->current, g_ptr_array_ref(problems), g_ptr_array_unref);
    log->due = pf_now() + 9 * PF_SECOND / 10;
}
