/* Preloaded, stops the process just before and just after it next asks whether a file has writers.
 * The test arms it by making the file $STOP_ARMED. */
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl64(int fd, int cmd, ...)
{
    static bool stopped;
    va_list args;
    va_start(args, cmd);
    long argument = va_arg(args, long);
    va_end(args);

    const char *armed = getenv("STOP_ARMED");
    if (cmd == F_SETLEASE && (int)argument == F_RDLCK && armed && unlink(armed) == 0)
        stopped = raise(SIGSTOP) == 0;
    int result = (int)syscall(SYS_fcntl, fd, cmd, argument);
    if (cmd == F_SETLEASE && (int)argument == F_UNLCK && stopped)
        stopped = raise(SIGSTOP) != 0;
    return result;
}
