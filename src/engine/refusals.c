/* The latest operations that were refused, since an errno alone does not say why. */
#include "engine/state.h"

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

void pf_engine_note_refusal(PfEngine *engine, uid_t uid, const char *what, const GError *why)
{
    g_autofree char *text = g_strdup_printf("%s: %s", what, why->message);
    Refusal *refusal = pf_new(Refusal, refusal_clear);
    *refusal = (Refusal){g_get_real_time() / PF_MS, uid, pf_printable(text, "")};
    engine->refused++;
    PF_LOCK(&engine->lock);
    g_queue_push_tail(&engine->refusals, refusal);
    if (engine->refusals.length > REFUSALS_KEPT)
        pf_unref(g_queue_pop_head(&engine->refusals));
}

GPtrArray *pf_engine_refusals(PfEngine *engine, uid_t uid)
{
    GPtrArray *lines = pf_strings_new();
    PF_LOCK(&engine->lock);
    for (GList *link = engine->refusals.head; link; link = link->next) {
        const Refusal *refusal = link->data;
        if (uid == PF_ANY_USER || uid == refusal->uid)
            pf_strings_add(lines, "%s %s", pf_word_time(refusal->time_ms).text, refusal->text);
    }
    return lines;
}
