/* Runs the openclaw command, and passes on what it says when it fails. */
#include "base/io.h"
#include "cli/openclaw.h"

#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_SECONDS "120"
#define EXIT_TIMED_OUT 124 /* of timeout(1) */
#define UNSET "is valid but unset"

static void add_lines(GPtrArray *lines, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text ? text : "", "\n", -1);
    for (char **piece = pieces; *piece; piece++)
        if (*g_strstrip(*piece))
            pf_strings_add(lines, "%s", *piece);
}

/* On one line. With --json the reason is on standard output, with a list of the bad settings. */
static char *quote_complaint(const char *out, const char *err)
{
    g_autoptr(GPtrArray) lines = pf_strings_new();
    g_auto(PfJson) json = {0};
    const cJSON *reply = pf_json_parse(&json, "", out, strlen(out), NULL) ? json.root : NULL;
    const char *message = pf_json_string(pf_json_get(reply, "error"), "message");
    add_lines(lines, message ? message : out);
    const cJSON *issues = pf_json_get(reply, "issues");
    const cJSON *issue;
    cJSON_ArrayForEach (issue, issues)
        if (pf_json_string(issue, "path") && pf_json_string(issue, "message"))
            pf_strings_add(lines, "%s: %s", pf_json_string(issue, "path"),
                           pf_json_string(issue, "message"));
    add_lines(lines, err);
    return lines->len ? g_strjoinv("; ", (char **)lines->pdata) : g_strdup("it gave no reason");
}

static void use_as_input(void *fd)
{
    lseek(*(int *)fd, 0, SEEK_SET);
    dup2(*(int *)fd, STDIN_FILENO);
}

/* Returns its standard output. `words` are ours, never a user's. `input` is a file, or -1. */
static char *run(const char *words, int input, GError **error)
{
    g_autofree char *program = g_find_program_in_path("openclaw");
    if (!program)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "cannot run openclaw; is it on the PATH?");
    g_autofree char *line =
        g_strconcat("timeout --foreground -k 5 " PATIENCE_SECONDS " openclaw ", words, NULL);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    g_autofree char *out = NULL;
    g_autofree char *err = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, input < 0 ? NULL : use_as_input,
                      &input, &out, &err, &status, &failure))
        return pf_fail_null(error, PF_ERROR_FAILED, "cannot run openclaw: %s", failure->message);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TIMED_OUT)
        return pf_fail_null(error, PF_ERROR_FAILED,
                            "openclaw %s gave no answer in " PATIENCE_SECONDS " s", words);
    g_autofree char *complaint = quote_complaint(status ? out : "", err);
    if (status != 0)
        return pf_fail_null(error, PF_ERROR_FAILED, "openclaw %s failed: %s", words, complaint);
    if (input >= 0 && *err) /* such as that a write has dropped the file's comments */
        pf_complain("openclaw says: %s", complaint);
    return g_steal_pointer(&out);
}

static cJSON *ask(const char *words, GError **error)
{
    g_autofree char *output = run(words, -1, error);
    g_autofree char *name = g_strconcat("the output of openclaw ", words, NULL);
    g_auto(PfJson) json = {0};
    return output && pf_json_parse(&json, name, output, strlen(output), error)
               ? g_steal_pointer(&json.root)
               : NULL;
}

cJSON *pf_openclaw_agents(GError **error)
{
    g_autoptr(cJSON) agents = ask("agents list --json", error);
    if (!agents)
        return NULL;
    bool ok = cJSON_IsArray(agents);
    for (const cJSON *agent = agents->child; ok && agent; agent = agent->next)
        ok = pf_json_string(agent, "id");
    if (!ok)
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "openclaw agents list --json gave no list of agents with ids");
    return g_steal_pointer(&agents);
}

cJSON *pf_openclaw_get(const char *section, GError **error)
{
    g_autofree char *words = g_strdup_printf("config get %s --json", section);
    g_autoptr(GError) failure = NULL;
    cJSON *value = ask(words, &failure);
    if (failure && strstr(failure->message, UNSET))
        return cJSON_CreateObject();
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return value;
}

bool pf_openclaw_patch(const cJSON *patch, GError **error)
{
    pf_auto(PfText) text = pf_json_print(patch, false);
    pf_autofd int input = pf_io_memory_file(text, error);
    g_autofree char *output = input < 0 ? NULL : run("config patch --stdin", input, error);
    return output != NULL;
}
