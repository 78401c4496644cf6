#include "service/sessions.h"
#include "service/state.h"

#include <unistd.h>

#define FLEET_CACHE (256 * PF_MIB)
#define SMALL_CACHE (16 * PF_MIB)

bool pf_service_check_reader(pid_t pid, GError **error)
{
    return !pf_routers_catch(pid) ||
           pf_fail(error, PF_ERROR_DENIED, "a router must not read the mount");
}

static void service_clear(void *data)
{
    PfService *service = data;
    g_queue_clear_full(&service->refusals, pf_unref);
    void *values[] = {service->sessions,  service->fleet,   service->strangers, service->turns,
                      service->last_good, service->rosters, service->world,     service->written,
                      service->sources,   service->history, service->journal};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        pf_unref(values[i]);
    g_free(service->changer);
    pf_folders_clear(&service->folders);
}

PfService *pf_service_new(const PfFolders *folders, PfServiceOptions options)
{
    PfService *service = pf_new(PfService, service_clear);
    service->folders = (PfFolders){g_strdup(folders->home), g_strdup(folders->state)};
    service->options = options;
    service->started_ms = pf_wall_time() / PF_MS;
    service->sources = pf_sources_new(options.resident);
    service->history = pf_history_new(folders->state);
    service->journal = pf_journal_new(folders->state);
    service->sessions = pf_sessions_new();
    service->fleet = pf_lru_new(options.resident ? FLEET_CACHE : SMALL_CACHE);
    service->strangers = pf_lru_new(SMALL_CACHE);
    service->turns = pf_lru_new(SMALL_CACHE);
    service->last_good = pf_last_good_new(folders->state);
    service->rosters = pf_lru_new(1024);
    return service;
}

const PfFolders *pf_service_folders(const PfService *service)
{
    return &service->folders;
}

PfHistory *pf_service_history(const PfService *service)
{
    return service->history;
}

bool pf_service_ready(PfService *service, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(service, error);
    return world;
}

PfRules *pf_service_rules(PfService *service, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(service, error);
    return world ? pf_ref(world->book->rules) : NULL;
}

char *pf_service_separator(PfService *service)
{
    pf_auto(PfWorld) world = pf_world_require(service, NULL);
    return g_strdup(world ? world->setup->settings->separator : "");
}

void pf_service_tidy(PfService *service)
{
    pf_sessions_expire(service, pf_now());
    pf_sources_tidy(service->sources);

    /* This puts an outside edit in the journal while it is news, and refills one that was lost. */
    pf_auto(PfWorld) world = pf_world_require(service, NULL);
    if (!world)
        return;
    pf_rulebook_journal(service, world->book, false, NULL);
    pf_routing_catch_up(service, world);
    pf_routers_tidy(world->routers);
    pf_history_tidy(service->history);
    pf_last_good_tidy(service->last_good);
    pf_journal_tidy(service->journal, world->setup->settings->keep_days);
}

void pf_service_wait(PfService *service, int64_t duration)
{
    pf_sources_wait(service->sources, duration);
}
