#include "fs/loop.h"

#include "fs/replay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_THREADS (2 * PF_MAX_MEMBER_THREADS) /* so that the owner always has half */
#define TICK PF_MS
#define QUICK_TICK 100 /* while other requests are stuck, more are likely to be */
#define TICKS_BEFORE_PARKING 50
#define SPARE_LIFE PF_SECOND
#define RELEASE_GRACE (250 * PF_MS)

struct PfLoop {
    int device;
    PfVault *vault;
    PfDispatcher *dispatcher;
    int stop;             /* an eventfd */
    GPtrArray *left_over; /* only the reading thread uses these two */
    guint replayed;
    uint64_t turn_when_asked; /* by pf_loop_is_alive() */

    _Atomic uint64_t turn;       /* odd while the reading thread handles a request */
    _Atomic int64_t grace_until; /* before which nobody takes over from it */
    atomic_bool parked;          /* the standby sleeps until it is told */
    atomic_bool has_reader;
    atomic_bool stopping;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t unpark;
    pthread_cond_t vacancy; /* nobody stands by */
    pthread_cond_t ended;
    bool has_standby;
    unsigned threads;
    unsigned spares;
    unsigned stuck; /* threads that were replaced as the reader and are still in their request */
};

static void *work(void *data);

/* Call with the lock held. */
static void add_thread(PfLoop *loop)
{
    pthread_t thread;
    if (loop->threads < MAX_THREADS && pthread_create(&thread, NULL, work, loop) == 0) {
        pthread_detach(thread);
        loop->threads++;
    }
}

static bool receive(PfLoop *loop, PfRequestSlot *slot)
{
    struct pollfd fds[] = {{loop->device, POLLIN, 0}, {loop->stop, POLLIN, 0}};
    slot->tries = 1; /* we can be killed at any moment after the kernel has filled it */
    /* One open() is several requests in a row. */
    for (int64_t since = pf_now(); !loop->stopping;) {
        if (read(loop->device, (char *)slot + offsetof(PfRequestSlot, header), PF_REQUEST_ROOM) > 0)
            return true;
        slot->header.len = 0;
        if (errno != EAGAIN && errno != EINTR && errno != ENOENT) /* the last: it was withdrawn */
            return false;
        if (!pf_spin(since))
            poll(fds, G_N_ELEMENTS(fds), -1);
    }
    return false;
}

static PfRequestSlot *next_request(PfLoop *loop, PfRequestSlot *own)
{
    if (loop->replayed == loop->left_over->len)
        return receive(loop, own) ? own : NULL;
    PfRequestSlot *slot = loop->left_over->pdata[loop->replayed++];
    slot->tries++;
    return slot;
}

/* Returns true when another thread has taken over, and false at the end. */
static bool serve(PfLoop *loop, PfRequestSlot *own)
{
    for (PfRequestSlot *slot; (slot = next_request(loop, own));) {
        pf_replay_note(loop->vault, slot);
        /* close() does not wait for RELEASE, which the closer's next call should not overtake. */
        bool releases = slot->header.opcode == FUSE_RELEASE;
        loop->grace_until = releases ? pf_now() + RELEASE_GRACE : 0;
        uint64_t turn = ++loop->turn;
        if (loop->parked) {
            PF_LOCK(&loop->lock);
            loop->parked = false;
            pthread_cond_signal(&loop->unpark);
        }
        pf_dispatch(loop->dispatcher, slot);
        if (slot != own)
            pf_cell_remove(loop->vault, slot);
        if (!atomic_compare_exchange_strong(&loop->turn, &turn, turn + 1))
            return true;
    }
    if (!loop->stopping)
        kill(getpid(), SIGTERM);
    return false;
}

/* Call with the lock held. Returns true once it has taken over, and false at the end. */
static bool stand_by(PfLoop *loop)
{
    for (int idle = 0; !loop->stopping;) {
        uint64_t turn = loop->turn;
        loop->parked = idle > TICKS_BEFORE_PARKING;
        if (loop->parked && loop->turn == turn && turn % 2 == 0) {
            pthread_cond_wait(&loop->unpark, &loop->lock);
            idle = 0;
            continue;
        }
        loop->parked = false;
        pf_cond_wait_for(&loop->unpark, &loop->lock, loop->stuck ? QUICK_TICK : TICK);
        idle = loop->turn == turn ? idle + 1 : 0;
        if (turn % 2 && pf_now() >= loop->grace_until &&
            atomic_compare_exchange_strong(&loop->turn, &turn, turn + 1))
            return true;
    }
    return false;
}

/* Waits to be the standby, and then the reading thread. Returns false if this thread is not needed.
 */
static bool await_turn_to_read(PfLoop *loop, bool was_stuck)
{
    PF_LOCK(&loop->lock);
    loop->stuck -= was_stuck;
    if (loop->has_standby && !loop->stopping) {
        loop->spares++;
        pf_cond_wait_for(&loop->vacancy, &loop->lock, SPARE_LIFE);
        loop->spares--;
    }
    if (loop->has_standby)
        return false;
    loop->has_standby = true;
    if (!stand_by(loop))
        return false;

    loop->has_standby = false;
    loop->stuck++;
    if (loop->spares)
        pthread_cond_signal(&loop->vacancy);
    else
        add_thread(loop);
    return true;
}

static void *work(void *data)
{
    PfLoop *loop = data;
    PfRequestSlot *slot = pf_request_slot_new(loop->vault, PF_REQUEST_ROOM);
    bool reads = !atomic_exchange(&loop->has_reader, true) || await_turn_to_read(loop, false);
    while (reads)
        reads = serve(loop, slot) && await_turn_to_read(loop, true);
    pf_cell_remove(loop->vault, slot);
    PF_LOCK(&loop->lock);
    loop->threads--;
    pthread_cond_signal(&loop->ended);
    return NULL;
}

PfLoop *pf_loop_start(const PfFs *fs, PfDispatcher *dispatcher, GPtrArray *left_over)
{
    PfLoop *loop = g_new0(PfLoop, 1);
    loop->device = fuse_session_fd(fs->session);
    loop->vault = fs->vault;
    loop->left_over = left_over;
    loop->dispatcher = dispatcher;
    loop->stop = eventfd(0, EFD_CLOEXEC);

    PF_LOCK(&loop->lock);
    add_thread(loop); /* one to read */
    add_thread(loop); /* and one to stand by */
    return loop;
}

bool pf_loop_is_alive(PfLoop *loop)
{
    uint64_t before = loop->turn_when_asked;
    loop->turn_when_asked = loop->turn;
    return loop->turn_when_asked != before ||
           poll(&(struct pollfd){loop->device, POLLIN}, 1, 0) == 0;
}

void pf_loop_stop_reading(PfLoop *loop)
{
    PF_LOCK(&loop->lock);
    loop->stopping = true;
    eventfd_write(loop->stop, 1);
    pthread_cond_broadcast(&loop->unpark);
    pthread_cond_broadcast(&loop->vacancy);
}

bool pf_loop_can_hand_over(PfLoop *loop)
{
    PF_LOCK(&loop->lock);
    return pf_dispatcher_can_hand_over(loop->dispatcher, loop->threads);
}

bool pf_loop_stop(PfLoop *loop, int64_t patience)
{
    pf_loop_stop_reading(loop);
    {
        PF_LOCK(&loop->lock);
        for (int64_t end = pf_now() + patience; loop->threads && pf_now() < end;)
            pf_cond_wait_for(&loop->ended, &loop->lock, end - pf_now());
        if (loop->threads)
            return false;
    }
    pf_close(&loop->stop);
    g_ptr_array_unref(loop->left_over);
    g_free(loop);
    return true;
}
