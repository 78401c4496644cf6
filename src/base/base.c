#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdalign.h>
#include <stddef.h>
#include <unistd.h>

#define SPIN 60 /* microseconds */
#define LOAD_CHECK_GAP PF_MS

void pf_error_set(GError **error, PfError code, const char *format, ...)
{
    PF_FORMAT(message, format);
    g_set_error_literal(error, PF_ERROR, (int)code, message);
}

static PfError code_of(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return PF_ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return PF_ERROR_DENIED;
    case EROFS:
        return PF_ERROR_READ_ONLY;
    case ENOSPC:
    case EDQUOT:
        return PF_ERROR_FULL;
    default:
        return PF_ERROR_FAILED;
    }
}

void pf_error_set_errno(GError **error, const char *format, ...)
{
    int number = errno;
    PF_FORMAT(what, format);
    pf_error_set(error, code_of(number), "%s: %s", what, strerrordesc_np(number));
}

typedef struct {
    alignas(max_align_t) atomic_int references;
    GDestroyNotify clear;
} Header;

static Header *header_of(const void *value)
{
    return (Header *)value - 1;
}

void *pf_alloc(size_t size, GDestroyNotify clear)
{
    Header *header = g_malloc0(sizeof *header + size);
    header->references = 1;
    header->clear = clear;
    return header + 1;
}

void *pf_retain(const void *value)
{
    if (value)
        header_of(value)->references++;
    return (void *)value;
}

void pf_unref(void *value)
{
    if (!value || --header_of(value)->references > 0)
        return;
    if (header_of(value)->clear)
        header_of(value)->clear(value);
    g_free(header_of(value));
}

bool pf_is_shared(const void *value)
{
    return value && header_of(value)->references > 1;
}

void *pf_exchange(void **slot, void *value)
{
    void *old = *slot;
    *slot = value;
    return old;
}

void pf_unref_local(void *local)
{
    pf_unref(*(void **)local);
}

uint64_t pf_serial(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

GHashTable *pf_table_new(GDestroyNotify release)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release);
}

void pf_close(int *fd)
{
    int number = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = number;
}

pthread_mutex_t *pf_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

void pf_unlock(pthread_mutex_t **held)
{
    pthread_mutex_unlock(*held);
}

void pf_cond_wait_for(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t duration)
{
    int64_t end = g_get_monotonic_time() + duration;
    struct timespec until = {end / PF_SECOND, end % PF_SECOND * 1000};
    pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until);
}

/* Whether every thread that wants to run has a core, going by the kernel's count of them. */
static bool has_spare_core(void)
{
    static _Thread_local int64_t checked;
    static _Thread_local bool spare;
    static _Atomic long cores;
    int64_t now = pf_now();
    if (now - checked < LOAD_CHECK_GAP)
        return spare;
    checked = now;
    cores = cores ? cores : sysconf(_SC_NPROCESSORS_ONLN);
    char text[128] = "";
    pf_autofd int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    const char *slash = read(fd, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    const char *running = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    spare = running && strtol(running, NULL, 10) <= cores;
    return spare;
}

bool pf_spin(int64_t since)
{
    if (pf_now() - since > SPIN || !has_spare_core())
        return false;
    sched_yield();
    return true;
}
