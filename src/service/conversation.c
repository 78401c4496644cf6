#include "service/conversation.h"

#include "base/lru.h"
#include "compose/saved.h"
#include "history/conversations.h"

#define BASE_CACHE (32 * PF_MIB)

struct PfConversations {
    PfHistory *history;
    PfLru *bases; /* of PfBuild, by key and agent: the earlier bases in use */
};

static void conversations_clear(void *data)
{
    PfConversations *conversations = data;
    pf_unref(conversations->history);
    pf_unref(conversations->bases);
}

PfConversations *pf_conversations_new(PfHistory *history)
{
    PfConversations *conversations = pf_new(PfConversations, conversations_clear);
    *conversations = (PfConversations){pf_ref(history), pf_lru_new(BASE_CACHE)};
    return conversations;
}

static void past_clear(void *data)
{
    PfPast *past = data;
    pf_unref(past->base);
    cJSON_Delete(past->topics);
    g_clear_error(&past->failure);
    pf_unref(past->current);
    pf_unref(past->tally);
}

static PfBuild *load_base(PfConversations *conversations, const char *key, const PfBuild *current,
                          GError **error)
{
    g_autofree char *name = g_strconcat(key, current->agent, NULL);
    pf_auto(PfBuild) cached = pf_lru_get(conversations->bases, name);
    if (cached && cached->routes == current->routes)
        return g_steal_pointer(&cached);

    g_autofree char *account = NULL;
    pf_auto(PfText) text = pf_conversation_base(conversations->history, key, &account, error);
    PfBuild *base = text ? pf_build_load(account, text, current) : NULL;
    if (base)
        pf_lru_put(conversations->bases, name, base, text->len + 4 * strlen(account));
    else if (text)
        pf_error_set(error, PF_ERROR_INVALID, "its base is damaged; send \"refresh\": true");
    return base;
}

/* The stored ages are as of the last turn that counted, which may be this one. */
static cJSON *topics_in_force(const cJSON *stored, int64_t sticky_turns, bool counted)
{
    cJSON *topics = cJSON_CreateObject();
    const cJSON *topic;
    cJSON_ArrayForEach (topic, stored) {
        int64_t age = (int64_t)topic->valueint + !counted;
        if (age <= sticky_turns)
            pf_json_put_int(topics, topic->string, age);
    }
    return topics;
}

PfPast *pf_past_read(PfConversations *conversations, const PfSettings *settings, PfSelection which,
                     const PfTurn *turn, PfTally *tally, PfBuild *current)
{
    if (!settings->sticky_turns && !settings->keeps_first_base)
        return NULL;
    PfPast *past = pf_new(PfPast, past_clear);
    g_auto(PfConversation) stored = {0};
    PF_LOCK(&tally->counting);
    pf_conversation_read(conversations->history, which, &stored, &past->failure);
    past->current = pf_ref(current);
    past->tally = pf_ref(tally);
    past->sticky_turns = settings->sticky_turns;
    past->is_stored = stored.topics || past->failure;
    if (settings->sticky_turns)
        past->topics = topics_in_force(stored.topics, settings->sticky_turns, tally->counted);

    past->drops_base = !settings->keeps_first_base || (turn->refresh && !tally->counted);
    bool has_base = *stored.base_key.hex && !past->drops_base && !past->failure;
    past->wants_base = settings->keeps_first_base && !has_base && pf_build_is_whole(current);
    if (has_base && !g_str_equal(stored.base_hash.hex, current->hash.hex))
        past->base = load_base(conversations, stored.base_key.hex, current, &past->failure);
    if (!past->base)
        past->base = pf_ref(current);
    return past;
}

static bool advance(const PfPast *past, PfHistory *history, PfSelection which, const PfBuild *build)
{
    g_autofree char *account = past->wants_base ? pf_build_save(past->base) : NULL;
    PfStep step = {
        .said = build->topics ? build->topics->said : NULL,
        .sticky_turns = past->sticky_turns,
        .drops_base = past->drops_base,
        .account = account,
        .hash = past->base->hash.hex,
        .text = past->base->text,
    };
    bool has_news = account || (step.said && step.said->len);
    return (!has_news && !past->is_stored) || pf_conversation_advance(history, which, &step);
}

void pf_past_count(const PfPast *past, PfHistory *history, PfSelection which, const PfBuild *build,
                   uint64_t forget_mark)
{
    PfTally *tally = past->tally;
    if (tally->counted)
        return;
    PfRecord turn = {which.agent, which.session, .text = build->text->str,
                     .forget_mark = forget_mark};
    PF_LOCK(&tally->counting);
    tally->counted =
        tally->counted || pf_forgotten_has(history, &turn) || advance(past, history, which, build);
}
