#include "fs/keeper.h"

#include "base/log.h"
#include "fs/device.h"
#include "fs/restarts.h"
#include "fs/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK (250 * PF_MS)
#define LOADING_PATIENCE (30 * PF_SECOND)    /* for READY */
#define SILENCE_PATIENCE (7 * PF_SECOND / 2) /* for any later word */
#define LEAVING_PATIENCE (20 * PF_SECOND)    /* for a daemon to finish the changes under way */
#define OUTAGE_PATIENCE (4 * PF_SECOND)      /* with no daemon for this long, requests fail */
#define RETRY_PAUSE (500 * PF_MS)
#define RECOVERY_TRIES 3 /* if so many daemons die of what the vault holds, it is emptied */

typedef struct {
    pid_t pid; /* 0 for none */
    int channel;
    char said[1024]; /* its last message */
} Daemon;

typedef struct {
    const PfKeeperOptions *options;
    PfDevice *device;
    int vault;
    int signals;
    int listener; /* for restarts, or -1 */
    Daemon daemon;
    bool stopping;
    int64_t outage; /* when a mount that was served lost its daemon, or 0 */
    int failed_recoveries;
    int64_t daemons; /* that have served */
    char *cause;     /* why the last of them ended */
} Keeper;

typedef enum {
    HEARD,   /* a message, which is in `said` */
    GONE,    /* the daemon has closed its channel */
    SILENT,  /* for as long as we would wait */
    CALLED,  /* someone asks for a restart */
    STOPPED, /* by a signal or an unmount */
} Event;

void pf_say(int channel, PfSaying what, const char *text)
{
    g_autofree char *message = g_strdup_printf("%c%.1000s", what, text ? text : "");
    send(channel, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Fails the requests that a dead daemon had read, and those that wait in the kernel. */
static void refuse_requests(Keeper *keeper)
{
    int device = pf_device_fd(keeper->device);
    pf_auto(PfVault) vault = pf_vault_open(keeper->vault);
    g_autoptr(GPtrArray) slots = pf_vault_claim_all(vault, PF_CELL_REQUEST);
    PF_EACH (PfRequestSlot, slot, slots) {
        if (slot->header.len)
            pf_refuse(device, &slot->header, EIO);
        pf_cell_remove(vault, slot);
    }
    g_autofree struct fuse_in_header *request = g_malloc(PF_REQUEST_ROOM);
    for (int i = 0; i < 1000 && read(device, request, PF_REQUEST_ROOM) > 0; i++)
        pf_refuse(device, request, EIO);
}

/* Open files and sessions are lost with this, but names are looked up anew. */
static void empty_vault(const Keeper *keeper)
{
    pf_auto(PfVault) vault = pf_vault_open(keeper->vault);
    pf_vault_claim(vault, PF_CELL_INIT, 0);
    pf_vault_remove_unclaimed(vault);
}

/* Time counts in ticks, so that a machine that was suspended does not take its daemon for hung. */
static Event await(Keeper *keeper, Daemon *daemon, int64_t patience, bool take_calls)
{
    for (;; patience -= TICK) {
        bool refusing = keeper->outage && pf_now() - keeper->outage > OUTAGE_PATIENCE;
        if (refusing)
            refuse_requests(keeper);
        if (patience <= 0)
            return SILENT;
        struct pollfd fds[] = {
            {daemon->pid ? daemon->channel : -1, POLLIN},
            {keeper->stopping ? -1 : keeper->signals, POLLIN},
            {keeper->outage ? pf_device_fd(keeper->device) : -1, refusing ? POLLIN : 0},
            {take_calls ? keeper->listener : -1, POLLIN},
            {daemon != &keeper->daemon && !keeper->outage ? keeper->daemon.channel : -1}};
        int64_t began = pf_now();
        poll(fds, G_N_ELEMENTS(fds), TICK / PF_MS);
        patience += TICK - MIN(pf_now() - began, TICK);
        if (fds[0].revents) {
            ssize_t len = recv(daemon->channel, daemon->said, sizeof daemon->said - 1, 0);
            if (len > 0)
                daemon->said[len] = '\0';
            return len > 0 ? HEARD : GONE;
        }
        if (fds[1].revents || (fds[2].revents & POLLERR)) {
            keeper->stopping = true;
            return STOPPED;
        }
        if (fds[3].revents)
            return CALLED;
        if (fds[4].revents) /* the old daemon has died while a new one starts */
            keeper->outage = pf_now();
    }
}

static void become_daemon(const Keeper *keeper, int channel, char **variables)
{
    int sources[] = {channel, pf_device_fd(keeper->device), keeper->vault};
    for (int i = 0; i < 3; i++) /* out of the way of their own places */
        sources[i] = fcntl(sources[i], F_DUPFD_CLOEXEC, PF_VAULT_FD + 1);
    for (int i = 0; i < 3; i++)
        dup2(sources[i], PF_CHANNEL_FD + i);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    char **command = keeper->options->command;
    execve(command[0], command, variables);
    g_autofree char *why = g_strdup_printf("cannot run %s: %s", command[0], g_strerror(errno));
    pf_say(PF_CHANNEL_FD, PF_SAY_FAILED, why);
    _exit(1);
}

static Daemon spawn(const Keeper *keeper, const char *cause)
{
    g_autofree char *restarts = g_strdup_printf("%" G_GINT64_FORMAT, keeper->daemons);
    g_auto(GStrv) variables = g_get_environ();
    variables =
        g_environ_setenv(variables, PF_KEEPER_VARIABLE, G_STRINGIFY(PF_KEEPER_VERSION), true);
    variables = g_environ_setenv(variables, PF_RESTARTS_VARIABLE, restarts, true);
    variables = g_environ_setenv(variables, PF_CAUSE_VARIABLE, cause ? cause : "", true);
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0)
        become_daemon(keeper, ends[1], variables);
    pf_close(&ends[1]);
    if (pid < 0)
        pf_close(&ends[0]);
    return (Daemon){MAX(pid, 0), ends[0]};
}

/*
 * Kills the daemon unless it has gone, and returns its wait status. One that is stuck in the kernel
 * runs no more of its own code, so we go on without it.
 */
static int bury(Daemon *daemon)
{
    int status = SIGKILL;
    if (daemon->pid)
        kill(daemon->pid, SIGKILL);
    for (int64_t end = pf_now() + TICK;
         daemon->pid && waitpid(daemon->pid, &status, WNOHANG) == 0 && pf_now() < end;)
        pf_sleep(50);
    pf_close(&daemon->channel);
    daemon->pid = 0;
    return status;
}

static char *describe_end(Event event, int status)
{
    if (event == SILENT)
        return g_strdup("it stopped answering");
    return WIFEXITED(status)
               ? g_strdup_printf("it exited with status %d", WEXITSTATUS(status))
               : g_strdup_printf("it was ended by SIG%s", sigabbrev_np(WTERMSIG(status)));
}

/* Waits for one word from a new daemon. On anything else, it is buried. */
static bool expect(Keeper *keeper, Daemon *daemon, PfSaying word, int64_t patience, GError **error)
{
    if (!daemon->pid)
        return pf_fail(error, PF_ERROR_FAILED, "cannot start a process");
    Event event = await(keeper, daemon, patience, false);
    if (event == HEARD && daemon->said[0] == (char)word)
        return true;
    g_autofree char *end = describe_end(event, bury(daemon));
    if (event == HEARD && daemon->said[0] == PF_SAY_FAILED)
        return pf_fail(error, PF_ERROR_FAILED, "%s", daemon->said + 1);
    return pf_fail(error, PF_ERROR_FAILED, "the daemon did not start: %s", end);
}

/* Gives the mount to `next`, which is ready. */
static bool let_serve(Keeper *keeper, Daemon next, GError **error)
{
    int64_t outage = keeper->outage ? keeper->outage : pf_now();
    if (keeper->failed_recoveries++ >= RECOVERY_TRIES) {
        refuse_requests(keeper);
        empty_vault(keeper);
    }
    keeper->outage = 0; /* we must leave the device and the vault alone from here */
    keeper->daemon = next;
    pf_say(next.channel, PF_SAY_GO, NULL);
    if (!expect(keeper, &keeper->daemon, PF_SAY_SERVING, SILENCE_PATIENCE, error)) {
        keeper->outage = outage;
        return false;
    }
    keeper->failed_recoveries = 0;
    keeper->daemons++;
    return true;
}

static bool start(Keeper *keeper, GError **error)
{
    Daemon next = spawn(keeper, keeper->cause);
    return expect(keeper, &next, PF_SAY_READY, LOADING_PATIENCE, error) &&
           let_serve(keeper, next, error);
}

static void await_leaving(Keeper *keeper)
{
    int64_t end = pf_now() + LEAVING_PATIENCE;
    while (keeper->daemon.pid && pf_now() < end &&
           await(keeper, &keeper->daemon, SILENCE_PATIENCE, false) == HEARD)
        continue;
    bury(&keeper->daemon);
}

/* The old daemon serves until the new one is ready, and stays if that never is. */
static bool restart(Keeper *keeper, GError **error)
{
    const char *cause = "it was asked to restart";
    Daemon next = spawn(keeper, cause);
    if (!expect(keeper, &next, PF_SAY_READY, LOADING_PATIENCE, error))
        return false;
    pf_say(keeper->daemon.channel, PF_SAY_HAND_OVER, NULL);
    await_leaving(keeper);
    pf_set(&keeper->cause, g_strdup(cause), g_free);
    return let_serve(keeper, next, error);
}

static void answer_call(Keeper *keeper)
{
    pf_autofd int caller = pf_restarts_accept(keeper->listener);
    g_autoptr(GError) error = NULL;
    if (caller < 0)
        return;
    if (restart(keeper, &error))
        pf_log("daemon: restarted on request");
    else
        pf_log("daemon: not restarted: %s", error->message);
    pf_restarts_answer(caller, error);
}

/* Follows the daemon until something happens to it. */
static void watch(Keeper *keeper)
{
    if (keeper->listener < 0) /* the keeper of an earlier mount may have had its name */
        keeper->listener = pf_restarts_listen(pf_device_number(keeper->device));
    Event event = await(keeper, &keeper->daemon, SILENCE_PATIENCE, true);
    if (event == CALLED)
        answer_call(keeper);
    if (event != GONE && event != SILENT)
        return;
    int status = bury(&keeper->daemon);
    keeper->stopping = event == GONE && status == 0;
    if (keeper->stopping)
        return;
    keeper->outage = pf_now();
    pf_set(&keeper->cause, describe_end(event, status), g_free);
    pf_log("daemon: %s; starting another", keeper->cause);
}

static void keep(Keeper *keeper)
{
    g_autofree char *last_failure = NULL;
    while (!keeper->stopping) {
        g_autoptr(GError) error = NULL;
        while (!keeper->daemon.pid && waitpid(-1, NULL, WNOHANG) > 0)
            continue; /* those that were stuck when they were buried */
        if (keeper->daemon.pid) {
            watch(keeper);
        } else if (!start(keeper, &error) && !keeper->stopping) {
            bool repeats = g_strcmp0(last_failure, error->message) == 0;
            if (!repeats)
                pf_log("daemon: %s; trying again", error->message);
            else if (await(keeper, &keeper->daemon, RETRY_PAUSE, true) == CALLED)
                answer_call(keeper);
        }
        pf_set(&last_failure, error ? g_strdup(error->message) : NULL, g_free);
    }
}

bool pf_keeper_run(const PfKeeperOptions *options, GError **error)
{
    sigset_t signals = pf_stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pf_autofd int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    pf_autofd int vault = memfd_create("prismfacet-vault", MFD_CLOEXEC);
    if (signal_fd < 0 || vault < 0)
        return pf_fail_errno(error, "cannot mount on %s", options->folder);
    pf_auto(PfDevice) device =
        pf_device_mount(options->folder, options->home, options->shared, error);
    if (!device)
        return false;

    Keeper keeper = {options, device, vault, signal_fd, -1, {.channel = -1}};
    keeper.listener = pf_restarts_listen(pf_device_number(device));
    bool started = start(&keeper, error);
    if (started) {
        options->ready(options->data);
        keep(&keeper);
    }
    if (keeper.daemon.pid)
        kill(keeper.daemon.pid, SIGTERM);
    await_leaving(&keeper);
    pf_close(&keeper.listener);
    g_free(keeper.cause);
    return started;
}
