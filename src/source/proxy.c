#include "source/proxy.h"

#include "base/io.h"
#include "base/path.h"
#include "base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PROXY_NAME "prismfacet-io"
#define SOCKET STDIN_FILENO

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Attachment;

bool pf_proxy_send(int socket, const void *message, size_t size, int fd)
{
    Attachment attachment = {.space = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)message, size}, .msg_iovlen = 1};
    if (fd >= 0) {
        attachment.header.cmsg_len = CMSG_LEN(sizeof fd);
        attachment.header.cmsg_level = SOL_SOCKET;
        attachment.header.cmsg_type = SCM_RIGHTS;
        memcpy(attachment.space + CMSG_LEN(0), &fd, sizeof fd);
        packet.msg_control = &attachment;
        packet.msg_controllen = sizeof attachment;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) >= 0;
}

bool pf_proxy_receive(int socket, void *message, size_t size, int *fd)
{
    Attachment attachment;
    struct msghdr packet = {.msg_iov = &(struct iovec){message, size},
                            .msg_iovlen = 1,
                            .msg_control = &attachment,
                            .msg_controllen = sizeof attachment};
    *fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
        return false;
    if (CMSG_FIRSTHDR(&packet))
        memcpy(fd, attachment.space + CMSG_LEN(0), sizeof *fd);
    return true;
}

int pf_open_name(int folder, const char *name, PfProxyReply *found)
{
    int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    /* DONT_SYNC asks nothing of a file system that is mounted here, which may be our own. */
    if (fd >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                         STATX_BASIC_STATS | STATX_MNT_ID, &found->st) < 0)
        pf_close(&fd);
    ssize_t len = 0;
    if (fd >= 0 && S_ISLNK(found->st.stx_mode))
        len = readlinkat(fd, "", found->target, sizeof found->target - 1);
    if (len < 0)
        pf_close(&fd);
    found->target[MAX(len, 0)] = '\0';
    return fd;
}

PfText *pf_list_folder(int fd)
{
    g_autoptr(GDir) folder = g_dir_open(pf_fd_path(fd).path, 0, NULL);
    if (!folder)
        return NULL;
    g_autoptr(GPtrArray) names = pf_strings_new();
    for (const char *name; (name = g_dir_read_name(folder));)
        pf_strings_add(names, "%s/", name);
    pf_strings_sort_unique(names);
    return pf_text_from(g_strjoinv(NULL, (char **)names->pdata));
}

static int copy_to_memory(int fd, size_t limit)
{
    static char block[256 * 1024];
    pf_autofd int file = open(pf_fd_path(fd).path, O_RDONLY | O_NONBLOCK);
    int copy = file < 0 ? -1 : memfd_create(PROXY_NAME, 0);
    ssize_t got;
    for (size_t size = 0; copy >= 0 && size <= limit && (got = read(file, block, sizeof block));
         size += (size_t)got) {
        if (got < 0 || write(copy, block, (size_t)got) != got)
            pf_close(&copy);
        else if (got == sizeof block)
            pf_proxy_send(SOCKET, &(PfProxyReply){.more = true}, sizeof(PfProxyReply), -1);
    }
    return copy;
}

static int perform(const PfProxyRequest *request, int fd, PfProxyReply *reply)
{
    if (request->call == PF_PROXY_OPEN)
        return pf_open_name(fd, request->name, reply);
    if (request->call == PF_PROXY_READ)
        return copy_to_memory(fd, request->limit);
    if (request->call == PF_PROXY_LIST) {
        pf_auto(PfText) names = pf_list_folder(fd);
        return names ? pf_io_memory_file(names, NULL) : -1;
    }
    int failed = statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS | STATX_BTIME,
                       &reply->st);
    return failed ? -1 : dup(fd);
}

/* Ends a proxy that is stuck in a call too, wherever the kernel allows that. */
static void *exit_on_hangup(void *unused)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){SOCKET, POLLRDHUP, 0}, 1, -1));
    _exit(0);
}

/*
 * A proxy is this very program, run under another name, so that the two always agree on the
 * messages, even after an upgrade has replaced the file. It never reaches main().
 */
__attribute__((constructor)) static void serve_if_proxy(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], PROXY_NAME) != 0)
        return;
    prctl(PR_SET_NAME, PROXY_NAME);
    pthread_t thread;
    pthread_create(&thread, NULL, exit_on_hangup, NULL);
    PfProxyRequest request;
    for (int fd; pf_proxy_receive(SOCKET, &request, sizeof request, &fd);) {
        PfProxyReply reply = {0};
        pf_autofd int result = perform(&request, fd, &reply);
        reply.error = result < 0 ? errno : 0;
        pf_close(&fd);
        pf_proxy_send(SOCKET, &reply, sizeof reply, result);
    }
    _exit(0);
}

int pf_proxy_start(pid_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    /* A stuck proxy may outlive us, so it gets none of our output, mount or locks. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failed = posix_spawn_file_actions_adddup2(&actions, ends[1], SOCKET);
    failed |= posix_spawn_file_actions_addclosefrom_np(&actions, SOCKET + 1);
    failed |= posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    failed |= posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    failed |= posix_spawn_file_actions_addchdir_np(&actions, "/");
    char *argv[] = {PROXY_NAME, NULL};
    int error = failed ? EMFILE : posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        pf_close(&ends[0]);
    errno = error;
    return ends[0];
}
