#include "base/log.h"

#include "base/report.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_FILE PF_MIB
#define LONGEST_LINE 2000 /* a pipe that has any room takes this much at once */

static atomic_bool to_stderr;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next, and the file */
static char *file_path;

void pf_log_to_stderr(void)
{
    to_stderr = true;
}

void pf_log_to_file(const char *path)
{
    PF_LOCK(&lock);
    pf_set(&file_path, g_strdup(path), g_free);
}

bool pf_log_is_on(void)
{
    PF_LOCK(&lock);
    return to_stderr || file_path;
}

static void put(int fd, const char *prefix, const char *message)
{
    g_autofree char *line = g_strdup_printf("%s %.*s\n", prefix, LONGEST_LINE, message);
    if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) > 0)
        (void)!write(fd, line, strlen(line));
}

static void append_to_file(const char *message)
{
    pf_autofd int fd =
        open(file_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return;
    put(fd, pf_word_time(pf_wall_time() / PF_MS).text, message);
    g_autofree char *older = g_strconcat(file_path, ".1", NULL);
    if (lseek(fd, 0, SEEK_CUR) >= (off_t)LONGEST_FILE)
        rename(file_path, older);
}

void pf_log(const char *format, ...)
{
    PF_FORMAT(raw, format);
    g_autofree char *message = pf_printable(raw, "");
    PF_LOCK(&lock);
    if (to_stderr)
        put(STDERR_FILENO, "prismfacet:", message);
    else if (file_path)
        append_to_file(message);
}
