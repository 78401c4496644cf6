/* Preloaded, stands in for a hung file system. While the file $HANG exists, a sync does not return,
 * nor does the check that a descriptor's closer is its opener. Each such call adds a byte to it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hang(void)
{
    const char *flag = getenv("HANG");
    int fd = flag ? open(flag, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    if (write(fd, "x", 1) == 1)
        while (faccessat(AT_FDCWD, flag, F_OK, 0) == 0)
            usleep(50000);
    close(fd);
}

/* Only the home hangs, and not the state. */
static int sync_file(long call, int fd)
{
    char link[64];
    char path[4096] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/home"))
        hang();
    return (int)syscall(call, fd);
}

int fsync(int fd)
{
    return sync_file(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return sync_file(SYS_fdatasync, fd);
}

int access(const char *path, int mode)
{
    if (strstr(path, "/task/"))
        hang();
    return faccessat(AT_FDCWD, path, mode, 0);
}
