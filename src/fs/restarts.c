#include "fs/restarts.h"

#include "base/users.h"

#include <sys/socket.h>
#include <sys/un.h>

#define SUCCESS "ok"
#define PATIENCE_SECONDS 90 /* more than a keeper takes for a restart */

/* The name starts with a NUL, so it is in no folder and goes when the keeper does. */
static struct sockaddr_un address_of(const char *device)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "prismfacet/%s", device);
    return address;
}

int pf_restarts_listen(const char *device)
{
    struct sockaddr_un address = address_of(device);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 16) < 0))
        pf_close(&fd);
    return fd;
}

void pf_restarts_answer(int caller, const GError *failure)
{
    const char *answer = failure ? failure->message : SUCCESS;
    send(caller, answer, strlen(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
}

int pf_restarts_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer = {.uid = (uid_t)-1};
    if (fd < 0 || (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   pf_is_owner(peer.uid)))
        return fd;
    pf_restarts_answer(fd,
                       &(GError){.message = "only the owner of the mount, or root, restarts it"});
    pf_close(&fd);
    return -1;
}

bool pf_restarts_ask(const char *device, GError **error)
{
    struct sockaddr_un address = address_of(device);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    pf_autofd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return pf_fail(error, PF_ERROR_NOT_FOUND,
                       "it has no keeper here, as a mount of version 0.1 or a dead one has none; "
                       "unmount it and mount it again");
    char answer[2048] = "";
    if (recv(fd, answer, sizeof answer - 1, 0) <= 0)
        return pf_fail(error, PF_ERROR_FAILED, "its keeper did not answer");
    return g_str_equal(answer, SUCCESS) || pf_fail(error, PF_ERROR_FAILED, "%s", answer);
}
