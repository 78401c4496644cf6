/* Differences between prompts, which diff(1) works out. */
#include "base/io.h"
#include "cli/cli.h"

#include <sys/wait.h>
#include <unistd.h>

char *pf_diff(const char *old_label, const PfText *old, const char *new_label, const PfText *new,
              GError **error)
{
    pf_autofd int old_fd = pf_io_memory_file(old, error);
    pf_autofd int new_fd = old_fd < 0 ? -1 : pf_io_memory_file(new, error);
    if (new_fd < 0)
        return NULL;
    g_autofree char *old_path = g_strdup_printf("/proc/%d/fd/%d", getpid(), old_fd);
    g_autofree char *new_path = g_strdup_printf("/proc/%d/fd/%d", getpid(), new_fd);
    const char *argv[] = {"diff",    "-au",    "-L",     old_label, "-L",
                          new_label, old_path, new_path, NULL};

    g_autofree char *diff = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, &diff, NULL,
                      &status, NULL) ||
        !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return pf_fail_null(error, PF_ERROR_FAILED, "cannot run diff; is diffutils installed?");
    return g_steal_pointer(&diff);
}

void pf_print_diff_text(PfReport *out, const char *diff)
{
    g_autofree char *copy = g_strdup(diff);
    int number = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        PfStyle style = *line == '+'   ? PF_GOOD
                        : *line == '-' ? PF_BAD
                        : *line == '@' ? PF_ACCENT
                                       : PF_PLAIN;
        pf_report_verbatim(out, number < 2 ? PF_BOLD : style, line);
    }
}
