#include "engine/sessions.h"
#include "engine/state.h"

#include <unistd.h>

#define FLEET_CACHE (256 * PF_MIB)
#define SMALL_CACHE (16 * PF_MIB)

bool pf_is_owner(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

bool pf_engine_check_reader(pid_t pid, GError **error)
{
    return !pf_routers_catch(pid) ||
           pf_fail(error, PF_ERROR_DENIED, "a router must not read the mount");
}

static void engine_clear(void *data)
{
    PfEngine *engine = data;
    g_queue_clear_full(&engine->refusals, pf_unref);
    void *values[] = {engine->sessions, engine->fleet,   engine->strangers, engine->turns,
                      engine->kept,     engine->rosters, engine->world,     engine->written,
                      engine->sources,  engine->history, engine->journal};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        pf_unref(values[i]);
    g_free(engine->changer);
    pf_folders_clear(&engine->folders);
}

PfEngine *pf_engine_new(const PfFolders *folders, PfEngineOptions options)
{
    PfEngine *engine = pf_new(PfEngine, engine_clear);
    engine->folders = (PfFolders){g_strdup(folders->home), g_strdup(folders->state)};
    engine->options = options;
    engine->started_ms = g_get_real_time() / PF_MS;
    engine->sources = pf_sources_new(options.resident);
    engine->history = pf_history_new(folders->state);
    engine->journal = pf_journal_new(folders->state);
    engine->sessions = pf_sessions_new();
    engine->fleet = pf_lru_new(options.resident ? FLEET_CACHE : SMALL_CACHE);
    engine->strangers = pf_lru_new(SMALL_CACHE);
    engine->turns = pf_lru_new(SMALL_CACHE);
    engine->kept = pf_lru_new(4 * PF_MAX_DATA);
    engine->rosters = pf_lru_new(1024);
    return engine;
}

const PfFolders *pf_engine_folders(const PfEngine *engine)
{
    return &engine->folders;
}

PfHistory *pf_engine_history(const PfEngine *engine)
{
    return engine->history;
}

bool pf_engine_ready(PfEngine *engine, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    return world;
}

PfRules *pf_engine_rules(PfEngine *engine, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    return world ? pf_ref(world->book->rules) : NULL;
}

char *pf_engine_separator(PfEngine *engine)
{
    pf_auto(PfWorld) world = pf_world_require(engine, NULL);
    return g_strdup(world ? world->setup->settings->separator : "");
}

void pf_engine_tidy(PfEngine *engine)
{
    pf_sessions_expire(engine, g_get_monotonic_time());
    pf_sources_tidy(engine->sources);

    /* This puts an outside edit in the journal while it is news, and refills one that was lost. */
    pf_auto(PfWorld) world = pf_world_require(engine, NULL);
    if (!world)
        return;
    pf_rulebook_journal(engine, world->book, false, NULL);
    pf_routing_catch_up(engine, world);
    pf_routers_tidy(world->routers);
    pf_history_tidy(engine->history);
    pf_journal_tidy(engine->journal, world->setup->settings->keep_days);
}

void pf_engine_wait(PfEngine *engine, int64_t duration)
{
    pf_sources_wait(engine->sources, duration);
}
