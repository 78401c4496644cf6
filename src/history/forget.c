/*
 * Erases a conversation, and keeps it erased.
 *
 * A daemon may still hold the session's turn, and would record it when it is next read. So each
 * forget adds a line to a list: a hash of the agent and the session. A turn notes how long the list
 * was when it was written, and is not recorded if its session was listed after that.
 */
#include "history/private.h"
#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static char *line_for(const char *agent, const char *session)
{
    g_autofree char *name = g_strconcat(agent, "/", session, NULL);
    return g_strdup_printf("%.16s\n", pf_digest(name, strlen(name)).hex);
}

uint64_t pf_history_forget_mark(const PfHistory *history)
{
    struct stat st;
    return 1 + (stat(history->forgotten, &st) == 0 ? (uint64_t)st.st_size : 0);
}

bool pf_history_is_forgotten(const PfHistory *history, const PfRecord *record)
{
    if (!record->forget_mark || record->forget_mark == pf_history_forget_mark(history))
        return false;
    g_autofree char *list = NULL;
    size_t size = 0;
    if (!g_file_get_contents(history->forgotten, &list, &size, NULL))
        return false;
    g_autofree char *line = line_for(record->agent, record->session);
    size_t from = record->forget_mark - 1 <= size ? record->forget_mark - 1 : 0;
    return memmem(list + from, size - from, line, strlen(line));
}

static bool append(const PfHistory *history, const char *line, GError **error)
{
    if (!pf_state_prepare(history->folder, history->forgotten, error))
        return false;
    pf_autofd int fd = open(history->forgotten, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        errno = ENOSPC; /* which is what a short write means */
    return (fd >= 0 && write(fd, line, strlen(line)) == (ssize_t)strlen(line)) ||
           pf_fail_errno(error, "%s", history->forgotten);
}

/* Under the spool's lock, so that a record either is in the spool by now or will see the line. */
static bool list_session(PfHistory *history, const char *agent, const char *session, GError **error)
{
    g_autofree char *line = line_for(agent, session);
    if (!pf_spool_lock(history->spool, &(PfSpoolState){0}, error))
        return false;
    bool listed = append(history, line, error);
    pf_spool_unlock(history->spool);
    return listed;
}

bool pf_history_forget(PfHistory *history, const char *agent, const char *session, int64_t *count,
                       GError **error)
{
    PfDb *db = history->db;
    if (!list_session(history, agent, session, error) || !pf_history_settle(history, error))
        return false;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "DELETE FROM records WHERE agent = ? AND session = ?", "ss", agent, session);
    *count = pf_db_changed(db);
    /* Even with no record left, since evicted turns can linger in free pages. */
    if (!pf_db_end(db, error) || !pf_db_vacuum(db, error) ||
        !pf_db_empty_log(db, PF_DB_INSIST, error))
        return false;
    g_autoptr(GPtrArray) corrupt = pf_db_set_aside(db);
    return !corrupt->len || pf_fail(error, PF_ERROR_FAILED,
                                    "the records are erased, but the corrupt history in %s* may "
                                    "still hold the text; delete it",
                                    (char *)corrupt->pdata[0]);
}
