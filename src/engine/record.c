/* Puts served prompts on record. While the history cannot be written, records wait in memory. */
#include "engine/state.h"

#define MAX_BACKLOG (32 * PF_MIB)
#define FLUSH_PATIENCE (2 * PF_SECOND)

/* A shared value. */
typedef struct {
    PfPrompt *prompt;
    int64_t time_ms;
} Pending;

static void pending_clear(void *data)
{
    pf_unref(((Pending *)data)->prompt);
}

static bool write_record(PfEngine *engine, const PfPrompt *prompt, int64_t time_ms, GError **error)
{
    const PfPrompt *base = prompt->base ? prompt->base : prompt;
    g_autoptr(cJSON) list = pf_build_sources(prompt->build);
    pf_auto(PfText) sources = pf_json_print(list, false);
    PfRecord record = {
        .agent = prompt->build->agent,
        .session = prompt->session,
        .uid = prompt->uid,
        .time_ms = time_ms,
        .hash = prompt->build->hash.hex,
        .text = prompt->build->text,
        .base_hash = base->build->hash.hex,
        .base = base->build->text,
        .base_changed = base->changed,
        .sources = sources,
    };
    return pf_history_add(engine->history, &record, error);
}

/* Call with `recording` held. */
static bool drain(PfEngine *engine, GError **error)
{
    for (Pending *oldest; (oldest = g_queue_peek_head(&engine->backlog));) {
        if (!write_record(engine, oldest->prompt, oldest->time_ms, error))
            return false;
        engine->backlog_bytes -= pf_prompt_weight(oldest->prompt);
        pf_unref(g_queue_pop_head(&engine->backlog));
    }
    return true;
}

static bool needs_record(PfEngine *engine, const PfPrompt *prompt)
{
    uint64_t recorded = prompt->stamp->recorded;
    return !recorded || (!prompt->session && recorded != pf_history_era(engine->history));
}

void pf_engine_serve(PfEngine *engine, PfPrompt *prompt)
{
    engine->served++;
    if (!needs_record(engine, prompt))
        return;
    PF_LOCK(&engine->recording);
    if (!needs_record(engine, prompt))
        return;
    if (engine->backlog_bytes > MAX_BACKLOG && !drain(engine, NULL)) {
        engine->unrecorded++;
        return;
    }
    Pending *pending = pf_new(Pending, pending_clear);
    *pending = (Pending){pf_ref(prompt), g_get_real_time() / PF_MS};
    g_queue_push_tail(&engine->backlog, pending);
    engine->backlog_bytes += pf_prompt_weight(prompt);

    /* A corrupt file has just been set aside, so the second try gets a new one. */
    g_autoptr(GError) error = NULL;
    if (!drain(engine, &error) && error->code == PF_ERROR_INVALID)
        drain(engine, NULL);
    prompt->stamp->recorded = pf_history_era(engine->history);
}

bool pf_backlog_retry(PfEngine *engine, GError **error)
{
    PF_LOCK(&engine->recording);
    return drain(engine, error);
}

void pf_record_problems(PfEngine *engine, GPtrArray *problems)
{
    pf_backlog_retry(engine, NULL);
    pf_history_problems(engine->history, problems);
    pf_journal_problems(engine->journal, problems);
}

void pf_engine_flush(PfEngine *engine, GPtrArray *problems)
{
    for (int64_t deadline = g_get_monotonic_time() + FLUSH_PATIENCE;; g_usleep(PF_MS)) {
        g_autoptr(GError) error = NULL;
        if (pf_backlog_retry(engine, &error) || error->code != PF_ERROR_BUSY ||
            g_get_monotonic_time() > deadline)
            break;
    }
    pf_record_problems(engine, problems);
}
