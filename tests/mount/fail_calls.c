/* Preloaded, makes the Nth call that saves a file under $FAIL_UNDER go wrong.
 * The test gives its orders, and learns what was hit, through the shared file $FAIL_ORDERS. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static struct {
    atomic_int countdown; /* the call that takes this from 1 to 0 fails */
    int error;            /* or 0 to die instead */
    char hit[512];
} * orders;

__attribute__((constructor)) static void take_orders(void)
{
    const char *path = getenv("FAIL_ORDERS");
    int fd = path ? open(path, O_RDWR) : -1;
    void *shared = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    orders = shared == MAP_FAILED ? NULL : shared;
    if (fd >= 0)
        close(fd);
}

static bool fails(const char *call, const char *path)
{
    const char *under = getenv("FAIL_UNDER");
    if (!orders || !under || strncmp(path, under, strlen(under)) != 0 || orders->countdown-- != 1)
        return false;
    (void)snprintf(orders->hit, sizeof orders->hit, "%s %s", call, path + strlen(under));
    if (!orders->error)
        kill(getpid(), SIGKILL);
    errno = orders->error;
    return true;
}

static bool fails_on(const char *call, int fd)
{
    char link[32];
    char path[256] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && fails(call, path);
}

/* Takes half at a time, as a disk that is filling up may. */
ssize_t write(int fd, const void *buf, size_t n)
{
    return fails_on("write", fd) ? -1 : syscall(SYS_write, fd, buf, n > 4096 ? n / 2 : n);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails_on("write", fd) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

/* Leaves a stump behind when it fails. */
ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    if (!fails_on("write", fd))
        return syscall(SYS_writev, fd, iovec, count);
    return syscall(SYS_writev, fd, iovec, count / 2);
}

int ftruncate64(int fd, off64_t length)
{
    return fails_on("truncate", fd) ? -1 : (int)syscall(SYS_ftruncate, fd, length);
}

int fsync(int fd)
{
    return fails_on("sync", fd) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int rename(const char *old, const char *new)
{
    return fails("rename", new) ? -1 : renameat(AT_FDCWD, old, AT_FDCWD, new);
}
