/* Puts served prompts on record. */
#include "service/moved.h"
#include "service/state.h"

void pf_prompt_prepare(PfPrompt *prompt)
{
    if (prompt->sources)
        return;
    g_autoptr(cJSON) list = pf_build_sources(prompt->build);
    pf_text_keep_once(&prompt->sources, pf_text_from(cJSON_PrintUnformatted(list)));
}

static bool write_record(PfService *service, PfPrompt *prompt)
{
    const PfPrompt *base = prompt->base ? prompt->base : prompt;
    pf_prompt_prepare(prompt);
    const PfText *sources = prompt->sources;
    PfRecord record = {
        .agent = prompt->build->agent,
        .session = prompt->session ? prompt->session : PF_NO_SESSION,
        .uid = prompt->uid,
        .time_ms = pf_wall_time() / PF_MS,
        .hash = prompt->build->hash.hex,
        .text = prompt->build->text->str,
        .sources = sources->str,
        .base_hash = base->build->hash.hex,
        .base_len = base->build->text->len,
        .base_changed = base->changed,
        .forget_mark = prompt->stamp->forget_mark,
    };
    return pf_history_add(service->history, &record);
}

static bool needs_record(const PfPrompt *prompt, uint64_t era)
{
    uint64_t recorded = prompt->stamp->recorded;
    return !recorded || (!prompt->session && recorded != era);
}

void pf_service_serve(PfService *service, PfPrompt *prompt)
{
    uint64_t era = pf_history_era(service->history);
    service->served++;
    if (!needs_record(prompt, era))
        return;
    PF_LOCK(&prompt->stamp->recording);
    if (needs_record(prompt, era) && write_record(service, prompt))
        prompt->stamp->recorded = era;
    service->unrecorded += needs_record(prompt, era);
}

void pf_service_flush(PfService *service, GPtrArray *problems)
{
    pf_history_problems(service->history, problems);
    pf_journal_problems(service->journal, problems);
    pf_last_good_problems(service->last_good, problems);
    pf_moved_note_home(&service->folders);
}
