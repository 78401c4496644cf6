#include "base/closer.h"

#include "base/base.h"

#include <semaphore.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool running;
static sem_t handed;
static atomic_int waiting = -1;

static void *close_each(void *unused)
{
    for (;;)
        if (sem_wait(&handed) == 0)
            pf_close(&(int){atomic_exchange(&waiting, -1)});
    return NULL;
}

static void start(void)
{
    pthread_t thread;
    sem_init(&handed, 0, 0);
    running = pthread_create(&thread, NULL, close_each, NULL) == 0;
    if (running)
        pthread_detach(thread);
}

void pf_close_aside(int fd)
{
    pthread_once(&once, start);
    if (running) {
        fd = atomic_exchange(&waiting, fd);
        sem_post(&handed);
    }
    pf_close(&fd);
}
