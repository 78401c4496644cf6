#include "service/lookout.h"

#include "service/private.h"

#define UNREAD_CACHE (16 * PF_MIB)

struct PfLookout {
    PfService *service;
    uint64_t epoch;  /* pf_sources_epoch() at the last look */
    int64_t changes; /* pf_cache_changes() at the last look */
    PfLru *unread;   /* of PfSlot, which keep their inputs watched */
};

static void lookout_clear(void *data)
{
    PfLookout *lookout = data;
    pf_unref(lookout->unread);
}

PfLookout *pf_lookout_new(PfService *service)
{
    PfLookout *lookout = pf_new(PfLookout, lookout_clear);
    *lookout = (PfLookout){service, .changes = -1, .unread = pf_lru_new(UNREAD_CACHE)};
    return lookout;
}

bool pf_lookout_has_news(PfLookout *lookout)
{
    PfSources *sources = lookout->service->home->sources;
    int64_t changes = pf_cache_changes(lookout->service->cache);
    pf_sources_sync(sources);
    uint64_t epoch = pf_sources_epoch(sources);
    if (changes == lookout->changes && epoch == lookout->epoch)
        return false;
    lookout->changes = changes;
    lookout->epoch = epoch;
    return true;
}

PfPrompt *pf_lookout_prompt(PfLookout *lookout, const char *agent)
{
    PfCache *cache = lookout->service->cache;
    pf_lru_remove(lookout->unread, agent);
    pf_auto(PfSlot) slot = pf_cache_slot(cache, agent);
    g_autoptr(GError) error = NULL;
    PfPrompt *prompt = pf_cache_refresh(cache, slot, PF_RUN_DECLARED, &error);
    return prompt || error ? prompt : pf_cache_refresh(cache, slot, PF_RUN_ALL, NULL);
}

PfPrompt *pf_lookout_unread_prompt(PfLookout *lookout, const char *agent)
{
    PfCache *cache = lookout->service->cache;
    if (pf_cache_has(cache, agent))
        return pf_lookout_prompt(lookout, agent);
    pf_auto(PfSlot) slot = pf_lru_get(lookout->unread, agent);
    slot = slot ? slot : pf_slot_new_apart(agent);
    PfPrompt *prompt = pf_cache_refresh(cache, slot, PF_RUN_NONE, NULL);
    if (prompt)
        pf_lru_put(lookout->unread, agent, slot, pf_slot_weight(slot));
    return prompt;
}
