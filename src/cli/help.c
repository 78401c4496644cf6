/* The help and the shells' completions, both read off the tables in commands.c. */
#include "cli/cli.h"

#include <stdio.h>

static char *spell(const PfOption *option)
{
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return g_strconcat(option->letter ? letter : "", "--", option->name, option->value ? " " : NULL,
                       option->value, NULL);
}

static void list_options(PfReport *out, uint64_t options)
{
    pf_report_table(out, "ll", "OPTION MEANING");
    for (unsigned i = 0; i < PF_OPT_COUNT; i++) {
        g_autofree char *spelling = spell(&pf_options[i]);
        if (options & PF_OPTION(i)) {
            pf_report_cell(out, PF_ACCENT, "%s", spelling);
            pf_report_cell(out, PF_PLAIN, "%s", pf_options[i].help);
        }
    }
    pf_report_table_end(out);
}

static void describe_all(PfReport *out)
{
    pf_report_line(out, PF_BOLD, "Usage: prismfacet COMMAND [OPTION]...");
    pf_report_line(out, PF_PLAIN, "Serves composed system prompts to LLM agents, as files.");
    pf_report_table(out, "ll", "COMMAND PURPOSE");
    for (const PfCommand *command = pf_commands; command->name; command++) {
        pf_report_cell(out, PF_ACCENT, "%s %s", command->name, command->arguments);
        pf_report_cell(out, PF_PLAIN, "%s", command->summary);
    }
    pf_report_table_end(out);
    list_options(out, PF_COMMON_OPTIONS | PF_OPT(VERSION));
    pf_report_gap(out);
    pf_report_line(out, PF_PLAIN, "prismfacet COMMAND --help lists a command's own options.");
    pf_report_line(out, PF_PLAIN, "prompt-rules VERB is prismfacet rules VERB.");
}

static void print_help(PfReport *out, const cJSON *name)
{
    const PfCommand *command = pf_command_find(name->valuestring);
    if (!command) {
        describe_all(out);
        return;
    }
    g_autoptr(GString) required = g_string_new(NULL);
    for (unsigned i = 0; i < PF_OPT_COUNT; i++)
        if (command->required & PF_OPTION(i))
            g_string_append_printf(required, " --%s %s", pf_options[i].name, pf_options[i].value);
    pf_report_line(out, PF_BOLD, "Usage: prismfacet %s%s [OPTION]... %s", command->name,
                   required->str, command->arguments);
    pf_report_line(out, PF_PLAIN, "%s.", command->summary);
    list_options(out, command->options | PF_COMMON_OPTIONS);
}

void pf_help(const PfCommand *command)
{
    g_autoptr(cJSON) name = cJSON_CreateString(command ? command->name : "");
    pf_output_report(&(PfCall){0}, print_help, name);
}

static void offer(const char *typed, const char *prefix, const char *word)
{
    g_autofree char *whole = g_strconcat(prefix, word, NULL);
    if (g_str_has_prefix(whole, typed))
        puts(whole);
}

GPtrArray *pf_command_words(const char *group)
{
    GPtrArray *words = pf_strings_new();
    for (const PfCommand *command = pf_commands; command->name; command++)
        if (g_str_has_prefix(command->name, group))
            pf_strings_add(words, "%.*s", (int)strcspn(command->name + strlen(group), " "),
                           command->name + strlen(group));
    pf_strings_sort_unique(words);
    return words;
}

static void offer_commands(const char *typed, const char *group)
{
    g_autoptr(GPtrArray) words = pf_command_words(group);
    PF_EACH (char, word, words)
        offer(typed, "", word);
}

static void offer_agents(PfCall *call, const char *typed)
{
    pf_folders_find(&call->folders, pf_call_get(call, PF_OPT_HOME),
                    pf_call_get(call, PF_OPT_STATE));
    g_autoptr(GPtrArray) agents = pf_service_agents(pf_call_service(call), NULL);
    for (guint i = 0; agents && i < agents->len; i++)
        offer(typed, "", agents->pdata[i]);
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
    g_autoptr(GString) name = g_string_new(NULL);
    const PfCommand *command = NULL;
    PfOptionId awaited = PF_OPT_COUNT;
    int arguments = 0;
    for (; words[0] && words[1]; words++) {
        if (awaited != PF_OPT_COUNT)
            pf_call_set(&call, awaited, *words);
        else if (**words != '-' && command)
            arguments++;
        else if (**words != '-' && !(command = pf_command_find(g_string_append(name, *words)->str)))
            g_string_append_c(name, ' ');
        awaited = awaited == PF_OPT_COUNT ? valued_option(*words) : PF_OPT_COUNT;
    }

    const char *typed = words[0] ? words[0] : "";
    bool wants_agent =
        command && !arguments && strstr(command->arguments, "AGENT") && *typed != '-';
    if (awaited == PF_OPT_AGENT || (awaited == PF_OPT_COUNT && wants_agent))
        offer_agents(&call, typed);
    else if (awaited == PF_OPT_COUNT && !command && *typed != '-')
        offer_commands(typed, name->str);
    for (unsigned i = 0; awaited == PF_OPT_COUNT && *typed == '-' && i < PF_OPT_COUNT; i++)
        if ((PF_COMMON_OPTIONS | (command ? command->options : PF_OPT(VERSION))) & PF_OPTION(i))
            offer(typed, "--", pf_options[i].name);
}
