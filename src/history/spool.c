#include "history/spool.h"

#include "base/path.h"
#include "history/db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (250 * PF_MS)

/* A record is this byte, which UTF-8 never holds, and then its fields, each ending in a NUL. */
#define START "\xFF"
enum {
    ID,
    NUMBERS,
    AGENT,
    SESSION,
    HASH,
    BASE_HASH,
    SOURCES,
    TEXT,
    FIELDS
};

struct PfSpool {
    char *folder;
    char *path;
    pthread_mutex_t lock; /* guards the descriptor, and is held along with the file's lock */
    int fd;
};

static void spool_clear(void *data)
{
    PfSpool *spool = data;
    g_free(spool->folder);
    g_free(spool->path);
    pf_close(&spool->fd);
}

PfSpool *pf_spool_new(const char *folder)
{
    PfSpool *spool = pf_new(PfSpool, spool_clear);
    spool->folder = g_strdup(folder);
    spool->path = g_build_filename(folder, "history-1.spool", NULL);
    spool->fd = -1;
    return spool;
}

/* Takes the file's lock, opening the file anew if it was removed. Call with the mutex held. */
static bool lock_file(PfSpool *spool, size_t *size, GError **error)
{
    struct stat st = {0};
    while (!st.st_nlink) {
        if (spool->fd < 0 && !pf_state_prepare(spool->folder, spool->path, error))
            return false;
        if (spool->fd < 0)
            spool->fd = open(spool->path, O_RDWR | O_APPEND | O_CLOEXEC);
        if (spool->fd < 0 || !pf_file_lock(spool->fd, PATIENCE) || fstat(spool->fd, &st) < 0)
            return pf_fail_errno(error, "%s", spool->path);
        if (!st.st_nlink)
            pf_close(&spool->fd);
    }
    *size = (size_t)st.st_size;
    return true;
}

static bool write_record(PfSpool *spool, const PfRecord *record, size_t *size)
{
    char id[64];
    char numbers[96];
    g_snprintf(id, sizeof id, START "%" PRId64 "-%d-%" PRIu64, record->time_ms, getpid(),
               pf_serial());
    g_snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64 " %u %zu", record->time_ms,
               record->base_changed, record->uid, record->base_len);
    const char *fields[FIELDS] = {id,           numbers,           record->agent,   record->session,
                                  record->hash, record->base_hash, record->sources, record->text};
    struct iovec pieces[FIELDS];
    size_t total = 0;
    for (int i = 0; i < FIELDS; i++)
        total += (pieces[i] = (struct iovec){(char *)fields[i], strlen(fields[i]) + 1}).iov_len;

    errno = ENOSPC; /* which is what a short write means */
    bool whole = writev(spool->fd, pieces, FIELDS) == (ssize_t)total;
    *size += total;
    return whole;
}

bool pf_spool_append(PfSpool *spool, const PfRecord *record, size_t limit, size_t *size,
                     GError **error)
{
    PF_LOCK(&spool->lock);
    if (!lock_file(spool, size, error))
        return false;
    bool ok = *size > limit
                  ? pf_fail(error, PF_ERROR_FULL, "%s is full", spool->path)
                  : write_record(spool, record, size) || pf_fail_errno(error, "%s", spool->path);
    pf_file_unlock(spool->fd);
    return ok;
}

bool pf_spool_is_empty(PfSpool *spool)
{
    struct stat st;
    return stat(spool->path, &st) < 0 || !st.st_size;
}

PfText *pf_spool_take(PfSpool *spool, GError **error)
{
    size_t size;
    pthread_mutex_lock(&spool->lock);
    PfText *bytes = lock_file(spool, &size, error) && lseek(spool->fd, 0, SEEK_SET) == 0
                        ? pf_read_to_end(spool->fd, size, size, error)
                        : NULL;
    if (!bytes)
        pf_spool_release(spool, false);
    return bytes;
}

void pf_spool_release(PfSpool *spool, bool empty_it)
{
    /* Should this fail, the next batch skips what is stored already. */
    if (empty_it && ftruncate(spool->fd, 0) < 0)
        pf_close(&spool->fd);
    pf_file_unlock(spool->fd);
    pthread_mutex_unlock(&spool->lock);
}

/* A crash or a full disk can cut a record short, and a power cut can leave anything. */
static bool parse(const char *start, const char *end, PfRecord *record)
{
    const char *fields[FIELDS + 1] = {start};
    for (int i = 0; i < FIELDS; i++) {
        const char *nul = memchr(fields[i], '\0', (size_t)(end - fields[i]));
        if (!nul)
            return false;
        fields[i + 1] = nul + 1;
    }
    char *number = (char *)fields[NUMBERS];
    *record = (PfRecord){.agent = fields[AGENT],
                         .session = fields[SESSION],
                         .hash = fields[HASH],
                         .base_hash = fields[BASE_HASH],
                         .sources = fields[SOURCES],
                         .text = fields[TEXT]};
    record->time_ms = g_ascii_strtoll(number, &number, 10);
    record->base_changed = g_ascii_strtoll(number, &number, 10);
    record->uid = (uid_t)g_ascii_strtoull(number, &number, 10);
    record->base_len = g_ascii_strtoull(number, &number, 10);
    size_t len = strlen(record->text);
    return record->base_len <= len && g_str_equal(pf_digest(record->text, len).hex, record->hash);
}

const char *pf_spool_next(const PfText *bytes, size_t *at, PfRecord *record)
{
    const char *end = bytes->str + bytes->len;
    for (const char *start; (start = memchr(bytes->str + *at, *START, bytes->len - *at));) {
        const char *next = memchr(start + 1, *START, (size_t)(end - start - 1));
        *at = (size_t)((next ? next : end) - bytes->str);
        if (parse(start + 1, bytes->str + *at, record))
            return start + 1;
    }
    return NULL;
}

size_t pf_spool_skip(const PfText *bytes, const char *id)
{
    g_autofree char *start = g_strconcat(START, id, NULL);
    const char *found = id ? memmem(bytes->str, bytes->len, start, strlen(start) + 1) : NULL;
    return found ? (size_t)(found + 1 - bytes->str) : 0;
}
