/* The latest operations that were refused, since an errno alone does not say why. */
#include "service/state.h"

#define REFUSALS_KEPT 100

/* A shared value. */
typedef struct {
    int64_t time_ms;
    uid_t uid;
    char *text;
} Refusal;

static void refusal_clear(void *data)
{
    g_free(((Refusal *)data)->text);
}

void pf_service_note_refusal(PfService *service, uid_t uid, const char *what, const GError *why)
{
    g_autofree char *text = g_strdup_printf("%s: %s", what, why->message);
    Refusal *refusal = pf_new(Refusal, refusal_clear);
    *refusal = (Refusal){pf_wall_time() / PF_MS, uid, pf_printable(text, "")};
    service->refused++;
    PF_LOCK(&service->lock);
    g_queue_push_tail(&service->refusals, refusal);
    if (service->refusals.length > REFUSALS_KEPT)
        pf_unref(g_queue_pop_head(&service->refusals));
}

GPtrArray *pf_service_refusals(PfService *service, uid_t uid)
{
    GPtrArray *lines = pf_strings_new();
    PF_LOCK(&service->lock);
    for (GList *link = service->refusals.head; link; link = link->next) {
        const Refusal *refusal = link->data;
        if (uid == PF_ANY_USER || uid == refusal->uid)
            pf_strings_add(lines, "%s %s", pf_word_time(refusal->time_ms).text, refusal->text);
    }
    return lines;
}
