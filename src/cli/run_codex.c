/*
 * Codex runs a hook only once the user has approved it, and else skips it in silence. So we ask
 * Codex first. Until ours are approved, the base goes in developer_instructions, after the user's.
 */
#include "cli/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (20 * PF_SECOND)
#define MAX_ARGUMENT (PF_MIB / 8) /* Linux's limit */
#define INSTRUCTIONS "developer_instructions"

static const char *const events[] = {"SessionStart", "UserPromptSubmit", "SubagentStart"};

/* What Codex makes of its settings. */
typedef struct {
    cJSON *config; /* the results of config/read and of hooks/list */
    cJSON *hooks;
} Answers;

static void answers_clear(Answers *answers)
{
    cJSON_Delete(answers->config);
    cJSON_Delete(answers->hooks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answers, answers_clear)

/* A TOML string is written as a JSON one, but that DEL needs an escape too. */
static char *toml_string(const char *text)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    pf_json_quote(quoted, text);
    return pf_substitute(quoted->str, "\x7f", "\\u007f");
}

static char *questions_about(const char *folder)
{
    g_autoptr(GString) cwd = g_string_new(NULL);
    pf_json_quote(cwd, folder);
    return g_strdup_printf("{\"id\":0,\"method\":\"initialize\",\"params\":{\"clientInfo\":"
                           "{\"name\":\"prismfacet\",\"version\":\"" PF_VERSION "\"}}}\n"
                           "{\"method\":\"initialized\"}\n"
                           "{\"id\":1,\"method\":\"config/read\",\"params\":{\"cwd\":%s}}\n"
                           "{\"id\":2,\"method\":\"hooks/list\",\"params\":{\"cwds\":[%s]}}\n",
                           cwd->str, cwd->str);
}

static void read_answers(int fd, Answers *answers)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    char chunk[4096];
    for (int64_t end = pf_now() + PATIENCE; !answers->config || !answers->hooks;) {
        int wait_ms = (int)(MAX(end - pf_now(), 0) / PF_MS);
        ssize_t got = wait_ms && poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) > 0
                          ? read(fd, chunk, sizeof chunk)
                          : 0;
        if (got <= 0)
            return;
        g_string_append_len(unread, chunk, got);
        for (const char *eol; (eol = strchr(unread->str, '\n'));) {
            g_autofree char *line = g_strndup(unread->str, (size_t)(eol - unread->str));
            g_string_erase(unread, 0, eol + 1 - unread->str);
            g_auto(PfJson) reply = {0};
            pf_json_parse(&reply, "codex", line, strlen(line), NULL);
            int64_t id = pf_json_int(reply.root, "id");
            if (id == 1 || id == 2)
                pf_set(id == 1 ? &answers->config : &answers->hooks, g_steal_pointer(&reply.root),
                       cJSON_Delete);
        }
    }
}

static void start_group(void *data)
{
    setpgid(0, 0);
}

/* Leaves out what Codex does not answer. `options` are the -c options that it is to run with. */
static void ask(PfLaunch *launch, GPtrArray *options, char **variables, Answers *answers)
{
    g_autoptr(GPtrArray) argv = pf_strings_new();
    pf_strings_add(argv, "%s", (char *)launch->argv->pdata[0]);
    pf_strings_extend(argv, options);
    pf_strings_add(argv, "app-server");
    g_autoptr(GPtrArray) folders = pf_launch_values(launch, "--cd", "-C", false);
    g_autofree char *cwd = g_canonicalize_filename(folders->len ? folders->pdata[0] : ".", NULL);
    g_autofree char *questions = questions_about(cwd);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pf_autofd int ours = ends[0];
    GPid child = 0;
    g_spawn_async_with_fds(NULL, (char **)argv->pdata, variables,
                           G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                               G_SPAWN_STDERR_TO_DEV_NULL,
                           start_group, NULL, &child, ends[1], ends[1], -1, NULL);
    close(ends[1]);
    if (!child)
        return;
    if (send(ours, questions, strlen(questions), MSG_NOSIGNAL) > 0)
        read_answers(ours, answers);
    /* It ends with its input. One that does not is ended for it. */
    shutdown(ours, SHUT_WR);
    for (int64_t end = pf_now() + PF_SECOND; waitpid(child, NULL, WNOHANG) == 0; pf_sleep(PF_MS))
        if (pf_now() > end)
            kill(-child, SIGKILL);
}

static const cJSON *config_part(const Answers *answers, const char *part, const char *key)
{
    return pf_json_get(pf_json_get(pf_json_get(answers->config, "result"), part), key);
}

static bool is_approved(const Answers *answers, const char *command)
{
    const cJSON *lists = pf_json_get(pf_json_get(answers->hooks, "result"), "data");
    size_t approved = 0;
    const cJSON *hook;
    cJSON_ArrayForEach (hook, pf_json_get(cJSON_GetArrayItem(lists, 0), "hooks"))
        approved += g_strcmp0(pf_json_string(hook, "command"), command) == 0 &&
                    g_strcmp0(pf_json_string(hook, "trustStatus"), "trusted") == 0 &&
                    pf_json_flag(hook, "enabled");
    return approved >= G_N_ELEMENTS(events);
}

/* Codex's server takes no --profile, so it is shown the profile as the settings of a new home. */
static char *profile_instructions(PfLaunch *launch, const char *profile)
{
    const char *set = g_getenv("CODEX_HOME");
    g_autofree char *named =
        set && *set ? g_strdup_printf("%s/%s.config.toml", set, profile)
                    : g_strdup_printf("%s/.codex/%s.config.toml", g_get_home_dir(), profile);
    pf_auto(PfText) text = pf_read_argument(named, PF_MAX_DATA, NULL);
    if (!text || !strstr(text->str, INSTRUCTIONS) ||
        !pf_launch_write(launch, "profile/config.toml", text->str, NULL))
        return NULL;
    g_autofree char *home = g_build_filename(launch->folder, "profile", NULL);
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "CODEX_HOME", home, true);
    g_autoptr(GPtrArray) none = pf_strings_new();
    g_auto(Answers) answers = {0};
    ask(launch, none, variables, &answers);
    return g_strdup(cJSON_GetStringValue(config_part(&answers, "config", INSTRUCTIONS)));
}

/* The user's own, or NULL. A profile gives way to a project's settings and to -c. */
static char *own_instructions(PfLaunch *launch, const Answers *answers)
{
    g_autoptr(GPtrArray) profiles = pf_launch_values(launch, "--profile", "-p", false);
    const cJSON *origin = pf_json_get(config_part(answers, "origins", INSTRUCTIONS), "name");
    const char *layer = pf_json_string(origin, "type");
    bool outranks = !g_strcmp0(layer, "project") || !g_strcmp0(layer, "sessionFlags");
    char *own =
        profiles->len && !outranks ? profile_instructions(launch, profiles->pdata[0]) : NULL;
    return own ? own : g_strdup(cJSON_GetStringValue(config_part(answers, "config", INSTRUCTIONS)));
}

static bool add_instructions(PfLaunch *launch, const Answers *answers, GPtrArray *options,
                             GError **error)
{
    g_autofree char *own = own_instructions(launch, answers);
    g_autofree char *text =
        g_strconcat(own ? own : "", own ? "\n\n" : "", launch->base->text->str, NULL);
    g_autofree char *value = toml_string(text);
    if (sizeof INSTRUCTIONS + strlen(value) >= MAX_ARGUMENT)
        return pf_fail(error, PF_ERROR_TOO_BIG,
                       "the prompt is over 128 KiB, which Codex can take only through our hooks; "
                       "run it once as an agent with a shorter prompt, and approve them in /hooks");
    pf_strings_add(options, "-c");
    pf_strings_add(options, INSTRUCTIONS "=%s", value);
    if (!pf_json_get(answers->config, "result"))
        pf_complain("warning: Codex did not tell its settings, so the base takes the place of "
                    "any " INSTRUCTIONS " of yours");
    pf_complain("warning: Codex has not approved PrismFacet's hooks, so it gets the base, but no "
                "turn's text and no edit. To approve them once for all agents, start "
                "\"prismfacet run %s -- codex\" and type /hooks",
                launch->base->agent);
    return true;
}

bool pf_prepare_codex(PfLaunch *launch, GError **error)
{
    /* An approval is for one exact command, so all that varies goes in variables. */
    g_autofree char *self = pf_quoted_self();
    g_autofree char *command =
        g_strconcat(self, " hook --program codex -- \"$PRISMFACET_AGENT\"", NULL);
    pf_launch_set(launch, "PRISMFACET_AGENT", launch->base->agent);
    pf_launch_set(launch, "PRISMFACET_HOME", launch->folders->home);
    pf_launch_set(launch, "PRISMFACET_STATE", launch->folders->state);

    g_autofree char *value = toml_string(command);
    g_autoptr(GPtrArray) options = pf_strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        pf_strings_add(options, "-c");
        pf_strings_add(
            options, "hooks.%s=[{hooks=[{type=\"command\",command=%s,additionalContextLimit=0}]}]",
            events[i], value);
    }
    /* The user's join ours at the front, since a -c after a subcommand hides those before it. */
    g_autoptr(GPtrArray) own = pf_launch_values(launch, "--config", "-c", true);
    PF_EACH (char, setting, own) {
        pf_strings_add(options, "-c");
        pf_strings_add(options, "%s", setting);
    }

    g_auto(Answers) answers = {0};
    ask(launch, options, launch->variables, &answers);
    if (!is_approved(&answers, command) && !add_instructions(launch, &answers, options, error))
        return false;
    pf_launch_add_options(launch, (const char **)options->pdata);
    return true;
}
