/* Builds prompts, and hands out the last one for as long as all that went into it holds. */
#pragma once

#include "compose/turn.h"
#include "service/prompt.h"
#include "snapshot/loader.h"

typedef struct PfCache PfCache; /* a shared value, safe across threads */
typedef struct PfSlot PfSlot;   /* the place of one agent's, or one turn's, latest prompt; shared */

/* A `resident` cache is large, and gives a prompt the time that `history` has for its bytes. */
PfCache *pf_cache_new(PfLoader *loader, PfSources *sources, PfHistory *history, bool resident);

/* The slot of an agent's base, which the cache holds; and a turn's, which the caller does. */
PfSlot *pf_cache_slot(PfCache *cache, const char *agent);
/* `stamp`, unless NULL, is that of the turn's last prompt. With no `tally`, it is no part of a
 * conversation. */
PfSlot *pf_slot_new(const char *agent, const char *session, uid_t uid, PfTurn *turn, PfTally *tally,
                    PfStamp *stamp);
/* A slot for an agent's base that the cache never holds or counts. */
PfSlot *pf_slot_new_apart(const char *agent);
const char *pf_slot_agent(const PfSlot *slot);
/* About how much memory its last prompt holds on to. */
size_t pf_slot_weight(const PfSlot *slot);
/* The slot's last prompt, however old, or NULL. */
PfPrompt *pf_slot_last_prompt(PfSlot *slot);

/*
 * The slot's current prompt. Unless `run` is PF_RUN_ALL, it does not wait for a reader's build,
 * and may give NULL with no error.
 */
PfPrompt *pf_cache_refresh(PfCache *cache, PfSlot *slot, PfRunPolicy run, GError **error);

/* Appends a new reference to the slot of each agent that has been read. */
void pf_cache_collect(PfCache *cache, GPtrArray *slots);
/*
 * Asks again the routers whose declared inputs have changed, so that the last good answer is from
 * the latest good save whether or not anyone read it.
 */
void pf_cache_catch_up(PfCache *cache);
int64_t pf_cache_builds(const PfCache *cache);
/* How often the bytes of an agent's base were found for the first time, or changed. */
int64_t pf_cache_changes(const PfCache *cache);
bool pf_cache_has(PfCache *cache, const char *agent);
