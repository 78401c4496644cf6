#include "service/cache.h"

#include "snapshot/composition.h"

#include <unistd.h>

#define LARGE_CACHE (256 * PF_MIB)
#define SMALL_CACHE (16 * PF_MIB)
#define TEXT_CACHE PF_MIB
#define EMPTY_SLOT_WEIGHT 4096
/* A build whose inputs keep changing under it is served as it is after this long. */
#define PATIENCE (250 * PF_MS)

struct PfCache {
    PfLoader *loader;
    PfSources *sources;
    PfHistory *history; /* NULL unless resident */
    PfConversations *conversations;
    _Atomic int64_t builds, changes;

    /* Of PfSlot. They are apart so that made-up ids push out no real agent. */
    PfLru *known;
    PfLru *unknown;
    PfLru *texts;           /* of the latest bases, by hash */
    pthread_mutex_t adding; /* so that two first readers of an agent share a slot */
};

struct PfSlot {
    char *agent;
    char *session;
    uid_t uid;
    PfTurn *turn;
    PfTally *tally;
    bool apart;
    _Atomic size_t weight;
    atomic_bool for_reader; /* the build under way is */

    pthread_mutex_t
        building; /* guards all below; held for a whole build, which its waiters share */
    PfComposition *composition;
    PfPast *past;
    PfStamp *stamp;
    pthread_mutex_t lock; /* the next two are set under this too, so either will do for reading */
    PfPrompt *prompt;
    GError *failure; /* of the last build, or NULL */
};

/* One call of pf_cache_refresh(). */
typedef struct {
    PfCache *cache;
    PfRunPolicy run;
    int64_t arrival;
    int64_t built; /* when its first build ended, or 0 */
    bool again;    /* an input changed under the build */
} Refresh;

static void cache_clear(void *data)
{
    PfCache *cache = data;
    void *values[] = {cache->known,   cache->unknown,       cache->loader, cache->sources,
                      cache->history, cache->conversations, cache->texts};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        pf_unref(values[i]);
}

PfCache *pf_cache_new(PfLoader *loader, PfSources *sources, PfHistory *history, bool resident)
{
    PfCache *cache = pf_new(PfCache, cache_clear);
    *cache = (PfCache){pf_ref(loader),
                       pf_ref(sources),
                       resident ? pf_ref(history) : NULL,
                       pf_conversations_new(history),
                       .known = pf_lru_new(resident ? LARGE_CACHE : SMALL_CACHE),
                       .unknown = pf_lru_new(SMALL_CACHE),
                       .texts = pf_lru_new(TEXT_CACHE)};
    return cache;
}

static void slot_clear(void *data)
{
    PfSlot *slot = data;
    g_free(slot->agent);
    g_free(slot->session);
    pf_unref(slot->turn);
    pf_unref(slot->tally);
    pf_unref(slot->past);
    pf_unref(slot->composition);
    pf_unref(slot->stamp);
    pf_unref(slot->prompt);
    g_clear_error(&slot->failure);
}

PfSlot *pf_slot_new(const char *agent, const char *session, uid_t uid, PfTurn *turn, PfTally *tally,
                    PfStamp *stamp)
{
    PfSlot *slot = pf_new(PfSlot, slot_clear);
    *slot = (PfSlot){g_strdup(agent), g_strdup(session), uid,
                     pf_ref(turn),    pf_ref(tally),     .stamp = pf_ref(stamp)};
    return slot;
}

PfSlot *pf_slot_new_apart(const char *agent)
{
    PfSlot *slot = pf_slot_new(agent, NULL, geteuid(), NULL, NULL, NULL);
    slot->apart = true;
    return slot;
}

const char *pf_slot_agent(const PfSlot *slot)
{
    return slot->agent;
}

size_t pf_slot_weight(const PfSlot *slot)
{
    return slot->weight;
}

PfPrompt *pf_slot_last_prompt(PfSlot *slot)
{
    PF_LOCK(&slot->lock);
    return pf_ref(slot->prompt);
}

PfSlot *pf_cache_slot(PfCache *cache, const char *agent)
{
    PfSlot *slot = pf_lru_get(cache->known, agent);
    if (slot)
        return slot;
    PF_LOCK(&cache->adding);
    slot = pf_lru_get(cache->unknown, agent);
    if (!slot) {
        slot = pf_slot_new(agent, NULL, geteuid(), NULL, NULL, NULL);
        pf_lru_put(cache->unknown, agent, slot, EMPTY_SLOT_WEIGHT);
    }
    return slot;
}

/* Whether the settings, the ego file or a rule of its own says anything about the agent. */
static bool is_known(const PfSettings *settings, const PfBuild *build)
{
    PF_EACH (PfRoute, route, build->routes) {
        PfBuiltin kind = pf_settings_builtin(settings, route->router);
        PF_EACH (PfMatch, match, route->matches)
            if (kind == PF_BUILTIN_EGO || (kind == PF_BUILTIN_AGENT_ID && match->entries))
                return true;
    }
    return pf_id_table_get(settings->agents, build->agent);
}

/* The same bytes keep their time, even across a restart if they were served before it. */
static void update_stamp(const PfCache *cache, PfSlot *slot, const PfDigest *hash)
{
    PfServed served = {0};
    if (!slot->stamp && !slot->turn && cache->history)
        served = pf_history_served(cache->history, slot->agent);
    int64_t changed = g_str_equal(served.hash.hex, hash->hex)
                          ? served.changed
                          : MAX(pf_wall_time(), slot->stamp ? slot->stamp->changed + 1 : 0);
    pf_set(&slot->stamp, pf_stamp_new(hash, changed), pf_unref);
}

/* Many agents get the same bytes, of which one copy will do. Nobody else has `build` yet. */
static void share_text(PfCache *cache, PfBuild *build)
{
    PfText *same = pf_lru_get(cache->texts, build->hash.hex);
    if (same)
        pf_set(&build->text, same, pf_unref);
    else if (build->text->len < TEXT_CACHE)
        pf_lru_put(cache->texts, build->hash.hex, build->text, build->text->len + 256);
}

static void publish(PfCache *cache, const PfSnapshot *snapshot, PfSlot *slot, const PfPrompt *base)
{
    PfBuild *build = pf_composition_build(slot->composition);
    if (!slot->turn)
        share_text(cache, build);
    bool changed = !slot->stamp || !g_str_equal(slot->stamp->hash.hex, build->hash.hex);
    if (changed)
        update_stamp(cache, slot, &build->hash);
    pf_auto(PfPrompt) prompt = pf_prompt_new(build, slot->stamp, slot->session, slot->uid, base);
    prompt->past = pf_ref(slot->past);
    {
        PF_LOCK(&slot->lock);
        pf_replace(&slot->prompt, prompt);
    }
    slot->weight = pf_composition_weight(slot->composition);
    if (slot->turn || slot->apart)
        return;
    bool known = is_known(pf_snapshot_settings(snapshot), build);
    pf_lru_put(known ? cache->known : cache->unknown, slot->agent, slot, slot->weight);
    pf_lru_remove(known ? cache->unknown : cache->known, slot->agent);
    cache->changes += changed;
}

static bool is_stable(Refresh *refresh, const PfSnapshot *snapshot, const PfComposition *made)
{
    int64_t now = pf_now();
    refresh->built = refresh->built ? refresh->built : now;
    pf_sources_sync(refresh->cache->sources);
    return now - refresh->built > PATIENCE ||
           (pf_snapshot_holds(snapshot) && pf_composition_holds(made));
}

/* The past is read once, and again for each new base, which any change of the settings brings. */
static void add_past(PfCache *cache, const PfSnapshot *snapshot, PfSlot *slot, PfRequest *request)
{
    if (!slot->past || slot->past->current != request->base) {
        PfSelection which = {slot->agent, slot->session, slot->uid};
        pf_set(&slot->past,
               pf_past_read(cache->conversations, pf_snapshot_settings(snapshot), which, slot->turn,
                            slot->tally, request->base),
               pf_unref);
    }
    if (!slot->past)
        return;
    request->base = slot->past->base;
    request->topics = slot->past->topics;
    request->amnesia = slot->past->failure ? slot->past->failure->message : NULL;
}

static PfPrompt *update(Refresh *refresh, const PfSnapshot *snapshot, PfSlot *slot,
                        const PfPrompt *base, GError **error)
{
    PfRequest request = {slot->agent, slot->turn, base ? base->build : NULL, refresh->run,
                         refresh->arrival};
    if (slot->tally)
        add_past(refresh->cache, snapshot, slot, &request);
    pf_auto(PfComposition) made = pf_snapshot_compose(snapshot, &request, slot->composition, error);
    if (!made)
        return NULL;
    bool rebuilt = !slot->prompt || slot->prompt->build != pf_composition_build(made);
    refresh->cache->builds += rebuilt && !slot->apart;
    refresh->again = rebuilt && !is_stable(refresh, snapshot, made);
    pf_replace(&slot->composition, made); /* even if unstable, for the sake of its answers */
    if (refresh->again)
        return NULL;
    if (rebuilt)
        publish(refresh->cache, snapshot, slot, base);
    return pf_ref(slot->prompt);
}

/* A build that no reader asked for is waited for, or a report would show what came before it. */
static bool try_to_build(PfSlot *slot)
{
    for (int64_t end = pf_now() + PF_SECOND; pthread_mutex_trylock(&slot->building) != 0;
         pf_sleep(PF_MS))
        if (slot->for_reader || pf_now() > end)
            return false;
    return true;
}

static PfPrompt *last_result(PfSlot *slot, GError **error)
{
    PF_LOCK(&slot->lock);
    if (!slot->failure)
        return pf_ref(slot->prompt);
    g_propagate_error(error, g_error_copy(slot->failure));
    return NULL;
}

static PfPrompt *attempt(Refresh *refresh, const PfSnapshot *snapshot, PfSlot *slot,
                         const PfPrompt *base, GError **error)
{
    if (refresh->run == PF_RUN_ALL)
        pthread_mutex_lock(&slot->building);
    else if (!try_to_build(slot))
        return last_result(slot, error);
    slot->for_reader = refresh->run == PF_RUN_ALL;
    GError *failure = NULL;
    PfPrompt *prompt = update(refresh, snapshot, slot, base, &failure);
    if (failure || (prompt && slot->failure)) {
        PF_LOCK(&slot->lock);
        g_clear_error(&slot->failure);
        slot->failure = failure ? g_error_copy(failure) : NULL;
    }
    if (failure)
        g_propagate_error(error, failure);
    slot->for_reader = false;
    pthread_mutex_unlock(&slot->building);
    return prompt;
}

PfPrompt *pf_cache_refresh(PfCache *cache, PfSlot *slot, PfRunPolicy run, GError **error)
{
    Refresh refresh = {cache, run, pf_now(), .again = true};
    PfWait wait = run == PF_RUN_ALL ? PF_WAIT_FOR_ROUTERS : PF_WAIT_FOR_NOTHING;
    pf_auto(PfSlot) base_slot = slot->turn ? pf_cache_slot(cache, slot->agent) : NULL;
    PfPrompt *prompt = NULL;
    while (refresh.again) {
        refresh.again = false;
        pf_auto(PfSnapshot) snapshot = pf_loader_require(cache->loader, wait, error);
        pf_auto(PfPrompt) base =
            snapshot && base_slot ? attempt(&refresh, snapshot, base_slot, NULL, error) : NULL;
        if (snapshot && (base || !base_slot))
            prompt = attempt(&refresh, snapshot, slot, base, error);
    }
    return prompt;
}

void pf_cache_collect(PfCache *cache, GPtrArray *slots)
{
    pf_lru_collect(cache->known, slots);
    pf_lru_collect(cache->unknown, slots);
}

static bool has_stale_answer(PfSlot *slot)
{
    if (pthread_mutex_trylock(&slot->building) != 0)
        return false;
    pf_auto(PfComposition) composition = pf_ref(slot->composition);
    pthread_mutex_unlock(&slot->building);
    return composition && !pf_composition_answers_hold(composition);
}

void pf_cache_catch_up(PfCache *cache)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func(pf_unref);
    pf_cache_collect(cache, slots);
    int64_t deadline = pf_now() + PF_SECOND; /* the rest wait for the next call */
    PF_EACH (PfSlot, slot, slots)
        if (has_stale_answer(slot) && pf_now() < deadline)
            pf_unref(pf_cache_refresh(cache, slot, PF_RUN_DECLARED, NULL));
}

int64_t pf_cache_builds(const PfCache *cache)
{
    return cache->builds;
}

int64_t pf_cache_changes(const PfCache *cache)
{
    return cache->changes;
}

bool pf_cache_has(PfCache *cache, const char *agent)
{
    pf_auto(PfSlot) slot = pf_lru_get(cache->known, agent);
    slot = slot ? slot : pf_lru_get(cache->unknown, agent);
    return slot;
}
