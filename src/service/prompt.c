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
    pf_unref(prompt->past);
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
    PF_EACH_STRING (trial, build->trials ? build->trials->pdata : NULL)
        prompt->trials_key = pf_quick_hash(prompt->trials_key, trial, strlen(trial) + 1);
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

static char *details_of(const PfBuild *build, const PfReader *reader, const char *program)
{
    g_autoptr(cJSON) details = cJSON_CreateObject();
    pf_json_put_int(details, "uid", reader->uid);
    pf_json_put(details, "program", *program ? program : NULL);
    pf_json_put(details, "via", reader->via);
    if (build->trials)
        pf_build_put_trials(build, details);
    return cJSON_PrintUnformatted(details);
}

static bool write_record(const PfPrompt *prompt, const PfReader *reader, const char *program,
                         PfHistory *history)
{
    const PfBuild *build = prompt->build;
    const PfBuild *base = build->base ? build->base : build;
    g_autoptr(cJSON) list = pf_build_sources(build);
    g_autofree char *sources = cJSON_PrintUnformatted(list);
    g_autofree char *details = details_of(build, reader, program);
    PfRecord record = {
        .agent = build->agent,
        .session = prompt->session ? prompt->session : PF_NO_SESSION,
        .uid = prompt->session ? prompt->uid : reader->uid,
        .time_ms = pf_wall_time() / PF_MS,
        .hash = build->hash.hex,
        .text = build->text->str,
        .sources = sources,
        .details = details,
        .base_hash = base->hash.hex,
        .base_len = base->text->len,
        .base_changed = base->earlier ? PF_EARLIER_BASE : prompt->base_changed,
        .forget_mark = prompt->stamp->forget_mark,
    };
    return pf_history_add(history, &record);
}

/* What tells one read of these bytes from another that needs its own record. Never 0. */
static uint64_t key_of(const PfPrompt *prompt, const PfReader *reader, const char *program,
                       PfHistory *history)
{
    /* A base that may have lost its record gets another. A turn does not. */
    const uint64_t numbers[] = {reader->uid, prompt->session ? 0 : pf_history_generation(history)};
    uint64_t key = pf_quick_hash(prompt->trials_key, (const char *)numbers, sizeof numbers);
    key = pf_quick_hash(key, reader->via, strlen(reader->via) + 1);
    return pf_quick_hash(key, program, strlen(program)) | 1;
}

static bool is_recorded(const PfStamp *stamp, uint64_t key)
{
    for (size_t i = 0; i < PF_STAMP_READS; i++)
        if (stamp->recorded[i] == key)
            return true;
    return false;
}

bool pf_prompt_record(PfPrompt *prompt, const PfReader *reader, PfHistory *history)
{
    PfStamp *stamp = prompt->stamp;
    PfProgramName program = pf_reader_program(reader);
    uint64_t key = key_of(prompt, reader, program.text, history);
    if (is_recorded(stamp, key))
        return true;
    PF_LOCK(&stamp->recording);
    if (is_recorded(stamp, key) || (prompt->session && stamp->records >= PF_STAMP_READS))
        return true;
    if (!write_record(prompt, reader, program.text, history))
        return false;
    stamp->recorded[stamp->records++ % PF_STAMP_READS] = key;
    return true;
}

void pf_prompt_find_record(PfPrompt *prompt, int64_t since_ms, PfHistory *history)
{
    PfSelection turn = {prompt->build->agent, prompt->session, prompt->uid};
    g_autoptr(cJSON) records = pf_history_list(history, turn, 1, NULL);
    const cJSON *last = cJSON_GetArrayItem(records, 0);
    const char *hash = cJSON_GetStringValue(cJSON_GetObjectItem(last, "promptHash"));
    if (g_strcmp0(hash, prompt->stamp->hash.hex) != 0 ||
        cJSON_GetNumberValue(cJSON_GetObjectItem(last, "timestampMs")) < (double)since_ms)
        return;
    PF_LOCK(&prompt->stamp->recording);
    prompt->stamp->records = PF_STAMP_READS;
}
