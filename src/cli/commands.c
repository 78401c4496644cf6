#include "cli/cli.h"

/* clang-format off */
const PfOption pf_options[] = {
    [PF_OPT_HOME]        = {"home", "DIR", "The folder of rules, prompts and routers"},
    [PF_OPT_STATE]       = {"state", "DIR", "The folder of history and last good answers"},
    [PF_OPT_JSON]        = {"json", NULL, "Report as JSON"},
    [PF_OPT_HELP]        = {"help", NULL, "Show the help", 'h'},
    [PF_OPT_VERSION]     = {"version", NULL, "Show the version"},
    [PF_OPT_OPENCLAW]    = {"openclaw", NULL, "Add OpenClaw's agents, and set the plugin up in OpenClaw"},
    [PF_OPT_FOREGROUND]  = {"foreground", NULL, "Stay in the foreground", 'f'},
    [PF_OPT_READ_ONLY]   = {"read-only", NULL, "Freeze the rules; sessions still work"},
    [PF_OPT_ALLOW_GROUP] = {"allow-group", "GROUP", "Let this group read prompts and use its own sessions"},
    [PF_OPT_ROUTER]      = {"router", "ROUTER", "The router, such as role, position or agent-id"},
    [PF_OPT_KEY]         = {"key", "KEY", "The router's key, such as developer"},
    [PF_OPT_FILE]        = {"file", "FILE", "The file that the rule points at, or whose versions log lists"},
    [PF_OPT_APPEND]      = {"append", NULL, "Add to the rule's files, and do not replace them"},
    [PF_OPT_DRY_RUN]     = {"dry-run", NULL, "Change nothing, and show whose prompt would change"},
    [PF_OPT_AGENT]       = {"agent", "AGENT", "The agent's id"},
    [PF_OPT_TO]          = {"to", "NEW", "The change that undo goes back to; the folder or revision that review ends at"},
    [PF_OPT_MESSAGE]     = {"message", "TEXT", "Compose for a turn with this message"},
    [PF_OPT_TURN]        = {"turn", "FILE", "Compose for the turn in this JSON file; - is standard input"},
    [PF_OPT_SESSION]     = {"session", "ID", "The conversation"},
    [PF_OPT_OUTPUT]      = {"output", "FILE", "Write to this file, or with --all into this folder", 'o'},
    [PF_OPT_ALL]         = {"all", NULL, "Write DIR/AGENT/SYSTEM.md for every known agent"},
    [PF_OPT_WATCH]       = {"watch", NULL, "Keep the output current until stopped"},
    [PF_OPT_USING]       = {"using", "FILE", "Only the agents whose prompt holds this file"},
    [PF_OPT_LIMIT]       = {"limit", "N", "Only the newest N; 0 for all", 'n'},
    [PF_OPT_ALLOW]       = {"allow", "PREFIX", "Let callers change rules whose names start so; may be repeated"},
    [PF_OPT_IF]          = {"if", "ROUTER:KEY", "Only where the router gives this key, in which * is any text; may be repeated", .repeats = true},
    [PF_OPT_UNLESS]      = {"unless", "ROUTER:KEY", "Not where the router gives this key; may be repeated", .repeats = true},
    [PF_OPT_AGENTS]      = {"agents", "A,B", "The agents in the trial, in whose ids * is any text"},
    [PF_OPT_PERCENT]     = {"percent", "N", "The share of all agents in the trial, from 0 to 100"},
    [PF_OPT_FROM]        = {"from", "OLD", "The folder or git revision to compare with; HEAD by default"},
    [PF_OPT_MARKDOWN]    = {"markdown", NULL, "Report as Markdown, for a pull request"},
    [PF_OPT_STRICT]      = {"strict", NULL, "Fail on warnings too"},
    [PF_OPT_GREP]        = {"grep", "TEXT", "Only the prompts that hold this text"},
    [PF_OPT_SINCE]       = {"since", "WHEN", "Only from this date on, or for a time like 7d"},
    [PF_OPT_CONTAINING]  = {"containing", "TEXT", "Erase all that holds this text; - reads it from standard input"},
};

#define RULE (PF_OPT(ROUTER) | PF_OPT(KEY))
#define MEMBERS (PF_OPT(AGENTS) | PF_OPT(PERCENT))
#define TURN (PF_OPT(MESSAGE) | PF_OPT(TURN))

const PfCommand pf_commands[] = {
    {"init", "", "Make a home with a small working example",
     pf_run_init, pf_print_init, PF_OPT(OPENCLAW)},
    {"mount", "[DIR]", "Serve the prompts as files",
     pf_run_mount, pf_print_mount, PF_OPT(FOREGROUND) | PF_OPT(READ_ONLY) | PF_OPT(ALLOW_GROUP)},
    {"unmount", "[DIR]", "Stop serving", pf_run_unmount, pf_print_unmount},
    {"status", "[DIR]", "Show the health of the mount and its routers", pf_run_status, pf_print_status},
    {"render", "[AGENT]", "Print or write prompts, with no mount", pf_run_render, pf_print_render,
     TURN | PF_OPT(SESSION) | PF_OPT(OUTPUT) | PF_OPT(ALL) | PF_OPT(WATCH)},
    {"explain", "AGENT", "Show why an agent gets its prompt", pf_run_explain, pf_explain, TURN},
    {"agents", "", "List the agents, with the size of each prompt",
     pf_run_agents, pf_print_agents, PF_OPT(USING)},
    {"agents set", "AGENT FIELD=KEY...", "Fix an agent's ego fields in the settings",
     pf_run_agents_set, pf_print_agents_set},
    {"check", "", "Find every problem in the home", pf_run_check, pf_print_check, PF_OPT(STRICT)},
    {"review", "", "Show whose prompt differs between two versions of the home",
     pf_run_review, pf_print_review, PF_OPT(FROM) | PF_OPT(TO) | PF_OPT(MARKDOWN)},
    {"trial start", "NAME FILE...", "Copy files into a trial, which some agents get instead",
     pf_run_trial_start, pf_print_trial_start, MEMBERS},
    {"trial set", "NAME", "Change who is in a trial", pf_run_trial_set, pf_print_trials, MEMBERS},
    {"trial list", "", "List the trials, with their files and agents", pf_run_trial_list, pf_print_trials},
    {"trial stop", "NAME", "Take everyone out of a trial", pf_run_trial_stop, pf_print_trials},
    {"trial promote", "NAME", "Put a trial's files in place for everyone",
     pf_run_trial_promote, pf_print_trial_promote},
    {"rules add", "", "Point a rule at a file, replacing its old value", pf_run_add, pf_print_change,
     RULE | PF_OPT(FILE) | PF_OPT(APPEND) | PF_OPT(IF) | PF_OPT(UNLESS) | PF_OPT(DRY_RUN), RULE | PF_OPT(FILE), PF_TOOL_CHANGES},
    {"rules remove", "", "Delete a rule",
     pf_run_remove, pf_print_change, RULE | PF_OPT(DRY_RUN), RULE, PF_TOOL_CHANGES},
    {"rules list", "", "List the rules and their files",
     pf_run_list, pf_print_list, PF_OPT(ROUTER), 0, PF_TOOL_READS},
    {"rules test", "", "Show the rules that match an agent, and their text",
     pf_run_test, pf_print_test, PF_OPT(AGENT), PF_OPT(AGENT), PF_TOOL_READS},
    {"rules reload-routers", "", "Load every router anew",
     pf_run_reload, pf_print_reload, 0, 0, PF_TOOL_RELOADS},
    {"rules import", "FILE|DIR", "Set the rules in a JSON file, or one for each file in a folder",
     pf_run_import, pf_print_change, PF_OPT(ROUTER) | PF_OPT(DRY_RUN)},
    {"rules log", "", "Show who changed which rule, and when",
     pf_run_rule_log, pf_print_rule_log, PF_OPT(LIMIT)},
    {"rules undo", "", "Take back the last change to the rules",
     pf_run_undo, pf_print_change, PF_OPT(TO) | PF_OPT(DRY_RUN)},
    {"log", "[AGENT]", "List the prompts that were served, or a file's versions", pf_run_log, pf_print_log,
     PF_OPT(SESSION) | PF_OPT(LIMIT) | PF_OPT(GREP) | PF_OPT(SINCE) | PF_OPT(FILE)},
    {"restore", "FILE [HASH]", "Write back an earlier version of a file", pf_run_restore, pf_print_restore},
    {"show", "HASH", "Print a prompt that was served", pf_run_show},
    {"diff", "AGENT [HASH [HASH]]", "Show how an agent's prompt changed", pf_run_diff, pf_print_diff},
    {"forget", "[AGENT] [SESSION]", "Erase a conversation, or all that holds some text",
     pf_run_forget, pf_print_forget, PF_OPT(CONTAINING)},
    {"exec", "AGENT -- COMMAND...", "Run a command, with {} as the prompt's path", pf_run_exec},
    {"mcp", "", "Serve the rules commands as MCP tools, over stdio", pf_run_mcp, NULL, PF_OPT(ALLOW)},
    {0},
};
/* clang-format on */

const PfCommand *pf_command_find(const char *name)
{
    const PfCommand *command = pf_commands;
    while (command->name && !g_str_equal(command->name, name))
        command++;
    return command->name ? command : NULL;
}
