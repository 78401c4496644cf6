#include "service/lookout.h"

#include "service/private.h"

#define UNREAD_CACHE (16 * PF_MIB)

struct PfLookout {
    PfService *service;
    PfInputs *alarm; /* holds until any watched input changes */
    int64_t changes; /* pf_cache_changes() at the last look */
    PfLru *unread;   /* of PfSlot, which keep their inputs watched */
};

static void lookout_clear(void *data)
{
    PfLookout *lookout = data;
    pf_unref(lookout->alarm);
    pf_unref(lookout->unread);
}

PfLookout *pf_lookout_new(PfService *service)
{
    PfLookout *lookout = pf_new(PfLookout, lookout_clear);
    *lookout = (PfLookout){service, .unread = pf_lru_new(UNREAD_CACHE)};
    return lookout;
}

/* Inputs are compared only after some change, and these have a version that never compares equal.
 */
static PfInputs *alarm_new(PfSources *sources)
{
    PfInputs *alarm = pf_inputs_new(sources);
    PfFile *never_current = pf_new(PfFile, NULL);
    never_current->path = "/";
    never_current->kind = PF_READ_LOCAL_PLACE;
    g_ptr_array_add((GPtrArray *)pf_inputs_files(alarm), never_current);
    return alarm;
}

bool pf_lookout_has_news(PfLookout *lookout)
{
    PfSources *sources = lookout->service->home->sources;
    int64_t changes = pf_cache_changes(lookout->service->cache);
    pf_sources_sync(sources);
    if (lookout->alarm && changes == lookout->changes && pf_inputs_hold(lookout->alarm))
        return false;
    lookout->changes = changes;
    pf_set(&lookout->alarm, alarm_new(sources), pf_unref);
    return true;
}

PfPrompt *pf_lookout_prompt(PfLookout *lookout, const char *agent)
{
    PfCache *cache = lookout->service->cache;
    pf_lru_remove(lookout->unread, agent);
    pf_auto(PfSlot) slot = pf_cache_slot(cache, agent);
    PfPrompt *prompt = pf_cache_refresh(cache, slot, PF_RUN_DECLARED, NULL);
    return prompt ? prompt : pf_cache_refresh(cache, slot, PF_RUN_ALL, NULL);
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
