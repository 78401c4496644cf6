/* Puts served prompts on record. */
#include "engine/moved.h"
#include "engine/state.h"

void pf_prompt_prepare(PfPrompt *prompt)
{
    if (prompt->sources)
        return;
    g_autoptr(cJSON) list = pf_build_sources(prompt->build);
    pf_text_keep_once(&prompt->sources, pf_text_from(cJSON_PrintUnformatted(list)));
}

static bool write_record(PfEngine *engine, PfPrompt *prompt)
{
    const PfPrompt *base = prompt->base ? prompt->base : prompt;
    pf_prompt_prepare(prompt);
    const PfText *sources = prompt->sources;
    PfRecord record = {
        .agent = prompt->build->agent,
        .session = prompt->session ? prompt->session : PF_NO_SESSION,
        .uid = prompt->uid,
        .time_ms = g_get_real_time() / PF_MS,
        .hash = prompt->build->hash.hex,
        .text = prompt->build->text->str,
        .sources = sources->str,
        .base_hash = base->build->hash.hex,
        .base_len = base->build->text->len,
        .base_changed = base->changed,
        .forget_mark = prompt->stamp->forget_mark,
    };
    return pf_history_add(engine->history, &record);
}

static bool needs_record(const PfPrompt *prompt, uint64_t era)
{
    uint64_t recorded = prompt->stamp->recorded;
    return !recorded || (!prompt->session && recorded != era);
}

void pf_engine_serve(PfEngine *engine, PfPrompt *prompt)
{
    uint64_t era = pf_history_era(engine->history);
    engine->served++;
    if (!needs_record(prompt, era))
        return;
    PF_LOCK(&prompt->stamp->recording);
    if (needs_record(prompt, era) && write_record(engine, prompt))
        prompt->stamp->recorded = era;
    engine->unrecorded += needs_record(prompt, era);
}

void pf_engine_flush(PfEngine *engine, GPtrArray *problems)
{
    pf_history_problems(engine->history, problems);
    pf_journal_problems(engine->journal, problems);
    pf_moved_note_home(&engine->folders);
}
