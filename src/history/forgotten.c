/*
 * The list of forgotten conversations, which stops one from coming back after it is erased.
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

bool pf_forgotten_has(const PfHistory *history, const PfRecord *record)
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

/* Under the spool's lock, so that a record either is in the spool by now or will see the line. */
bool pf_forgotten_add(PfHistory *history, const char *agent, const char *session, GError **error)
{
    g_autofree char *line = line_for(agent, session);
    if (!pf_state_prepare(history->folder, history->forgotten, error) ||
        !pf_spool_lock(history->spool, &(PfSpoolState){0}, error))
        return false;
    pf_autofd int fd = open(history->forgotten, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        errno = ENOSPC; /* which is what a short write means */
    bool listed = (fd >= 0 && write(fd, line, strlen(line)) == (ssize_t)strlen(line)) ||
                  pf_fail_errno(error, "%s", history->forgotten);
    pf_spool_unlock(history->spool);
    return listed;
}
