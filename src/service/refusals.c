#include "service/refusals.h"

#include "base/log.h"
#include "base/report.h"
#include "history/history.h"

#define MAX_REFUSALS 100

struct PfRefusals {
    _Atomic int64_t count;
    pthread_mutex_t lock; /* guards the next */
    GQueue latest;
};

typedef struct {
    uid_t uid;
    char line[];
} Refusal;

/* The log gets only the kind, since the message may quote what was written. */
static const char *const kinds[] = {
    [PF_ERROR_INVALID] = "invalid",     [PF_ERROR_NOT_FOUND] = "not found",
    [PF_ERROR_EXISTS] = "exists",       [PF_ERROR_DENIED] = "not allowed",
    [PF_ERROR_READ_ONLY] = "read-only", [PF_ERROR_TOO_BIG] = "too big",
    [PF_ERROR_FULL] = "no room",        [PF_ERROR_BUSY] = "busy",
};

static void refusals_clear(void *data)
{
    g_queue_clear_full(&((PfRefusals *)data)->latest, g_free);
}

PfRefusals *pf_refusals_new(void)
{
    return pf_new(PfRefusals, refusals_clear);
}

void pf_refusals_add(PfRefusals *refusals, uid_t uid, const char *what, const GError *why)
{
    g_autofree char *text =
        g_strdup_printf("%s %s: %s", pf_word_time(pf_wall_time() / PF_MS).text, what, why->message);
    g_autofree char *line = pf_printable(text, "");
    Refusal *refusal = g_malloc(sizeof *refusal + strlen(line) + 1);
    refusal->uid = uid;
    g_stpcpy(refusal->line, line);
    refusals->count++;
    const char *kind = (size_t)why->code < G_N_ELEMENTS(kinds) ? kinds[why->code] : NULL;
    pf_log("refused: %s, by uid %u: %s", what, uid, kind ? kind : "failed");
    PF_LOCK(&refusals->lock);
    g_queue_push_tail(&refusals->latest, refusal);
    if (refusals->latest.length > MAX_REFUSALS)
        g_free(g_queue_pop_head(&refusals->latest));
}

GPtrArray *pf_refusals_list(PfRefusals *refusals, uid_t uid)
{
    GPtrArray *lines = pf_strings_new();
    PF_LOCK(&refusals->lock);
    for (GList *link = refusals->latest.head; link; link = link->next) {
        const Refusal *refusal = link->data;
        if (uid == PF_ANY_USER || uid == refusal->uid)
            g_ptr_array_add(lines, g_strdup(refusal->line));
    }
    return lines;
}

int64_t pf_refusals_count(const PfRefusals *refusals)
{
    return refusals->count;
}
