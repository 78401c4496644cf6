#include "fs/toucher.h"

#include "base/io.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TOUCHER_NAME "prismfacet-tell"

/* The toucher is this program under another name, and ends before main(). */
__attribute__((constructor)) static void touch_if_toucher(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[0], TOUCHER_NAME) != 0)
        return;
    prctl(PR_SET_NAME, TOUCHER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* All goes through one descriptor, so it does not matter what is mounted there later. */
    int root = open(argv[1], O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (root < 0 || faccessat(root, argv[2], F_OK, 0) == 0 || errno != PF_PROOF_ERROR)
        _exit(1);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, PF_TOUCH_TIME};
    for (char path[PATH_MAX]; fgets(path, sizeof path, stdin);) {
        path[strcspn(path, "\n")] = '\0';
        utimensat(root, path, times, AT_SYMLINK_NOFOLLOW);
        /* A hidden name is gone once touched. The kernel holds its node until it finds that out. */
        if (*path == '.')
            faccessat(root, path, F_OK, 0);
    }
    _exit(0);
}

pid_t pf_toucher_start(const char *folder, const char *proof, const PfText *paths)
{
    pf_autofd int list = pf_io_memory_file(paths, NULL);
    if (list < 0 || lseek(list, 0, SEEK_SET) < 0)
        return 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failed = posix_spawn_file_actions_adddup2(&actions, list, STDIN_FILENO);
    failed |= posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
    char *argv[] = {TOUCHER_NAME, (char *)folder, (char *)proof, NULL};
    pid_t pid = 0;
    failed = failed || posix_spawn(&pid, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failed ? 0 : pid;
}
