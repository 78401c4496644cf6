/* What a resident service does between requests. */
#include "base/log.h"
#include "service/private.h"

void pf_service_tidy(PfService *service)
{
    pf_sessions_expire(service->sessions);
    pf_sources_tidy(service->home->sources);
    if (pf_log_is_on())
        pf_service_log_problems(service);
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, NULL);
    if (!snapshot)
        return;
    /* This also refills a journal that was lost. */
    pf_store_log_outside_edit(service->store, pf_snapshot_revision(snapshot));
    pf_cache_catch_up(service->cache);
    pf_snapshot_tidy(snapshot);
    pf_history_tidy(service->history);
    pf_journal_tidy(service->journal, pf_snapshot_settings(snapshot)->keep_days);
    pf_last_good_tidy(service->home->last_good);
}

void pf_service_wait(PfService *service, int64_t duration)
{
    pf_sources_wait(service->home->sources, duration);
}
