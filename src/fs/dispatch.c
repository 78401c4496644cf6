#include "fs/dispatch.h"

#include "fs/replay.h"

#include <errno.h>
#include <signal.h>

#define MAX_QUEUED_BYTES (64 * PF_MIB)
#define OPCODE_STATX 52 /* FUSE_STATX, which headers before Linux 6.6 lack */

typedef struct {
    struct fuse_in_header header;
    PfRequestSlot *slot; /* its own copy, if it has been queued */
    GList link;
} Job;

struct PfDispatcher {
    struct fuse_session *session;
    PfVault *vault;
    PfShares *threads;
    PfShares *queued_bytes;

    pthread_mutex_t lock; /* guards both lists of Job */
    GQueue running;
    GQueue queued;
};

static void job_free(PfDispatcher *dispatcher, Job *job)
{
    pf_cell_remove(dispatcher->vault, job->slot);
    g_free(job);
}

static void dispatcher_clear(void *data)
{
    PfDispatcher *dispatcher = data;
    for (GList *link; (link = g_queue_pop_head_link(&dispatcher->queued));)
        job_free(dispatcher, link->data);
    pf_unref(dispatcher->threads);
    pf_unref(dispatcher->queued_bytes);
}

PfDispatcher *pf_dispatcher_new(struct fuse_session *session, PfVault *vault)
{
    PfDispatcher *dispatcher = pf_new(PfDispatcher, dispatcher_clear);
    *dispatcher = (PfDispatcher){session, vault, pf_shares_new(PF_MAX_MEMBER_THREADS),
                                 pf_shares_new(MAX_QUEUED_BYTES)};
    return dispatcher;
}

static void refuse(PfDispatcher *dispatcher, const struct fuse_in_header *request, int number)
{
    pf_refuse(fuse_session_fd(dispatcher->session), request, number);
}

/* Call with the lock held. Fails if the job's user has no thread left. */
static bool take_thread(PfDispatcher *dispatcher, const Job *job)
{
    return pf_is_owner(job->header.uid) || pf_shares_take(dispatcher->threads, job->header.uid, 1);
}

/* Returns false if the job cannot run now, and has been queued or refused. */
static bool start(PfDispatcher *dispatcher, Job *job)
{
    PF_LOCK(&dispatcher->lock);
    if (take_thread(dispatcher, job)) {
        g_queue_push_tail_link(&dispatcher->running, &job->link);
        return true;
    }
    if (!pf_shares_take(dispatcher->queued_bytes, job->header.uid, job->header.len)) {
        refuse(dispatcher, &job->header, EAGAIN);
        return false;
    }
    Job *copy = g_memdup2(job, sizeof *job);
    copy->slot = pf_request_slot_new(dispatcher->vault, job->header.len);
    copy->slot->tries = job->slot->tries - 1;
    memcpy(copy->slot->body, job->slot->body, job->header.len - sizeof job->header);
    copy->slot->header = job->header;
    copy->link.data = copy;
    g_queue_push_tail_link(&dispatcher->queued, &copy->link);
    return false;
}

/* Runs a job that has been started. Returns a queued one that has started in its place, or NULL. */
static Job *run(PfDispatcher *dispatcher, Job *job)
{
    /* Some builds of libfuse 3.18 never answer a STATX. After ENOSYS, the kernel asks by GETATTR.
     */
    if (job->header.opcode == OPCODE_STATX)
        refuse(dispatcher, &job->header, ENOSYS);
    else
        fuse_session_process_buf(dispatcher->session,
                                 &(struct fuse_buf){job->header.len, .mem = &job->slot->header});
    job->slot->header.len = 0;

    PF_LOCK(&dispatcher->lock);
    g_queue_unlink(&dispatcher->running, &job->link);
    if (pf_is_owner(job->header.uid))
        return NULL;
    pf_shares_give_back(dispatcher->threads, job->header.uid, 1);
    for (GList *link = dispatcher->queued.head; link; link = link->next) {
        Job *next = link->data;
        if (!take_thread(dispatcher, next))
            continue;
        pf_shares_give_back(dispatcher->queued_bytes, next->header.uid, next->header.len);
        next->slot->tries++;
        g_queue_unlink(&dispatcher->queued, link);
        g_queue_push_tail_link(&dispatcher->running, link);
        return next;
    }
    return NULL;
}

void pf_dispatch(PfDispatcher *dispatcher, PfRequestSlot *slot)
{
    Job job = {slot->header, slot, {.data = &job}};
    Job *next = start(dispatcher, &job) ? run(dispatcher, &job) : NULL;
    slot->header.len = 0;
    while (next) {
        Job *done = next;
        next = run(dispatcher, done);
        job_free(dispatcher, done);
    }
}

bool pf_dispatcher_can_hand_over(PfDispatcher *dispatcher, unsigned threads)
{
    PF_LOCK(&dispatcher->lock);
    if (dispatcher->running.length != threads || (threads && dispatcher->queued.length))
        return false;
    for (const GList *link = dispatcher->running.head; link; link = link->next)
        if (pf_must_finish(&((Job *)link->data)->header))
            return false;
    for (const GList *link = dispatcher->running.head; link; link = link->next)
        ((Job *)link->data)->slot->tries = 0;
    return true;
}

/* The headers of all requests that are running or queued. */
static GArray *unanswered(PfDispatcher *dispatcher)
{
    GArray *headers = g_array_new(false, false, sizeof(struct fuse_in_header));
    PF_LOCK(&dispatcher->lock);
    const GQueue *lists[] = {&dispatcher->running, &dispatcher->queued};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const GList *link = lists[i]->head; link; link = link->next)
            g_array_append_val(headers, ((Job *)link->data)->header);
    return headers;
}

/* Any fatal signal shows as a pending SIGKILL, and then as a flag while the thread closes its
 * files. */
static bool is_being_killed(uint32_t thread)
{
    enum {
        STATE = 3,
        FLAGS = 9,
        PENDING = 31,
        SIGNALED = 0x400
    }; /* fields as in proc(5) */
    g_autofree char *path = g_strdup_printf("/proc/%u/stat", thread);
    g_autofree char *line = NULL;
    const char *name_end = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", 0);
    return g_strv_length(fields) > PENDING - STATE &&
           (g_ascii_strtoull(fields[FLAGS - STATE], NULL, 10) & SIGNALED ||
            g_ascii_strtoull(fields[PENDING - STATE], NULL, 10) & 1U << (SIGKILL - 1));
}

static void release(PfDispatcher *dispatcher, bool all)
{
    g_autoptr(GArray) headers = unanswered(dispatcher);
    for (guint i = 0; i < headers->len; i++) {
        const struct fuse_in_header *header = &g_array_index(headers, struct fuse_in_header, i);
        if (all || is_being_killed(header->pid))
            refuse(dispatcher, header, ENOTCONN);
    }
}

void pf_dispatcher_release_killed(PfDispatcher *dispatcher)
{
    release(dispatcher, false);
}

void pf_dispatcher_release_all(PfDispatcher *dispatcher)
{
    release(dispatcher, true);
}
