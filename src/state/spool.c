#include "state/spool.h"

#include "base/io.h"
#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (250 * PF_MS)

/* A record is this byte, which UTF-8 never holds, then an id and its fields, each with a NUL. */
#define START "\xFF"

struct PfSpool {
    PfDb *db;
    char *folder;
    char *path;
    size_t fields;
    pthread_mutex_t lock; /* guards all below, and is held along with the file's lock */
    int fd;
    struct stat as_left;
};

PfField pf_field(const char *string)
{
    return (PfField){string, strlen(string)};
}

static void spool_clear(void *data)
{
    PfSpool *spool = data;
    pf_unref(spool->db);
    g_free(spool->folder);
    g_free(spool->path);
    pf_close(&spool->fd);
}

PfSpool *pf_spool_new(PfDb *db, const char *folder, const char *name, size_t fields)
{
    PfSpool *spool = pf_new(PfSpool, spool_clear);
    spool->db = pf_ref(db);
    spool->folder = g_strdup(folder);
    spool->path = g_build_filename(folder, name, NULL);
    spool->fields = fields;
    spool->fd = -1;
    return spool;
}

/* Opens the file anew if it was removed. */
static bool lock_file(PfSpool *spool, struct stat *st, GError **error)
{
    while (!st->st_nlink) {
        if (spool->fd < 0 && !pf_state_prepare(spool->folder, spool->path, error))
            return false;
        if (spool->fd < 0)
            spool->fd = open(spool->path, O_RDWR | O_APPEND | O_CLOEXEC);
        if (spool->fd < 0 || !pf_io_lock(spool->fd, PATIENCE) || fstat(spool->fd, st) < 0)
            return pf_fail_errno(error, "%s", spool->path);
        if (!st->st_nlink)
            pf_close(&spool->fd);
    }
    return true;
}

bool pf_spool_lock(PfSpool *spool, PfSpoolState *state, GError **error)
{
    struct stat st = {0};
    pthread_mutex_lock(&spool->lock);
    bool locked = lock_file(spool, &st, error);
    state->size = (size_t)st.st_size;
    state->intact = st.st_size && st.st_size == spool->as_left.st_size &&
                    st.st_mtim.tv_nsec == spool->as_left.st_mtim.tv_nsec;
    if (!locked)
        pf_spool_unlock(spool);
    return locked;
}

void pf_spool_unlock(PfSpool *spool)
{
    pf_io_unlock(spool->fd);
    pthread_mutex_unlock(&spool->lock);
}

bool pf_spool_write(PfSpool *spool, const PfField *fields, PfSpoolState *state, GError **error)
{
    char id[64];
    g_snprintf(id, sizeof id, START "%" PRId64 "-%d-%" PRIu64, pf_wall_time(), getpid(),
               pf_serial());
    struct iovec pieces[1 + 2 * PF_SPOOL_FIELDS] = {{id, strlen(id) + 1}};
    size_t total = pieces[0].iov_len;
    int count = 1;
    for (const PfField *field = fields; field < fields + spool->fields; field++) {
        pieces[count++] = (struct iovec){(char *)field->str, field->len};
        pieces[count++] = (struct iovec){"", 1};
        total += field->len + 1;
    }
    errno = ENOSPC; /* which is what a short write means */
    if (writev(spool->fd, pieces, count) != (ssize_t)total)
        return pf_fail_errno(error, "%s", spool->path);
    fstat(spool->fd, &spool->as_left);
    state->size += total;
    return true;
}

/* Returns false if the record was cut short, as by a crash or a full disk. */
static bool split(const char *start, const char *end, const char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *nul = memchr(start, '\0', (size_t)(end - start));
        if (!nul)
            return false;
        fields[i] = start;
        start = nul + 1;
    }
    return true;
}

/* A crash can come between the commit and the emptying of the spool, so the last id is stored too.
 */
static const char *last_stored(PfDb *db, const PfText *batch)
{
    pf_db_run(db,
              "CREATE TABLE IF NOT EXISTS spooled"
              " (id INTEGER PRIMARY KEY CHECK (id = 1), last TEXT NOT NULL)",
              "");
    sqlite3_stmt *row = pf_db_query(db, "SELECT last FROM spooled", "");
    g_autofree char *mark =
        pf_db_step(db, row) ? g_strconcat(START, pf_db_string(row, 0), NULL) : NULL;
    return mark ? memmem(batch->str, batch->len, mark, strlen(mark) + 1) : NULL;
}

static void store_batch(PfSpool *spool, const PfText *batch, PfSpoolFunc *store, void *data)
{
    const char *end = batch->str + batch->len;
    const char *done = last_stored(spool->db, batch);
    const char *last = NULL;
    for (const char *start = memchr(batch->str, *START, batch->len), *next; start; start = next) {
        const char *fields[1 + PF_SPOOL_FIELDS];
        next = memchr(start + 1, *START, (size_t)(end - start - 1));
        if (split(start + 1, next ? next : end, fields, 1 + spool->fields) &&
            store(fields + 1, done && start <= done, data))
            last = start + 1;
    }
    if (last)
        pf_db_run(spool->db, "REPLACE INTO spooled VALUES (1, ?)", "s", last);
}

static bool settle(PfSpool *spool, PfSpoolFunc *store, void *data, GError **error)
{
    PfSpoolState state;
    if (!pf_db_begin(spool->db, PF_DB_WRITE))
        return pf_db_end(spool->db, error);
    if (!pf_spool_lock(spool, &state, error)) {
        pf_db_end(spool->db, NULL);
        return false;
    }
    lseek(spool->fd, 0, SEEK_SET);
    pf_auto(PfText) batch = pf_io_read(spool->fd, state.size, state.size, error);
    if (batch)
        store_batch(spool, batch, store, data);
    bool stored = pf_db_end(spool->db, batch ? error : NULL) && batch;
    /* Should this fail, the next batch skips what is stored already. */
    if (stored && ftruncate(spool->fd, 0) < 0)
        pf_close(&spool->fd);
    pf_spool_unlock(spool);
    return stored;
}

bool pf_spool_settle(PfSpool *spool, PfSpoolFunc *store, void *data, GError **error)
{
    g_autoptr(GError) first = NULL;
    struct stat st;
    if (stat(spool->path, &st) < 0 || !st.st_size || settle(spool, store, data, &first))
        return true;
    /* A corrupt file has just been set aside, so a second try gets a new one. */
    if (first->code == PF_ERROR_INVALID)
        return settle(spool, store, data, error);
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}

void pf_spool_remove_if_empty(PfSpool *spool)
{
    PfSpoolState state;
    if (access(spool->path, F_OK) < 0 || !pf_spool_lock(spool, &state, NULL))
        return;
    if (!state.size)
        unlink(spool->path);
    pf_spool_unlock(spool);
}
