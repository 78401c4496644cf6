#include "fs/upkeep.h"

#include "fs/request.h"

#include <malloc.h>
#include <signal.h>

#define PERIOD PF_SECOND
#define SETTLE (50 * PF_MS) /* after a change, for the rest of the save to follow */
#define REST_FACTOR 10      /* however busy the inputs are, tidying takes a tenth of the time */
#define WAKE_INTERVAL (10 * PF_MS)

struct PfChore {
    PfFs *fs;
    void (*work)(PfChore *chore);
    pthread_t thread;
    atomic_bool stopping;

    pthread_mutex_t lock; /* guards `done` */
    pthread_cond_t changed;
    bool done;
};

static void *run(void *data)
{
    PfChore *chore = data;
    chore->work(chore);
    PF_LOCK(&chore->lock);
    chore->done = true;
    pthread_cond_broadcast(&chore->changed);
    return NULL;
}

static PfChore *start(PfFs *fs, void (*work)(PfChore *chore))
{
    PfChore *chore = g_new(PfChore, 1);
    *chore = (PfChore){fs, work};
    pthread_create(&chore->thread, NULL, run, chore);
    return chore;
}

bool pf_chore_stop(PfChore *chore, int64_t patience)
{
    {
        PF_LOCK(&chore->lock);
        chore->stopping = true;
        pthread_cond_broadcast(&chore->changed);
        /* The signal is lost if it comes just before the wait, so it is sent again. */
        for (int64_t end = pf_now() + patience; !chore->done && pf_now() < end;) {
            pthread_kill(chore->thread, PF_WAKE_SIGNAL);
            pf_cond_wait_for(&chore->changed, &chore->lock, WAKE_INTERVAL);
        }
        if (!chore->done)
            return false;
    }
    pthread_join(chore->thread, NULL);
    g_free(chore);
    return true;
}

/* Returns false if the chore is to stop. */
static bool rest(PfChore *chore, int64_t duration)
{
    PF_LOCK(&chore->lock);
    if (!chore->stopping && duration > PF_MS)
        pf_cond_wait_for(&chore->changed, &chore->lock, duration);
    return !chore->stopping;
}

static void wait_for_change(PfService *service, int64_t duration)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, PF_WAKE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
    pf_service_wait(service, duration);
    pthread_sigmask(SIG_BLOCK, &wake, NULL);
}

static void tidy(PfChore *chore)
{
    for (int64_t cost = 0, trimmed = pf_now(); !chore->stopping;) {
        int64_t due = pf_now() + PERIOD;
        int64_t rested = pf_now() + REST_FACTOR * cost;
        wait_for_change(chore->fs->service, PERIOD);
        if (!rest(chore, MIN(MAX(SETTLE, rested - pf_now()), due - pf_now())))
            return;
        int64_t began = pf_now();
        pf_service_tidy(chore->fs->service);
        cost = pf_now() - began;
        if (began - trimmed >= PERIOD - SETTLE) {
            malloc_trim(0);
            trimmed = began;
        }
    }
}

static void do_nothing(int signal)
{
}

PfChore *pf_start_tidying(PfFs *fs)
{
    sigaction(PF_WAKE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
              NULL);
    return start(fs, tidy);
}

/* The kernel takes the folder's lock for this, which a request that we have yet to answer may hold.
 */
static void evict(PfChore *chore)
{
    PfFs *fs = chore->fs;
    while (pf_nodes_wait_until_crowded(fs->nodes)) {
        uint64_t parent;
        g_autofree char *name = pf_nodes_evict(fs->nodes, &parent);
        if (name)
            fuse_lowlevel_notify_inval_entry(fs->session, parent, name, strlen(name));
    }
}

PfChore *pf_start_evicting(PfFs *fs)
{
    return start(fs, evict);
}

static void flush(PfChore *chore)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_flush(chore->fs->service, problems);
}

PfChore *pf_start_flushing(PfFs *fs)
{
    return start(fs, flush);
}
