/* The life of a daemon. */
#include "fs/device.h"
#include "fs/events.h"
#include "fs/keeper.h"
#include "fs/lookups.h"
#include "fs/loop.h"
#include "fs/replay.h"
#include "fs/retries.h"
#include "fs/ruledir.h"
#include "fs/rulefile.h"
#include "fs/upkeep.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel forgets names only when memory runs short, so past this many we ask it to. */
#define MAX_NODES 50000
#define MAX_DRAFT_BYTES (256 * PF_MIB)
#define STOP_PATIENCE PF_SECOND
#define HAND_OVER_PATIENCE (15 * PF_SECOND) /* more than a change to the rules waits */
#define FLUSH_PATIENCE (2 * PF_SECOND)      /* after that, the records stay in their spool */

static void negotiate(void *data, struct fuse_conn_info *connection)
{
    /* Cached pages are never out of date, and a listing must not build every prompt. */
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS |
                                    FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_SPLICE_READ);
    /* A RELEASE that had to queue could be overtaken by what its closer does next. */
    connection->max_background = UINT16_MAX;
    connection->max_write = PF_MAX_WRITE;
}

static struct fuse_session *join_session(PfFs *fs)
{
    struct fuse_lowlevel_ops ops = {.init = negotiate};
    pf_add_name_handlers(&ops);
    pf_add_file_handlers(&ops);
    struct fuse_args args = FUSE_ARGS_INIT(1, (char *[]){"prismfacet"});
    struct fuse_session *session = fuse_session_new(&args, &ops, sizeof ops, fs);
    g_autofree char *device = g_strdup_printf("/dev/fd/%d", PF_DEVICE_FD);
    fuse_opt_free_args(&args);
    if (!session || fuse_session_mount(session, device) < 0)
        _exit(1);
    return session;
}

/* Threads take turns, so they share an arena. Large blocks are reused until upkeep.c trims. */
static void tune_heap(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 * PF_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * PF_MIB);
}

bool pf_fs_has_keeper(void)
{
    return g_getenv(PF_KEEPER_VARIABLE);
}

bool pf_fs_join_keeper(GError **error)
{
    g_autofree char *version = g_strdup(g_getenv(PF_KEEPER_VARIABLE));
    g_unsetenv(PF_KEEPER_VARIABLE); /* a router may run this program */
    for (int fd = PF_CHANNEL_FD; fd <= PF_VAULT_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    sigset_t blocked = pf_stop_signals();
    sigaddset(&blocked, PF_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    tune_heap();
    /* GLib makes a lock for its first error, and ThreadSanitizer cannot see it handed to others. */
    g_error_free(g_error_new_literal(PF_ERROR, PF_ERROR_FAILED, ""));
    return g_str_equal(version, G_STRINGIFY(PF_KEEPER_VERSION)) ||
           pf_fail(error, PF_ERROR_FAILED,
                   "this program knows keepers of version %d, and the mount's has version %.8s; "
                   "unmount and mount again",
                   PF_KEEPER_VERSION, version);
}

void pf_fs_give_up(const GError *why)
{
    pf_say(PF_CHANNEL_FD, PF_SAY_FAILED, why->message);
}

/* What the keeper says within `patience_ms`; '\0' for nothing, and -1 if we are to stop. */
static int listen_for(int signals, int patience_ms)
{
    struct pollfd fds[] = {{signals, POLLIN}, {PF_CHANNEL_FD, POLLIN}};
    char said = '\0';
    poll(fds, G_N_ELEMENTS(fds), patience_ms);
    return fds[0].revents || (fds[1].revents && recv(PF_CHANNEL_FD, &said, 1, 0) <= 0) ? -1 : said;
}

/* Nothing is freed, since that would take it out of the vault. Records stay in their spool. */
static void hand_over(PfFs *fs, PfLoop *loop)
{
    pf_loop_stop_reading(loop);
    int64_t began = pf_now();
    for (int64_t said = began;
         !pf_loop_can_hand_over(loop) && pf_now() < began + HAND_OVER_PATIENCE; pf_sleep(100)) {
        if (pf_now() - said > PF_SECOND) {
            pf_say(PF_CHANNEL_FD, PF_SAY_ALIVE, NULL);
            said = pf_now();
        }
    }
    pf_handles_hand_over(fs->handles);
    _exit(0);
}

/* This thread touches no file, so it always hears signals and the keeper. */
static void serve(PfFs *fs, int signals)
{
    pf_auto(PfDispatcher) dispatcher = pf_dispatcher_new(fs->session, fs->vault);
    GPtrArray *left_over = pf_replay_requests(fs);
    pf_vault_remove_unclaimed(fs->vault);
    pf_say(PF_CHANNEL_FD, PF_SAY_SERVING, NULL);
    PfLoop *loop = pf_loop_start(fs, dispatcher, left_over);
    PfChore *evicting = pf_chore_start(fs, pf_chore_evict);
    PfChore *tidying = pf_chore_start(fs, pf_chore_tidy);
    PfChore *telling = pf_chore_start(fs, pf_chore_tell);
    int heard;
    while (!(heard = listen_for(signals, 1000))) {
        pf_lookups_sweep(fs->lookups);
        pf_retries_sweep(fs->retries);
        pf_dispatcher_release_killed(dispatcher);
        if (pf_loop_is_alive(loop))
            pf_say(PF_CHANNEL_FD, PF_SAY_ALIVE, NULL);
    }

    /* An eviction can wait in the kernel for a stuck request, where not even exit would end it. */
    pf_nodes_stop(fs->nodes);
    while (!pf_chore_stop(evicting, STOP_PATIENCE) && heard != PF_SAY_HAND_OVER)
        pf_dispatcher_release_all(dispatcher);
    if (heard == PF_SAY_HAND_OVER)
        hand_over(fs, loop);
    /* The toucher cannot end while its request has no answer, so it goes before the loop. */
    bool ended = pf_chore_stop(telling, STOP_PATIENCE / 4);
    ended = pf_loop_stop(loop, STOP_PATIENCE) && ended;
    pf_dispatcher_release_all(dispatcher);
    ended = pf_chore_stop(tidying, STOP_PATIENCE) && ended;
    pf_say(PF_CHANNEL_FD, PF_SAY_ALIVE, NULL);
    ended = pf_chore_stop(pf_chore_start(fs, pf_chore_flush), FLUSH_PATIENCE) && ended;
    /* A stuck thread could wake at any moment, so nothing that it uses may be freed. */
    if (!ended)
        _exit(0);
}

void pf_fs_serve(PfService *service, gid_t group)
{
    sigset_t stop_signals = pf_stop_signals();
    pf_autofd int signals = signalfd(-1, &stop_signals, SFD_CLOEXEC);
    if (g_strcmp0(g_getenv(PF_RESTARTS_VARIABLE), "0") == 0) /* later, readers are waiting */
        pf_service_log_problems(service);
    pf_say(PF_CHANNEL_FD, PF_SAY_READY, NULL);
    if (listen_for(signals, -1) != PF_SAY_GO)
        return;

    /* Each part takes in what the last daemon left, after the parts that it refers to. */
    PfFs fs = {.service = service, .started = pf_wall_time()};
    const char *restarts = g_getenv(PF_RESTARTS_VARIABLE);
    fs.restarts = restarts ? g_ascii_strtoll(restarts, NULL, 10) : 0;
    fs.cause = fs.restarts ? g_getenv(PF_CAUSE_VARIABLE) : NULL;
    pf_auto(PfVault) vault = fs.vault = pf_vault_open(PF_VAULT_FD);
    fs.session = join_session(&fs);
    pf_replay_init(&fs);
    pf_sessions_use_vault(pf_service_sessions(service), vault);
    pf_auto(PfShares) draft_bytes = fs.draft_bytes = pf_shares_new(MAX_DRAFT_BYTES);
    pf_auto(PfPins) pins = fs.pins = pf_pins_new();
    pf_auto(PfRuleFiles) rule_files = fs.rule_files = pf_rulefiles_new();
    g_autoptr(GHashTable) drafts = pf_drafts_recover(&fs, pf_draft_types);
    pf_auto(PfRuleDir) rule_dir = fs.rule_dir = pf_ruledir_new(vault, drafts);
    pf_auto(PfNodes) nodes = fs.nodes =
        pf_nodes_new(MAX_NODES, group == PF_NO_GROUP ? getegid() : group, vault);
    pf_auto(PfLookups) lookups = fs.lookups = pf_lookups_new();
    pf_auto(PfEvents) events = fs.events = pf_events_new(&fs);
    pf_auto(PfRetries) retries = fs.retries = pf_retries_new(vault);
    pf_auto(PfHandles) handles = fs.handles = pf_handles_new();
    pf_handles_recover(&fs, drafts);
    g_hash_table_remove_all(drafts);
    serve(&fs, signals);
    fuse_session_destroy(fs.session);
}
