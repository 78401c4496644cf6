/* Runs an executable router once. At the deadline the daemon kills us and the child. */
#include "host/host.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT 65536

/* Returns an errno. The context is in a file, so a child that never reads it cannot block us. */
static int start(const struct pf_call *call, const char *path, const char *folder, int output,
                 pid_t *pid)
{
    size_t size = strlen(call->context);
    int input = memfd_create("context", MFD_CLOEXEC);
    int result = pwrite(input, call->context, size, 0) == (ssize_t)size ? 0 : errno;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    char *argv[] = {(char *)path, (char *)call->agent, NULL};
    result = result ? result : posix_spawn(pid, path, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    return result;
}

static void give_keys(struct pf_call *call, char *text)
{
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        size_t len = strlen(line);
        while (len && isspace((unsigned char)line[len - 1]))
            line[--len] = '\0';
        call->key(call, line + strspn(line, " \t"));
    }
}

int pf_host_run(struct pf_call *call, const char *path, const char *folder)
{
    static char output[MAX_OUTPUT + 1];
    int ends[2];
    pid_t pid = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return call->fail(call, "cannot be run: %s", strerror(errno));
    int number = start(call, path, folder, ends[1], &pid);
    close(ends[1]);

    size_t len = 0;
    for (ssize_t got; (got = read(ends[0], output + len, sizeof output - len)) > 0;)
        len += (size_t)got;
    close(ends[0]);
    if (number)
        return call->fail(call, "cannot be run: %s; check its #! line, and that it has no CRLF",
                          strerror(number));

    int status = 0;
    if (len > MAX_OUTPUT)
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    if (len > MAX_OUTPUT)
        return call->fail(call, "flooded its output: the limit is %d KiB", MAX_OUTPUT / 1024);
    if (WIFSIGNALED(status))
        return call->fail(call, "crashed with signal %d (%s)", WTERMSIG(status),
                          strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status))
        return call->fail(call, "exited with status %d", WEXITSTATUS(status));
    if (memchr(output, '\0', len))
        return call->fail(call, "gave an invalid key: it holds a NUL byte");
    output[len] = '\0';
    give_keys(call, output);
    return 0;
}
