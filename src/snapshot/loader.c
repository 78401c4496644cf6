#include "snapshot/loader.h"

#include "base/path.h"
#include "snapshot/dropins.h"
#include "snapshot/private.h"

struct PfLoader {
    PfHome *home;
    PfStore *store;
    PfLoadedFunc *loaded;
    void *data;

    pthread_mutex_t loading; /* held while the next snapshot is made; its waiters all need that */
    pthread_mutex_t lock;    /* guards the next */
    PfSnapshot *latest;
};

static void loader_clear(void *data)
{
    PfLoader *loader = data;
    pf_unref(loader->latest);
    pf_unref(loader->store);
    pf_unref(loader->home);
}

PfLoader *pf_loader_new(PfHome *home, PfStore *store, PfLoadedFunc *loaded, void *data)
{
    PfLoader *loader = pf_new(PfLoader, loader_clear);
    *loader = (PfLoader){pf_ref(home), pf_ref(store), loaded, data};
    return loader;
}

/* Each part is loaded again only if its own inputs have changed since `old`, which may be empty. */
static PfSnapshot *load(const PfLoader *loader, const PfParts *old, bool reload)
{
    PfHome *home = loader->home;
    bool same_setup = old->setup && pf_inputs_hold(old->setup->inputs);
    pf_auto(PfSetup) setup =
        same_setup ? pf_ref(old->setup) : pf_setup_load(home, !old->setup || old->setup->error);
    if (setup->error)
        return pf_snapshot_new((PfParts){home, setup});

    const PfSettings *settings = setup->settings;
    g_autofree char *path = pf_path_expand(home->folder, settings->rules_file);
    pf_auto(PfRevision) revision =
        pf_store_load(loader->store, path, pf_settings_give(settings, "rulesFile"));
    PfRules *rules = revision->rules;
    pf_auto(PfMentions) mentions =
        old->mentions && old->rules == rules ? pf_ref(old->mentions) : pf_mentions_new(rules);
    pf_auto(PfEgoFile) ego_file = same_setup && pf_inputs_hold(old->ego_file->inputs)
                                      ? pf_ref(old->ego_file)
                                      : pf_ego_file_load(home, settings);
    bool same_routers = same_setup && !reload && pf_routers_hold(old->routers) &&
                        (old->rules == rules || !old->routers->depends_on_rules);
    pf_auto(PfRouters) routers = same_routers
                                     ? pf_ref(old->routers)
                                     : pf_dropins_load(home, settings, rules, old->routers, reload);
    pf_auto(PfTrialSet) trials = same_setup && pf_inputs_hold(old->trials->inputs)
                                     ? pf_ref(old->trials)
                                     : pf_trial_set_load(home, setup);
    return pf_snapshot_new(
        (PfParts){home, setup, revision, rules, mentions, ego_file, routers, trials});
}

static PfSnapshot *latest(PfLoader *loader)
{
    PF_LOCK(&loader->lock);
    return pf_ref(loader->latest);
}

static PfSnapshot *renew(PfLoader *loader, bool reload)
{
    PF_LOCK(&loader->loading);
    pf_auto(PfSnapshot) old = latest(loader);
    if (!reload && old && pf_snapshot_holds(old))
        return g_steal_pointer(&old);
    PfSnapshot *snapshot = load(loader, old ? &old->parts : &(PfParts){0}, reload);
    PF_LOCK(&loader->lock);
    pf_replace(&loader->latest, snapshot);
    return snapshot;
}

/* Takes `snapshot`, which may be NULL, and returns it if it is still current. */
static PfSnapshot *refresh(PfLoader *loader, PfSnapshot *snapshot)
{
    if (snapshot && pf_snapshot_holds(snapshot))
        return snapshot;
    pf_set(&snapshot, renew(loader, false), pf_unref);
    if (loader->loaded && !pf_snapshot_error(snapshot))
        loader->loaded(snapshot, loader->data);
    return snapshot;
}

/* Takes `snapshot`, and returns one that has the routers which were still loading in it. */
static PfSnapshot *await_routers(PfLoader *loader, PfSnapshot *snapshot, bool all)
{
    const PfRouters *routers = snapshot->parts.routers;
    return routers && pf_routers_wait(routers, all) ? refresh(loader, snapshot) : snapshot;
}

PfSnapshot *pf_loader_current(PfLoader *loader, PfWait wait)
{
    pf_sources_sync(loader->home->sources);
    PfSnapshot *snapshot = latest(loader);
    bool is_first = !snapshot;
    snapshot = refresh(loader, snapshot);
    return is_first || wait == PF_WAIT_FOR_ROUTERS ? await_routers(loader, snapshot, is_first)
                                                   : snapshot;
}

PfSnapshot *pf_loader_require(PfLoader *loader, PfWait wait, GError **error)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_current(loader, wait);
    if (pf_snapshot_error(snapshot))
        return pf_fail_null(error, PF_ERROR_FAILED, "%s", pf_snapshot_error(snapshot)->message);
    return g_steal_pointer(&snapshot);
}

void pf_loader_reload_routers(PfLoader *loader)
{
    pf_unref(pf_loader_current(loader, PF_WAIT_FOR_NOTHING));
    pf_unref(await_routers(loader, renew(loader, true), true));
}
