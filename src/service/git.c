#include "service/git.h"

#include "base/io.h"
#include "base/strings.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each of these would have git write to the repository, leave files out or run a program. */
static const char *const overrides[] = {"core.splitIndex=false",   "core.sparseCheckout=false",
                                        "core.fsmonitor=false",    "core.hooksPath=/dev/null",
                                        "submodule.recurse=false", NULL};
/* A git hook that runs us has these, for a repository that need not be the home's. */
static const char *const inherited[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", NULL};

/* The output goes to a file, since it can hold NULs. A router that others can write is refused. */
static void set_up_child(void *output)
{
    dup2(*(int *)output, STDOUT_FILENO);
    umask(022);
}

PfText *pf_git(const char *folder, const char *index, const char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) argv = pf_strings_new();
    pf_strings_extend_strv(argv, (char *[]){"git", "-C", (char *)folder, NULL});
    PF_EACH_STRING (setting, overrides)
        pf_strings_extend_strv(argv, (char *[]){"-c", (char *)setting, NULL});
    pf_strings_extend_strv(argv, (char **)arguments);
    g_auto(GStrv) env = g_get_environ();
    PF_EACH_STRING (name, inherited)
        env = g_environ_unsetenv(env, name);
    if (index)
        env = g_environ_setenv(env, "GIT_INDEX_FILE", index, true);

    pf_auto(PfText) nothing = pf_text_new("", 0);
    pf_autofd int output = pf_io_memory_file(nothing, error);
    g_autofree char *complaint = NULL;
    int status = 0;
    if (output < 0)
        return NULL;
    if (!g_spawn_sync(NULL, (char **)argv->pdata, env, G_SPAWN_SEARCH_PATH, set_up_child, &output,
                      NULL, &complaint, &status, NULL))
        return pf_fail_null(error, PF_ERROR_FAILED, "cannot run git; is it installed?");
    if (status != 0)
        return pf_fail_null(error, PF_ERROR_INVALID, "git: %.*s", (int)strcspn(complaint, "\n"),
                            complaint);
    lseek(output, 0, SEEK_SET);
    return pf_io_read(output, 0, 16 * PF_MAX_DATA, error);
}
