#include "base/io.h"
#include "cli/cli.h"
#include "fs/fs.h"
#include "service/moved.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    OPTION_BASE = 256, /* getopt's code for the first option, past every letter */
};

static bool reject_option(int code, const char *word, GError **error)
{
    const char *names[PF_OPT_COUNT + 1] = {0};
    for (int i = 0; i < PF_OPT_COUNT; i++)
        names[i] = pf_options[i].name;
    if (code == ':')
        return pf_fail(error, PF_ERROR_USAGE, "%s needs a value", word);
    if (optopt && optopt < OPTION_BASE)
        return pf_fail(error, PF_ERROR_USAGE, "unknown option -%c", optopt);
    const char *start = word + strspn(word, "-");
    g_autofree char *name = g_strndup(start, strcspn(start, "="));
    if (g_strv_contains(names, name))
        return pf_fail(error, PF_ERROR_USAGE, "--%s takes no value", name);
    g_autofree char *hint = pf_suggest_as(name, names, "--", "");
    return pf_fail(error, PF_ERROR_USAGE, "unknown option --%s%s", name, hint);
}

/* Options go anywhere before a "--". The other words are added to `words`. */
static bool parse(PfCall *call, int argc, char **argv, GPtrArray *words, GError **error)
{
    struct option options[PF_OPT_COUNT + 1] = {0};
    g_autoptr(GString) letters = g_string_new("-:");
    for (int i = 0; i < PF_OPT_COUNT; i++) {
        const PfOption *option = &pf_options[i];
        options[i] = (struct option){option->name, option->value != NULL, NULL,
                                     option->letter ? option->letter : OPTION_BASE + i};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters->str, options, NULL)) != -1;) {
        int id = 0;
        while (id < PF_OPT_COUNT && options[id].val != code)
            id++;
        if (code == 1)
            pf_strings_add(words, "%s", optarg);
        else if (id == PF_OPT_COUNT)
            return reject_option(code, argv[optind - 1], error);
        else if (optarg && !*optarg && id != PF_OPT_MESSAGE && id != PF_OPT_ALLOW)
            return reject_option(':', pf_options[id].name, error);
        else
            pf_call_set(call, (PfOptionId)id, optarg ? optarg : "");
    }
    pf_strings_extend_strv(words, argv + optind);
    return true;
}

static bool has_verbs(const char *word)
{
    g_autofree char *group = g_strconcat(word, " ", NULL);
    g_autoptr(GPtrArray) verbs = pf_command_words(group);
    return verbs->len;
}

static void reject_command(char **words, GError **error)
{
    g_autofree char *group = g_strconcat(words[0], " ", NULL);
    g_autoptr(GPtrArray) verbs = pf_command_words(group);
    if (!verbs->len) {
        g_autoptr(GPtrArray) names = pf_command_words("");
        g_autofree char *hint = pf_suggest(words[0], (const char **)names->pdata);
        pf_error_set(error, PF_ERROR_USAGE, "unknown command \"%s\"%s", words[0], hint);
    } else if (words[1]) {
        g_autofree char *before = g_strconcat("\"", group, NULL);
        g_autofree char *hint = pf_suggest_as(words[1], (const char **)verbs->pdata, before, "\"");
        pf_error_set(error, PF_ERROR_USAGE, "unknown command \"%s%s\"%s", group, words[1], hint);
    } else {
        g_autofree char *list = g_strjoinv(", ", (char **)verbs->pdata);
        pf_error_set(error, PF_ERROR_USAGE, "%s needs a verb: %s", words[0], list);
    }
}

static const PfCommand *find_command(PfCall *call, char **words, GError **error)
{
    g_autofree char *pair = g_strjoin(" ", words[0], words[1], NULL);
    const PfCommand *nested = words[1] ? pf_command_find(pair) : NULL;
    const PfCommand *command = nested ? nested : pf_command_find(words[0]);
    call->args = words + (nested ? 2 : 1);
    if (command && (nested || !words[1] || *command->arguments || !has_verbs(words[0])))
        return command;
    reject_command(words, error);
    return NULL;
}

/* The help's own text says how many there may be: a word in brackets is optional. */
static bool check_arguments(const PfCall *call, const PfCommand *command, GError **error)
{
    g_auto(GStrv) wanted = g_strsplit(command->arguments, " ", -1);
    guint least = 0;
    guint most = strstr(command->arguments, "...") ? G_MAXUINT : g_strv_length(wanted);
    PF_EACH_STRING (word, wanted)
        least += g_ascii_isupper(*word);
    guint given = g_strv_length(call->args);
    return (given >= least && given <= most) ||
           pf_fail(error, PF_ERROR_USAGE, "%s takes %s", command->name,
                   most ? command->arguments : "no argument");
}

static bool check_options(const PfCall *call, const PfCommand *command, GError **error)
{
    for (unsigned i = 0; i < PF_OPT_COUNT; i++) {
        if (call->values[i] && !((command->options | PF_COMMON_OPTIONS) & PF_OPTION(i)))
            return pf_fail(error, PF_ERROR_USAGE, "%s does not take --%s", command->name,
                           pf_options[i].name);
        if (!call->values[i] && (command->required & PF_OPTION(i)))
            return pf_fail(error, PF_ERROR_USAGE, "%s needs --%s", command->name,
                           pf_options[i].name);
    }
    return true;
}

/* For the commands whose user would miss the history of a home that was moved. */
static void warn_if_moved(const PfCall *call, const PfCommand *command)
{
    static const char *const affected[] = {"mount", "agents", "check",     "log",        "show",
                                           "diff",  "forget", "rules log", "rules undo", NULL};
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    /* A daemon has the warning in its own status. */
    g_autoptr(GPtrArray) mounts =
        g_str_equal(command->name, "status") ? pf_mounts_of_home(call) : NULL;
    if (mounts ? !mounts->len : g_strv_contains(affected, command->name))
        pf_moved_warnings(&call->folders, warnings);
    PF_EACH (char, warning, warnings)
        pf_complain("warning: %s", warning);
}

static void run(PfCall *call, char **words, GError **error)
{
    if (pf_call_get(call, PF_OPT_VERSION)) {
        puts("prismfacet " PF_VERSION);
        return;
    }
    bool help = pf_call_get(call, PF_OPT_HELP) || g_strcmp0(words[0], "help") == 0;
    words += g_strcmp0(words[0], "help") == 0;
    const PfCommand *command = words[0] ? find_command(call, words, help ? NULL : error) : NULL;
    if (help || !words[0]) {
        pf_help(command ? command->name : words[0]);
        call->status = help ? 0 : EXIT_USAGE;
        return;
    }
    if (!command || !check_arguments(call, command, error) || !check_options(call, command, error))
        return;

    pf_folders_find(&call->folders, pf_call_get(call, PF_OPT_HOME),
                    pf_call_get(call, PF_OPT_STATE));
    if (!pf_fs_has_keeper()) /* which has warned already */
        warn_if_moved(call, command);
    g_autoptr(cJSON) report = command->run(call, error);
    pf_moved_note_home(&call->folders);
    if (report)
        pf_output_report(call, command->print, report);
    if (cJSON_IsFalse(pf_json_get(report, "healthy")))
        call->status = 1;
}

int main(int argc, char **argv)
{
    pf_io_reserve_standard_fds();
    signal(SIGCHLD, SIG_DFL); /* we wait for our helpers, whatever our parent did with its own */
    signal(SIGXFSZ, SIG_IGN); /* a file that cannot grow is an error to report */

    g_autoptr(GPtrArray) words = pf_strings_new();
    if (g_str_has_suffix(argv[0], "prompt-rules"))
        pf_strings_add(words, "rules");
    if (argc > 1 && g_str_equal(argv[1], "--complete")) {
        pf_strings_extend_strv(words, argv + 2);
        pf_complete((char **)words->pdata);
        return 0;
    }

    g_auto(PfCall) call = {.caller = {.uid = geteuid(), .via = "cli"}};
    g_autoptr(GError) error = NULL;
    if (parse(&call, argc, argv, words, &error))
        run(&call, (char **)words->pdata, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        pf_error_set_errno(&error, "cannot write the output");
    if (!error)
        return call.status;
    bool usage = error->code == PF_ERROR_USAGE;
    pf_complain("%s%s", error->message, usage ? " (see prismfacet --help)" : "");
    return usage ? EXIT_USAGE : 1;
}
