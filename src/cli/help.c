/* The help, read off the tables in commands.c. */
#include "cli/cli.h"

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

static void list_commands(PfReport *out, const char *group)
{
    pf_report_table(out, "ll", "COMMAND PURPOSE");
    for (const PfCommand *command = pf_commands; command->name; command++) {
        if (g_str_has_prefix(command->name, group)) {
            pf_report_cell(out, PF_ACCENT, "%s %s", command->name, command->arguments);
            pf_report_cell(out, PF_PLAIN, "%s", command->summary);
        }
    }
    pf_report_table_end(out);
}

/* `group` is a command's first word and a space, or empty for all commands. */
static void describe_group(PfReport *out, const char *group)
{
    pf_report_line(out, PF_BOLD, "Usage: prismfacet %s%s [OPTION]...", group,
                   *group ? "VERB" : "COMMAND");
    if (!*group)
        pf_report_line(out, PF_PLAIN, "Serves composed system prompts to LLM agents, as files.");
    list_commands(out, group);
    list_options(out, PF_COMMON_OPTIONS | PF_OPT(VERSION));
    pf_report_gap(out);
    pf_report_line(out, PF_PLAIN, "prismfacet COMMAND --help lists a command's own options.");
    if (g_str_has_prefix("rules ", group))
        pf_report_line(out, PF_PLAIN, "prompt-rules VERB is prismfacet rules VERB.");
}

static void print_help(PfReport *out, const cJSON *name)
{
    const PfCommand *command = pf_command_find(name->valuestring);
    g_autofree char *group = g_strconcat(name->valuestring, " ", NULL);
    if (!command) {
        g_autoptr(GPtrArray) verbs = pf_command_words(group);
        describe_group(out, verbs->len ? group : "");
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
    list_commands(out, group);
}

void pf_help(const char *topic)
{
    g_autoptr(cJSON) name = cJSON_CreateString(topic ? topic : "");
    pf_output_report(&(PfCall){0}, print_help, name);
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
