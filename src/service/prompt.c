#include "service/prompt.h"

PfStamp *pf_stamp_new(const PfDigest *hash, int64_t changed)
{
    PfStamp *stamp = pf_new(PfStamp, NULL);
    stamp->hash = *hash;
    stamp->changed = changed;
    return stamp;
}

static void prompt_clear(void *data)
{
    PfPrompt *prompt = data;
    pf_unref(prompt->build);
    g_free(prompt->session);
    pf_unref(prompt->stamp);
    pf_unref(prompt->json);
}

PfPrompt *pf_prompt_new(PfBuild *build, PfStamp *stamp, const char *session, uid_t uid,
                        const PfPrompt *base)
{
    PfPrompt *prompt = pf_new(PfPrompt, prompt_clear);
    *prompt = (PfPrompt){
        .build = pf_ref(build),
        .changed = stamp->changed,
        .session = g_strdup(session),
        .uid = uid,
        .base_changed = base ? base->changed : stamp->changed,
        .stamp = pf_ref(stamp),
    };
    return prompt;
}

cJSON *pf_prompt_to_json(const PfPrompt *prompt)
{
    cJSON *json = pf_build_to_json(prompt->build);
    pf_json_put(json, "session", prompt->session);
    pf_json_put(json, "home", prompt->build->home);
    pf_json_put_int(json, "timestampMs", prompt->changed / PF_MS);
    return json;
}

/* A turn's is stored, as the kernel asks for a new file twice. An agent's would double the cache.
 */
PfText *pf_prompt_json_text(PfPrompt *prompt)
{
    if (prompt->json)
        return pf_retain(prompt->json);
    g_autoptr(cJSON) json = pf_prompt_to_json(prompt);
    if (!prompt->session)
        return pf_json_print(json, true);
    return pf_retain(pf_text_keep_once(&prompt->json, pf_json_print(json, false)));
}

/* NULL if there are none, as for most prompts. */
static char *details_of(const PfBuild *build)
{
    if (!build->trials)
        return NULL;
    g_autoptr(cJSON) details = cJSON_CreateObject();
    pf_build_put_trials(build, details);
    return cJSON_PrintUnformatted(details);
}

static bool write_record(const PfPrompt *prompt, uid_t reader, PfHistory *history)
{
    const PfBuild *build = prompt->build;
    const PfBuild *base = build->base ? build->base : build;
    g_autoptr(cJSON) list = pf_build_sources(build);
    g_autofree char *sources = cJSON_PrintUnformatted(list);
    g_autofree char *details = details_of(build);
    PfRecord record = {
        .agent = build->agent,
        .session = prompt->session ? prompt->session : PF_NO_SESSION,
        .uid = prompt->session ? prompt->uid : reader,
        .time_ms = pf_wall_time() / PF_MS,
        .hash = build->hash.hex,
        .text = build->text->str,
        .sources = sources,
        .details = details,
        .base_hash = base->hash.hex,
        .base_len = base->text->len,
        .base_changed = prompt->base_changed,
        .forget_mark = prompt->stamp->forget_mark,
    };
    return pf_history_add(history, &record);
}

static bool is_recorded(const PfPrompt *prompt, uint64_t generation)
{
    uint64_t recorded = prompt->stamp->recorded;
    return recorded && (prompt->session || recorded == generation);
}

bool pf_prompt_record(PfPrompt *prompt, uid_t reader, PfHistory *history)
{
    uint64_t generation = pf_history_generation(history);
    if (is_recorded(prompt, generation))
        return true;
    PF_LOCK(&prompt->stamp->recording);
    if (!is_recorded(prompt, generation) && write_record(prompt, reader, history))
        prompt->stamp->recorded = generation;
    return is_recorded(prompt, generation);
}
