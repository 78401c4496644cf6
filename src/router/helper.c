#include "router/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_TAIL 1024
#define LOG_LIMIT (16 * PF_MIB) /* for one answer */
#define TIME_TO_DIE (50 * PF_MS)

struct PfHelper {
    pid_t pid; /* also its session and process group; 0 once collected */
    int wire;
    int log;
    int lifeline;
    PfFrame incoming;
    bool delivered; /* the first frame in `incoming` has been handed out */
    GString *printed;
    size_t printed_size;
    atomic_bool on_mount;
};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static GSList *running;                                           /* of PfHelper */
static GSList *dying;                                             /* of pid */

/* Returns the wait status. A process stuck in the kernel is left for pf_helper_reap(). */
static int stop(PfHelper *helper)
{
    int status = SIGKILL;
    if (!helper->pid)
        return status;
    {
        PF_LOCK(&registry_lock);
        running = g_slist_remove(running, helper);
    }
    kill(-helper->pid, SIGKILL);
    pid_t collected;
    int64_t deadline = pf_now() + TIME_TO_DIE;
    while (!(collected = waitpid(helper->pid, &status, WNOHANG)) && pf_now() < deadline)
        pf_sleep(20);
    if (!collected) {
        PF_LOCK(&registry_lock);
        dying = g_slist_prepend(dying, GINT_TO_POINTER(helper->pid));
    }
    helper->pid = 0;
    return status;
}

void pf_helper_reap(void)
{
    PF_LOCK(&registry_lock);
    for (GSList *link = dying, *next; link; link = next) {
        next = link->next;
        if (waitpid(GPOINTER_TO_INT(link->data), NULL, WNOHANG))
            dying = g_slist_delete_link(dying, link);
    }
}

bool pf_helper_caught_on_mount(pid_t pid)
{
    pid_t session = pid > 0 ? getsid(pid) : -1;
    PF_LOCK(&registry_lock);
    for (GSList *link = running; link; link = link->next) {
        PfHelper *helper = link->data;
        if (helper->pid == session) {
            helper->on_mount = true;
            return true;
        }
    }
    return false;
}

static void helper_clear(void *data)
{
    PfHelper *helper = data;
    stop(helper);
    pf_close(&helper->wire);
    pf_close(&helper->log);
    pf_close(&helper->lifeline);
    pf_frame_clear(&helper->incoming);
    g_string_free(helper->printed, true);
}

/* `fds[i]` becomes the child's descriptor i, and it inherits no other. Returns an errno. */
static int spawn(pid_t *pid, char *const *argv, const char *folder, const int *fds, int count)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int spare = count;
    for (int i = 0; i < count; i++)
        spare = MAX(spare, fds[i] + 1);

    /* Two rounds, so that no descriptor is overwritten before it has been copied. */
    posix_spawn_file_actions_init(&actions);
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= posix_spawn_file_actions_adddup2(&actions, fds[i], spare + i);
    for (int i = 0; i < count; i++)
        failed |= posix_spawn_file_actions_adddup2(&actions, spare + i, i);
    failed |= posix_spawn_file_actions_addclosefrom_np(&actions, count);
    failed |= posix_spawn_file_actions_addchdir_np(&actions, access(folder, X_OK) ? "/" : folder);

    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    /* A spare number past our limit is refused, and the child would get our own descriptors. */
    int result = failed ? EMFILE : posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

/* Keeps one end of a new pipe in `*ours` and returns the other, or -1. */
static int open_pipe(int *ours, int our_end)
{
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *ours = ends[our_end];
    return ends[!our_end];
}

PfHelper *pf_helper_start(char *const *argv, const char *folder, int code, GError **error)
{
    pf_auto(PfHelper) helper = pf_new(PfHelper, helper_clear);
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    *helper = (PfHelper){.wire = ends[0], .log = -1, .lifeline = -1, .printed = g_string_new("")};
    pf_autofd int wire = ends[1];
    pf_autofd int log = open_pipe(&helper->log, 0);
    pf_autofd int lifeline = open_pipe(&helper->lifeline, 1);
    pf_autofd int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    int fds[] = {nothing,
                 log,
                 log,
                 [PF_WIRE_FD] = wire,
                 [PF_LIFELINE_FD] = lifeline,
                 [PF_CODE_FD] = code < 0 ? nothing : code};
    if (wire < 0 || log < 0 || lifeline < 0 || nothing < 0 ||
        (errno = spawn(&helper->pid, argv, folder, fds, G_N_ELEMENTS(fds)))) {
        pf_error_set_errno(error, "cannot start %s", argv[0]);
        return NULL;
    }
    fcntl(helper->wire, F_SETFL, O_NONBLOCK);
    fcntl(helper->log, F_SETFL, O_NONBLOCK);

    /*
     * We hold the lifeline's only write end. However we die, it closes, and the kernel sends this
     * signal to the helper's whole group, with no help from code that may be hanging.
     */
    fcntl(lifeline, F_SETOWN, -helper->pid);
    fcntl(lifeline, F_SETSIG, SIGKILL);
    fcntl(lifeline, F_SETFL, O_ASYNC);

    PF_LOCK(&registry_lock);
    running = g_slist_prepend(running, helper);
    return g_steal_pointer(&helper);
}

static void read_log(PfHelper *helper)
{
    char block[65536];
    ssize_t got = read(helper->log, block, sizeof block);
    if (got == 0)
        pf_close(&helper->log);
    if (got <= 0)
        return;
    helper->printed_size += (size_t)got;
    g_string_append_len(helper->printed, block + MAX(got - LOG_TAIL, 0), MIN(got, LOG_TAIL));
    if (helper->printed->len > LOG_TAIL)
        g_string_erase(helper->printed, 0, (gssize)helper->printed->len - LOG_TAIL);
}

char *pf_helper_take_log(PfHelper *helper)
{
    GString *printed = helper->printed;
    char *log =
        printed->len ? g_strchomp(g_utf8_make_valid(printed->str, (gssize)printed->len)) : NULL;
    g_string_truncate(printed, 0);
    helper->printed_size = 0;
    return log;
}

static bool fail_on_mount(GError **error)
{
    return pf_fail(error, PF_ERROR_FAILED, "read the PrismFacet mount, which a router must not do");
}

static bool fail_dead(PfHelper *helper, GError **error)
{
    int status = stop(helper);
    read_log(helper);
    if (helper->on_mount)
        return fail_on_mount(error);
    if (WIFEXITED(status))
        return pf_fail(error, PF_ERROR_FAILED, "exited with status %d", WEXITSTATUS(status));
    return pf_fail(error, PF_ERROR_FAILED, "crashed with signal %d (%s)", WTERMSIG(status),
                   sigdescr_np(WTERMSIG(status)));
}

/* Waits for the wire, and meanwhile keeps the log from filling up. */
static bool await(PfHelper *helper, short event, int64_t deadline, GError **error)
{
    int64_t started = pf_now();
    for (int64_t left; (left = deadline - pf_now()) > 0;) {
        struct pollfd fds[] = {{helper->wire, event, 0}, {helper->log, POLLIN, 0}};
        poll(fds, G_N_ELEMENTS(fds), 0);
        if (!fds[0].revents && !fds[1].revents && !pf_spin(started))
            poll(fds, G_N_ELEMENTS(fds), (int)(left / PF_MS) + 1);
        if (fds[1].revents)
            read_log(helper);
        if (helper->printed_size > LOG_LIMIT)
            return pf_fail(error, PF_ERROR_FAILED, "flooded its output with over %zu MiB",
                           LOG_LIMIT / PF_MIB);
        if (fds[0].revents)
            return true;
    }
    return pf_fail(error, PF_ERROR_BUSY, PF_HELPER_TIMED_OUT);
}

bool pf_helper_send(PfHelper *helper, const PfFrame *frame, int64_t deadline, GError **error)
{
    for (size_t done = 0; done < frame->len;) {
        ssize_t sent = send(helper->wire, frame->data + done, frame->len - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN)
            return fail_dead(helper, error);
        else if (!await(helper, POLLOUT, deadline, error))
            return false;
    }
    return true;
}

static bool fill(PfHelper *helper, size_t limit, int64_t deadline, GError **error)
{
    PfFrameState state;
    while ((state = pf_frame_state(&helper->incoming, limit)) == PF_FRAME_PARTIAL) {
        if (!await(helper, POLLIN, deadline, error))
            return false;
        if (pf_frame_read(&helper->incoming, helper->wire) <= 0)
            return fail_dead(helper, error);
    }
    if (helper->on_mount)
        return fail_on_mount(error);
    if (state == PF_FRAME_TOO_BIG)
        return pf_fail(error, PF_ERROR_FAILED, "flooded its answer: the limit is %zu MiB",
                       limit / PF_MIB);
    return state == PF_FRAME_WHOLE || pf_fail(error, PF_ERROR_FAILED, "sent a malformed answer");
}

const PfFrame *pf_helper_receive(PfHelper *helper, size_t limit, int64_t deadline, GError **error)
{
    if (helper->delivered)
        pf_frame_shift(&helper->incoming);
    helper->delivered = fill(helper, limit, deadline, error);
    return helper->delivered ? &helper->incoming : NULL;
}
