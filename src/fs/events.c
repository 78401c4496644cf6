#include "fs/events.h"

#include "base/mounts.h"
#include "fs/toucher.h"
#include "service/lookout.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#define BATCH 128 /* agents for one toucher, which keeps the mount busy while it runs */
#define TOUCH_PATIENCE (5 * PF_SECOND)

struct PfEvents {
    PfFs *fs;
    PfLookout *lookout;
    uint64_t folders; /* pf_nodes_agent_folders_made() at the last look */
    char *proof;      /* a name that only this daemon knows; hidden names are this and a node id */
    char *mount;      /* where the last toucher found it */
    GPtrArray *changed; /* the PfAudiences of this batch */

    pthread_mutex_t lock; /* guards all below */
    _Atomic pid_t toucher;
    GHashTable *versions; /* the new PfVersion of each agent in this batch */
    GHashTable *touched;  /* the ids of nodes that need no other touch */
};

static void events_clear(void *data)
{
    PfEvents *events = data;
    pf_unref(events->lookout);
    g_free(events->proof);
    g_free(events->mount);
    g_ptr_array_unref(events->changed);
    g_hash_table_unref(events->versions);
    g_hash_table_unref(events->touched);
}

PfEvents *pf_events_new(PfFs *fs)
{
    PfEvents *events = pf_new(PfEvents, events_clear);
    events->fs = fs;
    events->lookout = pf_lookout_new(fs->service);
    events->proof = g_strdup_printf(".touch-%08x%08x-", g_random_int(), g_random_int());
    events->changed = g_ptr_array_new();
    events->versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pf_unref);
    events->touched = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return events;
}

/* Returns whether `folder` is our mount. */
static bool touch_in(PfEvents *events, const char *folder, const PfText *paths,
                     const atomic_bool *stopping)
{
    pthread_mutex_lock(&events->lock); /* its first request waits until we know its pid */
    events->toucher = -1;
    pid_t pid = pf_toucher_start(folder, events->proof, paths);
    events->toucher = pid;
    pthread_mutex_unlock(&events->lock);
    int status = -1;
    for (int64_t end = pf_now() + TOUCH_PATIENCE; pid && !waitpid(pid, &status, WNOHANG);
         pf_sleep(PF_MS))
        if (*stopping || pf_now() > end)
            kill(pid, SIGKILL);
    events->toucher = 0;
    return status == 0;
}

/* The home may be mounted more than once, and any mount may have been moved or covered. */
static bool touch(PfEvents *events, const PfText *paths, const atomic_bool *stopping)
{
    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    if (events->mount && pf_mounts_find_ours(mounts, events->mount) &&
        touch_in(events, events->mount, paths, stopping))
        return true;
    const char *home = pf_service_folders(events->fs->service)->home;
    PF_EACH (PfMount, mount, mounts) {
        if (!*stopping && g_str_equal(mount->source, home) &&
            pf_mounts_find_ours(mounts, mount->folder) == mount &&
            touch_in(events, mount->folder, paths, stopping)) {
            pf_set(&events->mount, g_strdup(mount->folder), g_free);
            return true;
        }
    }
    return false;
}

static PfText *list_paths(const PfEvents *events)
{
    GString *paths = g_string_new(NULL);
    PF_EACH (PfAudience, audience, events->changed) {
        g_string_append_printf(paths, "%s/%s\n", audience->agent, pf_kinds[PF_KIND_PROMPT].name);
        for (guint i = 0; i < audience->files->len; i++)
            g_string_append_printf(paths, "%s%" PRIu64 "\n", events->proof,
                                   g_array_index(audience->files, uint64_t, i));
    }
    return pf_text_take(paths);
}

/* Those who could not be told are tried again after the next change, or by the next daemon. */
static void send_batch(PfEvents *events, const atomic_bool *stopping)
{
    if (!events->changed->len)
        return;
    pf_auto(PfText) paths = list_paths(events);
    bool told = touch(events, paths, stopping);

    PF_LOCK(&events->lock);
    PF_EACH (PfAudience, audience, events->changed) {
        const PfVersion *version = g_hash_table_lookup(events->versions, audience->agent);
        if (told)
            pf_audience_set_told(events->fs->nodes, audience, &version->digest);
    }
    g_ptr_array_set_size(events->changed, 0);
    g_hash_table_remove_all(events->versions);
    g_hash_table_remove_all(events->touched);
}

static bool is_news(const PfAudience *audience, const PfPrompt *prompt)
{
    return prompt && !g_str_equal(audience->told.hex, prompt->build->hash.hex);
}

/* Adds the audience to the batch if its prompt has changed. */
static void check(PfEvents *events, PfAudience *audience)
{
    if (!audience->files->len) {
        pf_auto(PfPrompt) unread = pf_lookout_unread_prompt(events->lookout, audience->agent);
        if (unread && !*audience->told.hex)
            pf_audience_set_told(events->fs->nodes, audience, &unread->build->hash);
        if (!*audience->told.hex || (unread && !is_news(audience, unread)))
            return;
    }
    pf_auto(PfPrompt) prompt = pf_lookout_prompt(events->lookout, audience->agent);
    if (!is_news(audience, prompt))
        return;
    PfVersion version = {pf_ref(prompt->build->text), NULL, prompt->build->hash, prompt->changed};
    PF_LOCK(&events->lock);
    g_hash_table_replace(events->versions, g_strdup(audience->agent), pf_version_take(version));
    g_ptr_array_add(events->changed, audience);
}

void pf_events_send(PfEvents *events, const atomic_bool *stopping)
{
    uint64_t folders = pf_nodes_agent_folders_made(events->fs->nodes);
    if (!folders || (!pf_lookout_has_news(events->lookout) && folders == events->folders))
        return;
    events->folders = folders;
    g_autoptr(GPtrArray) audiences = pf_nodes_audiences(events->fs->nodes);
    PF_EACH (PfAudience, audience, audiences) {
        if (!*stopping)
            check(events, audience);
        if (events->changed->len == BATCH)
            send_batch(events, stopping);
    }
    send_batch(events, stopping);
}

/* No look-up of the toucher's builds a prompt, or takes a name from the node that has it. */
static uint64_t find_node(PfEvents *events, const PfRequest *folder, const PfPlace *place,
                          struct stat *st)
{
    PfNodes *nodes = events->fs->nodes;
    if (place->kind == PF_KIND_PROMPT) {
        uint64_t id = pf_node_look_up_named(nodes, folder->node, place->name, st);
        const PfVersion *version = g_hash_table_lookup(events->versions, place->agent);
        if (id || !version)
            return id;
        return pf_node_look_up(nodes, folder->node, place, version, st, NULL);
    }
    uint64_t id = g_ascii_strtoull(place->name + strlen(events->proof), NULL, 10);
    return g_hash_table_contains(events->touched, &id) ? 0 : pf_node_look_up_id(nodes, id, st);
}

bool pf_events_look_up(fuse_req_t req, const PfRequest *folder, const char *name)
{
    PfEvents *events = folder->fs->events;
    if (!events->toucher)
        return false;
    PfPlace place = pf_place_child(&folder->place, name);
    bool hidden = folder->place.kind == PF_KIND_ROOT && g_str_has_prefix(name, events->proof);
    if (!hidden && (place.kind != PF_KIND_PROMPT || place.pid != events->toucher))
        return false;
    PF_LOCK(&events->lock);
    if (!place.pid || place.pid != events->toucher)
        return false;
    struct fuse_entry_param entry = {.attr_timeout = PF_FOREVER};
    entry.ino = find_node(events, folder, &place, &entry.attr);
    if (!entry.ino)
        fuse_reply_err(req, g_str_equal(name, events->proof) ? PF_PROOF_ERROR : ENOENT);
    else if (fuse_reply_entry(req, &entry) < 0)
        pf_node_forget(events->fs->nodes, entry.ino, 1);
    return true;
}

/* It goes by the time and not the pid, since the toucher may have been the last daemon's. */
bool pf_events_take_touch(fuse_req_t req, const PfRequest *file, const struct stat *wanted)
{
    if (file->place.kind != PF_KIND_PROMPT || wanted->st_mtim.tv_sec != PF_TOUCH_TIME.tv_sec ||
        wanted->st_mtim.tv_nsec != PF_TOUCH_TIME.tv_nsec)
        return false;
    PfEvents *events = file->fs->events;
    uint64_t id = pf_node_id(file->node);
    struct stat st;
    pf_node_stat(file->fs->nodes, file->node, &st);
    PF_LOCK(&events->lock);
    if (file->place.pid == events->toucher)
        g_hash_table_add(events->touched, g_memdup2(&id, sizeof id));
    fuse_reply_attr(req, &st, PF_FOREVER);
    return true;
}
