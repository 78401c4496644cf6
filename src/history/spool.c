#include "history/spool.h"

#include "base/io.h"
#include "history/db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (250 * PF_MS)

/* A record is this byte, which UTF-8 never holds, and then its fields, each ending in a NUL. The
 * prompt is BASE, which lacks its last newline, and then TEXT. BASE is left empty when an earlier
 * record has it. */
#define START "\xFF"
enum {
    ID,
    NUMBERS,
    AGENT,
    SESSION,
    HASH,
    BASE_HASH,
    SOURCES,
    BASE,
    TEXT,
    FIELDS
};

struct PfSpool {
    char *folder;
    char *path;
    pthread_mutex_t lock; /* guards all below, and is held along with the file's lock */
    int fd;
    GHashTable
        *bases; /* the hashes of those that are in the file, while it has this size and age */
    struct stat as_left;
};

static void spool_clear(void *data)
{
    PfSpool *spool = data;
    g_free(spool->folder);
    g_free(spool->path);
    pf_close(&spool->fd);
    g_hash_table_unref(spool->bases);
}

PfSpool *pf_spool_new(const char *folder)
{
    PfSpool *spool = pf_new(PfSpool, spool_clear);
    spool->folder = g_strdup(folder);
    spool->path = g_build_filename(folder, "history-1.spool", NULL);
    spool->fd = -1;
    spool->bases = pf_table_new(NULL);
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
        if (spool->fd < 0 || !pf_io_lock(spool->fd, PATIENCE) || fstat(spool->fd, &st) < 0)
            return pf_fail_errno(error, "%s", spool->path);
        if (!st.st_nlink)
            pf_close(&spool->fd);
    }
    if (!st.st_size || st.st_size != spool->as_left.st_size ||
        st.st_mtim.tv_nsec != spool->as_left.st_mtim.tv_nsec)
        g_hash_table_remove_all(spool->bases);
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
    size_t shared = record->base_len - (record->base_len > 0);
    const char *fields[FIELDS] = {id,
                                  numbers,
                                  record->agent,
                                  record->session,
                                  record->hash,
                                  record->base_hash,
                                  record->sources,
                                  "",
                                  record->text + shared};
    bool known = g_hash_table_contains(spool->bases, record->base_hash);
    struct iovec pieces[FIELDS + 1];
    size_t total = pieces[BASE].iov_len = known ? 0 : shared;
    pieces[BASE].iov_base = (char *)record->text;
    for (int i = 0; i < FIELDS; i++)
        total +=
            (pieces[i + (i >= BASE)] = (struct iovec){(char *)fields[i], strlen(fields[i]) + 1})
                .iov_len;

    errno = ENOSPC; /* which is what a short write means */
    if (writev(spool->fd, pieces, FIELDS + 1) != (ssize_t)total)
        return false;
    if (!known)
        g_hash_table_add(spool->bases, g_strdup(record->base_hash));
    fstat(spool->fd, &spool->as_left);
    *size += total;
    return true;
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
    pf_io_unlock(spool->fd);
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
                        ? pf_io_read(spool->fd, size, size, error)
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
    pf_io_unlock(spool->fd);
    pthread_mutex_unlock(&spool->lock);
}

/* Returns false if the record was cut short, as by a crash or a full disk. */
static bool split(const char *start, const char *end, const char *fields[FIELDS])
{
    for (int i = 0; i < FIELDS; i++) {
        const char *nul = memchr(start, '\0', (size_t)(end - start));
        if (!nul)
            return false;
        fields[i] = start;
        start = nul + 1;
    }
    return true;
}

static void deliver(const char *const fields[FIELDS], const char *base, PfSpoolFunc *visit,
                    void *data)
{
    g_autofree char *text = g_strconcat(base ? base : "", fields[TEXT], NULL);
    char *number = (char *)fields[NUMBERS];
    PfRecord record = {.agent = fields[AGENT],
                       .session = fields[SESSION],
                       .hash = fields[HASH],
                       .base_hash = fields[BASE_HASH],
                       .sources = fields[SOURCES],
                       .text = text};
    record.time_ms = g_ascii_strtoll(number, &number, 10);
    record.base_changed = g_ascii_strtoll(number, &number, 10);
    record.uid = (uid_t)g_ascii_strtoull(number, &number, 10);
    record.base_len = g_ascii_strtoull(number, &number, 10);
    /* A power cut can leave anything in the file. */
    size_t len = strlen(text);
    if (record.base_len <= len && g_str_equal(pf_digest(text, len).hex, record.hash))
        visit(&record, fields[ID], data);
}

void pf_spool_read(const PfText *bytes, const char *stored, PfSpoolFunc *visit, void *data)
{
    const char *end = bytes->str + bytes->len;
    g_autofree char *mark = g_strconcat(START, stored, NULL);
    const char *done = stored ? memmem(bytes->str, bytes->len, mark, strlen(mark) + 1) : NULL;
    g_autoptr(GHashTable) bases = g_hash_table_new(g_str_hash, g_str_equal);

    for (const char *start = memchr(bytes->str, *START, bytes->len), *next; start; start = next) {
        const char *fields[FIELDS];
        next = memchr(start + 1, *START, (size_t)(end - start - 1));
        if (!split(start + 1, next ? next : end, fields))
            continue;
        if (*fields[BASE])
            g_hash_table_insert(bases, (char *)fields[BASE_HASH], (char *)fields[BASE]);
        if (!done || start > done)
            deliver(fields, g_hash_table_lookup(bases, fields[BASE_HASH]), visit, data);
    }
}
