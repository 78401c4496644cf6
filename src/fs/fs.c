/* The life of a mount. */
#include "base/mounts.h"
#include "fs/lookups.h"
#include "fs/loop.h"
#include "fs/request.h"
#include "fs/ruledir.h"
#include "fs/rulefile.h"
#include "fs/upkeep.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

/* The kernel forgets names only when memory runs short, so past this many we ask it to. */
#define MAX_NODES 50000
#define MAX_DRAFT_BYTES (256 * PF_MIB)
#define STOP_PATIENCE PF_SECOND
#define FLUSH_PATIENCE (5 * PF_SECOND) /* after that, the records stay in their spool */

static void negotiate(void *data, struct fuse_conn_info *connection)
{
    /* Cached pages are never out of date, and a listing must not build every prompt. */
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS |
                                    FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_SPLICE_READ);
    /* A RELEASE that had to queue could be overtaken by what its closer does next. */
    connection->max_background = UINT16_MAX;
    /* Each thread has a buffer for the largest write, of 1 MiB by default. */
    connection->max_write = PF_MIB / 8;
}

/* The source of the mount is its home, which is how the other commands find it. */
static struct fuse_session *new_session(PfFs *fs, bool shared)
{
    struct fuse_lowlevel_ops ops = {.init = negotiate};
    pf_add_name_handlers(&ops);
    pf_add_file_handlers(&ops);

    g_autofree char *source = g_strconcat("fsname=", pf_service_folders(fs->service)->home, NULL);
    g_autofree char *options = NULL;
    fuse_opt_add_opt(&options, "default_permissions,subtype=" PF_MOUNT_SUBTYPE);
    fuse_opt_add_opt_escaped(&options, source);
    if (shared)
        fuse_opt_add_opt(&options, "allow_other");
    char *argv[] = {"prismfacet", "-o", options};
    struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(argv), argv);
    struct fuse_session *session = fuse_session_new(&args, &ops, sizeof ops, fs);
    fuse_opt_free_args(&args);
    return session;
}

static bool fail_to_mount(const PfServeOptions *options, GError **error)
{
    g_autofree char *fusermount = g_find_program_in_path("fusermount3");
    const char *advice = "see the message above";
    if (access("/dev/fuse", F_OK) < 0)
        advice = "there is no /dev/fuse: run modprobe fuse, or start the container with "
                 "--device /dev/fuse --cap-add SYS_ADMIN";
    else if (access("/dev/fuse", R_OK | W_OK) < 0)
        advice = "we may not use /dev/fuse: its mode should be 0666";
    else if (!fusermount && geteuid() != 0)
        advice = "there is no fusermount3: install the package fuse3";
    else if (options->group != PF_NO_GROUP && geteuid() != 0)
        advice = "--allow-group needs the line user_allow_other in /etc/fuse.conf";
    return pf_fail(error, PF_ERROR_FAILED,
                   "cannot mount on %s: %s. Without FUSE, prismfacet render gives the same prompts",
                   options->folder, advice);
}

/* Threads take turns, so they share an arena. Large blocks are reused until upkeep.c trims. */
static void tune_heap(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 * PF_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * PF_MIB);
}

/* Serves until one of `signals` comes. This thread touches no file, so it always hears that. */
static void serve(PfFs *fs, const PfServeOptions *options, const sigset_t *signals)
{
    pf_auto(PfDispatcher) dispatcher = pf_dispatcher_new(fs->session);
    PfLoop *loop = pf_loop_start(fs->session, dispatcher);
    PfChore *evicting = pf_chore_start(fs, pf_chore_evict);
    options->ready(options->data);
    PfChore *tidying = pf_chore_start(fs, pf_chore_tidy);
    while (sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1}) < 0) {
        pf_lookups_sweep(fs->lookups);
        pf_dispatcher_release_killed(dispatcher);
    }

    /* An eviction can wait in the kernel for a stuck request, where not even exit would end it. */
    pf_nodes_stop(fs->nodes);
    while (!pf_chore_stop(evicting, STOP_PATIENCE))
        pf_dispatcher_release_all(dispatcher);
    bool ended = pf_loop_stop(loop, STOP_PATIENCE);
    pf_dispatcher_release_all(dispatcher);
    fuse_session_unmount(fs->session);
    ended = pf_chore_stop(tidying, STOP_PATIENCE) && ended;
    ended = pf_chore_stop(pf_chore_start(fs, pf_chore_flush), FLUSH_PATIENCE) && ended;
    /* A stuck thread could wake at any moment, so nothing that it uses may be freed. */
    if (!ended)
        _exit(0);
}

bool pf_fs_serve(PfService *service, const PfServeOptions *options, GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigset_t blocked = signals;
    sigaddset(&blocked, PF_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    tune_heap();
    /* GLib makes a lock for its first error, and ThreadSanitizer cannot see it handed to others. */
    g_error_free(g_error_new_literal(PF_ERROR, PF_ERROR_FAILED, ""));

    bool shared = options->group != PF_NO_GROUP;
    PfFs fs = {.service = service};
    fs.session = new_session(&fs, shared);
    if (!fs.session || fuse_session_mount(fs.session, options->folder) < 0) {
        g_clear_pointer(&fs.session, fuse_session_destroy);
        return fail_to_mount(options, error);
    }
    pf_auto(PfShares) draft_bytes = fs.draft_bytes = pf_shares_new(MAX_DRAFT_BYTES);
    pf_auto(PfPins) pins = fs.pins = pf_pins_new();
    pf_auto(PfRuleFiles) rule_files = fs.rule_files = pf_rulefiles_new();
    pf_auto(PfRuleDir) rule_dir = fs.rule_dir = pf_ruledir_new();
    pf_auto(PfNodes) nodes = fs.nodes =
        pf_nodes_new(MAX_NODES, shared ? options->group : getegid());
    pf_auto(PfLookups) lookups = fs.lookups = pf_lookups_new();
    pf_auto(PfHandles) handles = fs.handles = pf_handles_new();
    serve(&fs, options, &signals);
    fuse_session_destroy(fs.session);
    return true;
}
