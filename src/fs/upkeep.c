#include "fs/upkeep.h"

#include "fs/events.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>

#define PERIOD PF_SECOND
#define SETTLE (50 * PF_MS) /* after a change, for the rest of the save to follow */
#define REST_FACTOR 10      /* however busy the inputs are, tidying takes a tenth of the time */
#define TELL_PERIOD (100 * PF_MS)

struct PfChore {
    PfFs *fs;
    pthread_t thread;
    atomic_bool stopping;
};

PfChore *pf_chore_start(PfFs *fs, PfChoreFunc *work)
{
    PfChore *chore = g_new0(PfChore, 1);
    chore->fs = fs;
    pthread_create(&chore->thread, NULL, work, chore);
    return chore;
}

bool pf_chore_stop(PfChore *chore, int64_t patience)
{
    chore->stopping = true;
    /* The signal is lost if it comes just before a sleep, so it is sent again. */
    for (int64_t end = pf_now() + patience; pthread_tryjoin_np(chore->thread, NULL) != 0;) {
        if (pf_now() >= end)
            return false;
        pthread_kill(chore->thread, PF_WAKE_SIGNAL);
        pf_sleep(PF_MS);
    }
    g_free(chore);
    return true;
}

static void do_nothing(int signal)
{
}

static void let_wake(int how)
{
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, PF_WAKE_SIGNAL);
    pthread_sigmask(how, &wake, NULL);
}

/* Sleeps until `due` at most: until an input changes, and then until `rested`. */
static void rest(PfChore *chore, int64_t rested, int64_t due)
{
    let_wake(SIG_UNBLOCK);
    pf_service_wait(chore->fs->service, due - pf_now());
    int64_t left = MIN(MAX(SETTLE, rested - pf_now()), due - pf_now());
    if (!chore->stopping && left > PF_MS)
        poll(NULL, 0, (int)(left / PF_MS));
    let_wake(SIG_BLOCK);
}

void *pf_chore_tidy(void *data)
{
    PfChore *chore = data;
    sigaction(PF_WAKE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
              NULL);
    for (int64_t cost = 0, trimmed = pf_now();;) {
        rest(chore, pf_now() + REST_FACTOR * cost, pf_now() + PERIOD);
        if (chore->stopping)
            return NULL;
        int64_t began = pf_now();
        pf_service_tidy(chore->fs->service);
        cost = pf_now() - began;
        if (began - trimmed >= PERIOD - SETTLE) {
            malloc_trim(0);
            pf_vault_trim(chore->fs->vault);
            trimmed = began;
        }
    }
}

/* The kernel takes the folder's lock for this, which a request that we have yet to answer may hold.
 */
void *pf_chore_evict(void *chore)
{
    PfFs *fs = ((PfChore *)chore)->fs;
    while (pf_nodes_wait_until_crowded(fs->nodes)) {
        uint64_t parent;
        g_autofree char *name = pf_nodes_evict(fs->nodes, &parent);
        if (name)
            fuse_lowlevel_notify_inval_entry(fs->session, parent, name, strlen(name));
    }
    return NULL;
}

void *pf_chore_tell(void *data)
{
    PfChore *chore = data;
    for (int64_t cost = 0;;) {
        let_wake(SIG_UNBLOCK);
        poll(NULL, 0, (int)(CLAMP(cost, TELL_PERIOD, PERIOD / 2) / PF_MS));
        let_wake(SIG_BLOCK);
        if (chore->stopping)
            return NULL;
        int64_t began = pf_now();
        pf_events_send(chore->fs->events, &chore->stopping);
        cost = pf_now() - began;
    }
}

void *pf_chore_flush(void *chore)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_flush(((PfChore *)chore)->fs->service, problems);
    return NULL;
}
