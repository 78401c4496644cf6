#include "router/routers.h"
#include "service/moved.h"
#include "service/private.h"

#include <unistd.h>

#define UNNAMED_SESSION "cli" /* for the record of a turn that is part of no conversation */

static void service_clear(void *data)
{
    PfService *service = data;
    void *values[] = {service->problem_log, service->refusals, service->sessions,
                      service->cache,       service->loader,   service->store,
                      service->home,        service->history,  service->journal};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        pf_unref(values[i]);
    pf_folders_clear(&service->folders);
}

static void take_in(const PfSnapshot *snapshot, void *data)
{
    PfService *service = data;
    const PfSettings *settings = pf_snapshot_settings(snapshot);
    pf_history_set_limits(service->history, settings->keep_days, settings->keep_mib);
    pf_service_note_snapshot(service, snapshot);
    if (!pf_snapshot_revision(snapshot)->in_journal)
        pf_store_log_outside_edit(service->store, pf_snapshot_revision(snapshot));
}

PfService *pf_service_new(const PfFolders *folders, PfServiceOptions options)
{
    PfService *service = pf_new(PfService, service_clear);
    pf_auto(PfSources) sources = pf_sources_new(options.resident);
    pf_auto(PfLastGood) last_good = pf_last_good_new(folders->state);
    service->folders = (PfFolders){g_strdup(folders->home), g_strdup(folders->state)};
    service->options = options;
    service->started_ms = pf_wall_time() / PF_MS;
    service->history = pf_history_new(folders->state);
    service->journal = pf_journal_new(folders->state);
    service->home = pf_home_new(folders->home, sources, last_good);
    service->store = pf_store_new(folders->home, sources, service->journal);
    service->loader = pf_loader_new(service->home, service->store, take_in, service);
    service->cache = pf_cache_new(service->loader, sources, service->history, options.resident);
    service->sessions = pf_sessions_new(service->cache, service->history);
    service->refusals = pf_refusals_new();
    service->problem_log = pf_problem_log_new();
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

PfSessions *pf_service_sessions(const PfService *service)
{
    return service->sessions;
}

bool pf_service_ready(PfService *service, GError **error)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, error);
    return snapshot;
}

void pf_service_freeze(PfService *service)
{
    pf_sources_freeze(service->home->sources, !service->options.resident);
}

PfPrompt *pf_service_prompt(PfService *service, const char *agent, GError **error)
{
    if (!pf_check_id("agent", agent, error))
        return NULL;
    pf_auto(PfSlot) slot = pf_cache_slot(service->cache, agent);
    return pf_cache_refresh(service->cache, slot, PF_RUN_ALL, error);
}

PfPrompt *pf_service_turn(PfService *service, const char *agent, const char *session, PfTurn *turn,
                          GError **error)
{
    pf_auto(PfTally) tally = session ? pf_new(PfTally, NULL) : NULL;
    session = session ? session : UNNAMED_SESSION;
    if (!pf_check_id("agent", agent, error) || !pf_check_id("session", session, error))
        return NULL;
    pf_auto(PfSlot) slot = pf_slot_new(agent, session, geteuid(), turn, tally, NULL);
    return pf_cache_refresh(service->cache, slot, PF_RUN_ALL, error);
}

PfText *pf_service_visible_text(PfService *service, const PfCaller *caller, const PfBuild *build)
{
    if (!caller->confined)
        return pf_ref(build->text);
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, NULL);
    return pf_build_public_text(build, snapshot ? pf_snapshot_settings(snapshot)->separator : "");
}

void pf_service_serve(PfService *service, PfPrompt *prompt, PfReader reader)
{
    service->served++;
    if (prompt->session)
        service->turns++;
    pf_service_note_build(service, prompt->build);
    if (prompt->session)
        pf_session_begin_serving(service->sessions, prompt);
    bool is_recorded = pf_prompt_record(prompt, &reader, service->history);
    if (!is_recorded)
        service->unrecorded++;
    if (prompt->past)
        pf_past_count(prompt->past, service->history,
                      (PfSelection){prompt->build->agent, prompt->session, prompt->uid},
                      prompt->build, prompt->stamp->forget_mark);
    if (prompt->session && is_recorded)
        pf_session_end_serving(service->sessions, prompt);
}

void pf_service_flush(PfService *service, GPtrArray *problems)
{
    pf_history_problems(service->history, problems);
    pf_journal_problems(service->journal, problems);
    pf_last_good_problems(service->home->last_good, problems);
    pf_sources_problems(service->home->sources, problems);
    pf_moved_note_home(&service->folders);
}

GPtrArray *pf_service_agents(PfService *service, GError **error)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_ROUTERS, error);
    return snapshot ? pf_snapshot_agents(snapshot, PF_RUN_ALL) : NULL;
}

bool pf_service_reload_routers(PfService *service, GError **error)
{
    pf_loader_reload_routers(service->loader);
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_ROUTERS, error);
    return snapshot;
}

bool pf_service_check_reader(pid_t pid, GError **error)
{
    return !pf_routers_catch(pid) ||
           pf_fail(error, PF_ERROR_DENIED, "a router must not read the mount");
}
