/* Starts a program beside a private folder that holds its prompt, and clears up after it. */
#include "base/io.h"
#include "cli/exec.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
    OPEN_FOLDERS = 8, /* for nftw() */
};

bool pf_check_agent_known(PfService *service, const char *agent, GError **error)
{
    g_autoptr(GPtrArray) known = pf_service_agents(service, error);
    if (!known)
        return false;
    const char *const *ids = (const char **)known->pdata;
    if (g_strv_contains(ids, agent))
        return true;
    g_autofree char *hint = pf_suggest(agent, ids);
    return pf_fail(error, PF_ERROR_NOT_FOUND, "unknown agent \"%s\"%s", agent,
                   *ids ? hint : "; the ego file, the rules and the settings name none");
}

/* These programs run on without a word when their prompt is short, so it is refused here. */
static PfPrompt *sound_prompt(PfService *service, const char *agent, const char *command,
                              GError **error)
{
    pf_auto(PfPrompt) prompt = pf_service_prompt(service, agent, error);
    if (!prompt || !pf_check_agent_known(service, agent, error))
        return NULL;

    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(service, problems);
    pf_build_problems(prompt->build, problems);
    if (problems->len)
        return pf_fail_null(error, PF_ERROR_FAILED, "the prompt of %s has a problem: %s", agent,
                            (char *)problems->pdata[0]);
    if (!prompt->build->chars)
        return pf_fail_null(error, PF_ERROR_FAILED, "the prompt of %s is empty", agent);
    g_autofree char *program = g_path_get_basename(command);
    pf_service_serve(service, prompt, (PfReader){geteuid(), "exec", program});
    pf_service_flush(service, problems);
    pf_complain_of(problems);
    return g_steal_pointer(&prompt);
}

void pf_launch_set(PfLaunch *launch, const char *variable, const char *value)
{
    launch->variables = g_environ_setenv(launch->variables, variable, value, true);
}

bool pf_launch_write(const PfLaunch *launch, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(launch->folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    pf_auto(PfText) bytes = pf_text_new(text, strlen(text));
    g_mkdir_with_parents(parent, S_IRWXU);
    return pf_io_replace(path, bytes, (PfReplace){0}, error);
}

/* Passes on signals that were sent to us alone. The terminal's reach the child by themselves. */
static int wait_for(pid_t child, const sigset_t *signals)
{
    int status = 0;
    for (siginfo_t info; waitpid(child, &status, WNOHANG) == 0;)
        if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_code != SI_KERNEL)
            kill(child, info.si_signo);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

static int run(const PfLaunch *launch, const sigset_t *signals, const sigset_t *usual_mask)
{
    /* One that came while we prepared would never reach the child if it was the terminal's. */
    for (int early; (early = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
        if (early != SIGCHLD)
            return EXIT_SIGNALLED + early;
    signal(SIGXFSZ, SIG_DFL);

    pid_t child;
    char **argv = (char **)launch->argv->pdata;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, usual_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int number = posix_spawnp(&child, argv[0], NULL, &attributes, argv, launch->variables);
    posix_spawnattr_destroy(&attributes);
    if (!number)
        return wait_for(child, signals);
    pf_complain("cannot run %s: %s", argv[0], strerror(number));
    return number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
    remove(path);
    return 0;
}

void pf_launch(PfCall *call, PfPrepare *prepare, GError **error)
{
    pf_auto(PfPrompt) prompt =
        sound_prompt(pf_call_service(call), call->args[0], call->args[1], error);
    if (!prompt)
        return;
    g_clear_pointer(&call->service, pf_unref); /* the routers need not outwait the command */

    sigset_t signals;
    sigset_t usual_mask;
    sigemptyset(&signals);
    for (const int *each = (int[]){SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, 0};
         *each; each++)
        sigaddset(&signals, *each);
    sigprocmask(SIG_BLOCK, &signals, &usual_mask);

    g_autofree char *tmp = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    g_autofree char *folder = g_build_filename(tmp, "prismfacet-XXXXXX", NULL);
    if (!mkdtemp(folder)) {
        pf_error_set_errno(error, "cannot make a folder in %s", tmp);
        return;
    }
    g_autofree char *path = g_build_filename(folder, "SYSTEM.md", NULL);
    g_autoptr(GPtrArray) argv = pf_strings_new();
    pf_strings_extend_strv(argv, call->args + 1);
    PfLaunch launch = {&call->folders, prompt->build, folder, path, argv, g_get_environ()};
    pf_launch_set(&launch, "PRISMFACET_PROMPT", path);
    if (pf_io_replace(path, prompt->build->text, (PfReplace){0}, error) && prepare(&launch, error))
        call->status = run(&launch, &signals, &usual_mask);
    if (!launch.finish || launch.finish(&launch, error))
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    g_strfreev(launch.variables);
}
