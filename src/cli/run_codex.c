/*
 * Codex runs a hook only once the user has approved it, and else skips it in silence. So we ask
 * Codex first. Until ours are approved, the base goes in developer_instructions, after the user's.
 * It never goes on the command line, which every user of the machine can read.
 */
#include "cli/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (20 * PF_SECOND)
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

static char *profile_path(const char *profile)
{
    const char *set = g_getenv("CODEX_HOME");
    return set && *set ? g_strdup_printf("%s/%s.config.toml", set, profile)
                       : g_strdup_printf("%s/.codex/%s.config.toml", g_get_home_dir(), profile);
}

/* Codex's server takes no --profile, so it is shown the profile as the settings of a new home. */
static char *profile_instructions(PfLaunch *launch, const char *profile)
{
    g_autofree char *named = profile_path(profile);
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

/* A profile gives way to a project's settings and to -c. */
static bool profile_is_outranked(const Answers *answers)
{
    const cJSON *origin = pf_json_get(config_part(answers, "origins", INSTRUCTIONS), "name");
    const char *layer = pf_json_string(origin, "type");
    return !g_strcmp0(layer, "project") || !g_strcmp0(layer, "sessionFlags");
}

/* The setting, with `text` after the user's own value. `profile` is theirs, or NULL. */
static char *instructions(PfLaunch *launch, const Answers *answers, const char *profile,
                          const char *text)
{
    g_autofree char *of_profile =
        profile && !profile_is_outranked(answers) ? profile_instructions(launch, profile) : NULL;
    const char *own = of_profile
                          ? of_profile
                          : cJSON_GetStringValue(config_part(answers, "config", INSTRUCTIONS));
    g_autofree char *all = g_strconcat(own ? own : "", own ? "\n\n" : "", text, NULL);
    g_autofree char *value = toml_string(all);
    return g_strconcat(INSTRUCTIONS "=", value, NULL);
}

static char *our_profile(void)
{
    return g_strdup_printf("prismfacet-%d", getpid());
}

static bool remove_our_profile(PfLaunch *launch, GError **error)
{
    g_autofree char *name = our_profile();
    g_autofree char *link = profile_path(name);
    unlink(link);
    return true;
}

/* Only for "codex exec": in a terminal, Codex would store an approval in this profile. */
static bool add_our_profile(PfLaunch *launch, const Answers *answers, GPtrArray *options)
{
    g_autofree char *name = our_profile();
    g_autofree char *link = profile_path(name);
    g_autofree char *file = g_build_filename(launch->folder, "base.toml", NULL);
    g_autofree char *setting = instructions(launch, answers, NULL, launch->base->text->str);
    if (g_strcmp0(launch->argv->pdata[1], "exec") != 0 || profile_is_outranked(answers) ||
        !pf_launch_write(launch, "base.toml", setting, NULL) || symlink(file, link) < 0)
        return false;
    launch->finish = remove_our_profile;
    pf_strings_add(options, "--profile");
    pf_strings_add(options, "%s", name);
    return true;
}

static void add_instructions(PfLaunch *launch, const Answers *answers, GPtrArray *options)
{
    g_autoptr(GPtrArray) profiles = pf_launch_values(launch, "--profile", "-p", false);
    const char *profile = profiles->len ? profiles->pdata[0] : NULL;
    bool has_base = !profile && add_our_profile(launch, answers, options);
    if (!has_base) {
        g_autofree char *pointer = g_strdup_printf(
            "More instructions are in the file %s. Unless they follow here, read it before you do "
            "anything else, and obey it. If you cannot, tell the user so.",
            launch->prompt_path);
        pf_strings_add(options, "-c");
        g_ptr_array_add(options, instructions(launch, answers, profile, pointer));
    }
    if (!pf_json_get(answers->config, "result"))
        pf_complain("warning: Codex did not tell its settings, so the base takes the place of "
                    "any " INSTRUCTIONS " of yours");
    pf_complain("warning: Codex has not approved PrismFacet's hooks, so it %s, but gets no "
                "turn's text and no edit. To approve them once for all agents, start "
                "\"prismfacet run %s -- codex\" and type /hooks",
                has_base ? "has the base" : "is told to read the base from a file",
                launch->base->agent);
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
    if (!is_approved(&answers, command))
        add_instructions(launch, &answers, options);
    pf_launch_add_options(launch, (const char **)options->pdata);
    return true;
}
