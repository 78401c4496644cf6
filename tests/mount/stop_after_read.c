/* Preloaded, stops the process when it has next read an input, and has yet to ask about its
 * writers. The test arms it by making the file $STOP_ARMED. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

off64_t lseek64(int fd, off64_t offset, int whence)
{
    const char *armed = getenv("STOP_ARMED");
    if (whence == SEEK_DATA && armed && unlink(armed) == 0)
        (void)raise(SIGSTOP);
    return syscall(SYS_lseek, fd, offset, whence);
}
