#include "source/remote.h"

#include "base/mounts.h"
#include "base/strings.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

#define MAX_CALLS 4 /* at one time into one file system, and so of proxies stuck there */

typedef struct {
    pid_t pid;
    int socket; /* -1 until it has been started */
    enum {
        IDLE,
        CALLING,
        ABANDONED,
        HUNG
    } state;
    uint64_t device, mount_id;
    int64_t began; /* when the call was made */
} Proxy;

/* Guards the pool, but for the socket and pid of a CALLING proxy. Never held across a wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static GSList *pool;

/* So that a request which meets many hung file systems does not wait in full for each. */
static _Thread_local int64_t shortened_patience, shortened_until;

static void bury(Proxy *proxy)
{
    pf_close(&proxy->socket);
    waitpid(proxy->pid, NULL, 0);
}

/* Returns false if the proxy is silent for `patience`. If it has died, the reply is an error. */
static bool await_reply(Proxy *proxy, int64_t patience, PfProxyReply *reply, int *fd)
{
    do {
        struct pollfd wanted = {proxy->socket, POLLIN, 0};
        if (TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(patience / PF_MS))) <= 0)
            return false;
        if (!pf_proxy_receive(proxy->socket, reply, sizeof *reply, fd)) {
            bury(proxy);
            *reply = (PfProxyReply){.error = EIO};
        }
    } while (reply->more);
    return true;
}

static void check_abandoned(Proxy *proxy)
{
    if (proxy->state < ABANDONED)
        return;
    PfProxyReply reply;
    pf_autofd int fd = -1;
    if (await_reply(proxy, 0, &reply, &fd))
        proxy->state = IDLE;
    else if (pf_now() - proxy->began >= PF_REMOTE_PATIENCE)
        proxy->state = HUNG;
}

/* NULL if the file system is hung. A brief caller also gives up if it is merely slow. */
static Proxy *acquire(const PfRemote *remote)
{
    PF_LOCK(&lock);
    for (int64_t deadline = pf_now() + PF_REMOTE_BRIEF;;
         pf_cond_wait_for(&released, &lock, 10 * PF_MS)) {
        Proxy *idle = NULL;
        int calls = 0;
        for (GSList *at = pool; at; at = at->next) {
            Proxy *proxy = at->data;
            if (proxy->device == remote->device)
                check_abandoned(proxy);
            if (proxy->state == IDLE)
                idle = proxy;
            else if (proxy->device != remote->device)
                continue;
            else if (proxy->state == HUNG ||
                     (remote->patience == PF_REMOTE_BRIEF && proxy->state == ABANDONED))
                return NULL;
            else
                calls++;
        }
        if (calls < MAX_CALLS) {
            if (!idle)
                pool =
                    g_slist_prepend(pool, idle = g_memdup2(&(Proxy){.socket = -1}, sizeof *idle));
            *idle = (Proxy){idle->pid,      idle->socket,     CALLING,
                            remote->device, remote->mount_id, pf_now()};
            return idle;
        }
        if (remote->patience == PF_REMOTE_BRIEF && pf_now() >= deadline)
            return NULL;
    }
}

static bool send_request(Proxy *proxy, int fd, const PfProxyRequest *request)
{
    if (proxy->socket >= 0) {
        if (pf_proxy_send(proxy->socket, request, sizeof *request, fd))
            return true;
        bury(proxy); /* it was killed while it was idle */
    }
    proxy->socket = pf_proxy_start(&proxy->pid);
    return proxy->socket >= 0 && pf_proxy_send(proxy->socket, request, sizeof *request, fd);
}

int pf_remote_call(PfRemote *remote, int fd, const PfProxyRequest *request, PfProxyReply *reply)
{
    int64_t patience = remote->patience;
    if (pf_now() < shortened_until)
        patience = MIN(patience, shortened_patience);
    Proxy *proxy = remote->unanswered ? NULL : acquire(remote);
    int result = -1;
    if (proxy && !send_request(proxy, fd, request))
        reply->error = errno;
    else if (!proxy || !await_reply(proxy, patience, reply, &result))
        remote->unanswered = true;

    if (proxy) {
        PF_LOCK(&lock);
        bool brief = remote->patience == PF_REMOTE_BRIEF;
        proxy->state = !remote->unanswered ? IDLE : brief ? ABANDONED : HUNG;
        if (proxy->state == HUNG) {
            shortened_patience = MAX(patience / 4, PF_REMOTE_BRIEF);
            shortened_until = pf_now() + PF_SECOND;
        }
        pthread_cond_broadcast(&released);
    }
    /* With no error and no descriptor, we had no room to receive one. */
    errno = remote->unanswered ? ETIMEDOUT : reply->error ? reply->error : EMFILE;
    return result;
}

void pf_remote_problems(GPtrArray *problems)
{
    g_autoptr(GHashTable) hung = g_hash_table_new(NULL, NULL);
    pthread_mutex_lock(&lock);
    for (GSList *at = pool; at; at = at->next) {
        Proxy *proxy = at->data;
        check_abandoned(proxy);
        if (proxy->state == HUNG)
            g_hash_table_add(hung, GSIZE_TO_POINTER(proxy->mount_id));
    }
    pthread_mutex_unlock(&lock);
    if (!g_hash_table_size(hung))
        return;
    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    PF_EACH (PfMount, mount, mounts)
        if (g_hash_table_contains(hung, GSIZE_TO_POINTER(mount->id)))
            pf_strings_add(problems,
                           "the file system at %s does not answer; its files stay as last read",
                           mount->folder);
}
