/* exec: hands a prompt to a program that wants it as a file. */
#include "base/io.h"
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
};

/* These programs run on without a word when their prompt is short, so it is refused here. */
static PfPrompt *sound_prompt(PfService *service, const char *agent, const char *program,
                              GError **error)
{
    g_autoptr(GPtrArray) known = pf_service_agents(service, error);
    pf_auto(PfPrompt) prompt = known ? pf_service_prompt(service, agent, error) : NULL;
    if (!prompt)
        return NULL;
    const char *const *ids = (const char **)known->pdata;
    if (!g_strv_contains(ids, agent)) {
        g_autofree char *hint = pf_suggest(agent, ids);
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "unknown agent \"%s\"%s", agent,
                            *ids ? hint : "; the ego file, the rules and the settings name none");
    }

    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(service, problems);
    pf_build_problems(prompt->build, problems);
    if (problems->len)
        return pf_fail_null(error, PF_ERROR_FAILED, "the prompt of %s has a problem: %s", agent,
                            (char *)problems->pdata[0]);
    if (!prompt->build->chars)
        return pf_fail_null(error, PF_ERROR_FAILED, "the prompt of %s is empty", agent);
    pf_service_serve(service, prompt, (PfReader){geteuid(), "exec", program});
    pf_service_flush(service, problems);
    pf_complain_of(problems);
    return g_steal_pointer(&prompt);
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

/* Only {}, NAME={} and "{}" in NAME=JSON are ours. Other braces are a user's task or JSON. */
static char *with_path(const char *word, const char *path)
{
    if (g_str_equal(word, "{}"))
        return g_strdup(path);
    size_t name = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.");
    if (!name || word[name] != '=')
        return g_strdup(word);
    if (g_str_equal(word + name, "={}"))
        return pf_substitute(word, "{}", path);
    g_autoptr(GString) quoted = g_string_new(NULL);
    pf_json_quote(quoted, path);
    return pf_substitute(word, "\"{}\"", quoted->str);
}

static int run(char **words, const char *path)
{
    g_autoptr(GPtrArray) argv = pf_strings_new();
    PF_EACH_STRING (word, words)
        g_ptr_array_add(argv, with_path(word, path));
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "PRISMFACET_PROMPT", path, true);
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (const int *each = (int[]){SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, 0};
         *each; each++)
        sigaddset(&signals, *each);
    sigprocmask(SIG_BLOCK, &signals, &before);
    signal(SIGXFSZ, SIG_DFL);

    pid_t child;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int number =
        posix_spawnp(&child, argv->pdata[0], NULL, &attributes, (char **)argv->pdata, variables);
    posix_spawnattr_destroy(&attributes);
    if (!number)
        return wait_for(child, &signals);
    pf_complain("cannot run %s: %s", words[0], strerror(number));
    return number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

cJSON *pf_run_exec(PfCall *call, GError **error)
{
    pf_auto(PfPrompt) prompt =
        sound_prompt(pf_call_service(call), call->args[0], call->args[1], error);
    if (!prompt)
        return NULL;
    pf_auto(PfText) text = pf_ref(prompt->build->text);
    g_clear_pointer(&call->service, pf_unref); /* the routers need not outwait the command */

    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "prismfacet-XXXXXX", NULL);
    if (!mkdtemp(folder)) {
        pf_error_set_errno(error, "cannot make a folder in %s", g_get_tmp_dir());
        return NULL;
    }
    g_autofree char *path = g_build_filename(folder, "SYSTEM.md", NULL);
    if (pf_io_replace(path, text, (PfReplace){0}, error))
        call->status = run(call->args + 1, path);
    unlink(path);
    rmdir(folder);
    return NULL;
}
