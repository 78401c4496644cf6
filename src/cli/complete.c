/* What the shells offer at a Tab, read off the tables in commands.c and the home. */
#include "cli/cli.h"

#include <stdio.h>

static void offer(const char *typed, const char *prefix, const char *word)
{
    g_autofree char *whole = g_strconcat(prefix, word, NULL);
    if (g_str_has_prefix(whole, typed))
        puts(whole);
}

/* Takes `words`, which may be NULL. */
static void offer_all(const char *typed, GPtrArray *words)
{
    g_autoptr(GPtrArray) taken = words;
    for (guint i = 0; taken && i < taken->len; i++)
        offer(typed, "", taken->pdata[i]);
}

static GPtrArray *trial_names(const PfCall *call)
{
    g_autofree char *folder = g_build_filename(call->folders.home, "trials", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    GPtrArray *names = pf_strings_new();
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (*name != '.' && pf_is_plain(name))
            pf_strings_add(names, "%s", name);
    pf_strings_sort_unique(names);
    return names;
}

static void offer_first_argument(PfCall *call, const PfCommand *command, const char *typed)
{
    if (strstr(command->arguments, "AGENT"))
        offer_all(typed, pf_service_agents(pf_call_service(call), NULL));
    else if (g_str_has_prefix(command->name, "trial ") && g_str_equal(command->arguments, "NAME"))
        offer_all(typed, trial_names(call));
}

static void offer_options(const PfCommand *command, const char *typed)
{
    for (unsigned i = 0; i < PF_OPT_COUNT; i++)
        if ((PF_COMMON_OPTIONS | (command ? command->options : PF_OPT(VERSION))) & PF_OPTION(i))
            offer(typed, "--", pf_options[i].name);
}

/* The option that `word` names, if that takes a value, or PF_OPT_COUNT. */
static PfOptionId valued_option(const char *word)
{
    for (PfOptionId id = 0; id < PF_OPT_COUNT && *word == '-'; id++)
        if (pf_options[id].value && (word[1] == '-' ? g_str_equal(word + 2, pf_options[id].name)
                                                    : word[1] && word[1] == pf_options[id].letter))
            return id;
    return PF_OPT_COUNT;
}

/* The last word is the one being typed. Where nothing is offered, the shell offers files. */
void pf_complete(char **words)
{
    g_auto(PfCall) call = {0};
    g_autoptr(GString) said = g_string_new(NULL); /* the words that are no options, with spaces */
    const PfCommand *command = NULL;
    PfOptionId awaited = PF_OPT_COUNT;
    int arguments = 0;
    for (; words[0] && words[1]; words++) {
        if (awaited != PF_OPT_COUNT) {
            pf_call_set(&call, awaited, *words);
        } else if (**words != '-') {
            const PfCommand *named = pf_command_find(g_string_append(said, *words)->str);
            g_string_append_c(said, ' ');
            command = named ? named : command;
            arguments = named ? 0 : arguments + 1;
        }
        awaited = awaited == PF_OPT_COUNT ? valued_option(*words) : PF_OPT_COUNT;
    }

    const char *typed = words[0] ? words[0] : "";
    pf_folders_find(&call.folders, pf_call_get(&call, PF_OPT_HOME),
                    pf_call_get(&call, PF_OPT_STATE));
    if (awaited == PF_OPT_AGENT || awaited == PF_OPT_AGENTS)
        offer_all(typed, pf_service_agents(pf_call_service(&call), NULL));
    if (awaited != PF_OPT_COUNT)
        return;
    if (*typed == '-') {
        offer_options(command, typed);
        return;
    }
    offer_all(typed, pf_command_words(said->str));
    if (command && !arguments)
        offer_first_argument(&call, command, typed);
}
