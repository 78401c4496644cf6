/* Preloaded, this crashes the process that opens a file named "poison.md". */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int openat64(int folder, const char *name, int flags, unsigned mode);

int openat64(int folder, const char *name, int flags, unsigned mode)
{
    if (strcmp(name, "poison.md") == 0)
        raise(SIGSEGV);
    return (int)syscall(SYS_openat, folder, name, flags, mode);
}
