/*
 * The command line. A command is a row of pf_commands: `run` makes a report as JSON, and `print`
 * shows that to a person. The help, the completions and the MCP tools come from the same rows.
 */
#pragma once

#include "service/service.h"

typedef enum {
    PF_OPT_HOME,
    PF_OPT_STATE,
    PF_OPT_JSON,
    PF_OPT_HELP,
    PF_OPT_VERSION,
    PF_OPT_OPENCLAW,
    PF_OPT_FOREGROUND,
    PF_OPT_READ_ONLY,
    PF_OPT_ALLOW_GROUP,
    PF_OPT_ROUTER,
    PF_OPT_KEY,
    PF_OPT_FILE,
    PF_OPT_APPEND,
    PF_OPT_DRY_RUN,
    PF_OPT_AGENT,
    PF_OPT_TO,
    PF_OPT_MESSAGE,
    PF_OPT_TURN,
    PF_OPT_SESSION,
    PF_OPT_OUTPUT,
    PF_OPT_ALL,
    PF_OPT_WATCH,
    PF_OPT_USING,
    PF_OPT_LIMIT,
    PF_OPT_ALLOW,
    PF_OPT_IF,
    PF_OPT_UNLESS,
    PF_OPT_AGENTS,
    PF_OPT_PERCENT,
    PF_OPT_FROM,
    PF_OPT_MARKDOWN,
    PF_OPT_STRICT,
    PF_OPT_GREP,
    PF_OPT_SINCE,
    PF_OPT_CONTAINING,
    PF_OPT_PROGRAM,
    PF_OPT_HAVE,
    PF_OPT_PART,
    PF_OPT_COUNT,
} PfOptionId;

#define PF_OPTION(id) (UINT64_C(1) << (id))
#define PF_OPT(name) PF_OPTION(PF_OPT_##name)
#define PF_COMMON_OPTIONS (PF_OPT(HOME) | PF_OPT(STATE) | PF_OPT(JSON) | PF_OPT(HELP))

typedef struct {
    const char *name;
    const char *value; /* what the help calls it, or NULL for a flag */
    const char *help;
    char letter;
    bool repeats; /* each value counts, and not only the last */
} PfOption;

/* One use of a command. */
typedef struct {
    PfFolders folders;
    char **args; /* NULL-terminated */
    GPtrArray *values[PF_OPT_COUNT];
    PfCaller caller;
    PfService *service;
    int status; /* to exit with, if the command does not fail */
} PfCall;

typedef cJSON *PfRun(PfCall *call, GError **error);
typedef void PfPrint(PfReport *out, const cJSON *report);

typedef enum {
    PF_NO_TOOL,
    PF_TOOL_READS,
    PF_TOOL_RELOADS,
    PF_TOOL_CHANGES,
} PfToolKind;

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;
    PfRun *run;     /* returns NULL with no error if it has printed all there is */
    PfPrint *print; /* a report whose "healthy" is false makes the exit status 1 */
    uint64_t options;
    uint64_t required;
    PfToolKind tool;
} PfCommand;

/* commands.c. The list of commands ends with a zeroed row. */
extern const PfOption pf_options[PF_OPT_COUNT];
extern const PfCommand pf_commands[];
const PfCommand *pf_command_find(const char *name);

/* call.c */
void pf_call_clear(PfCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfCall, pf_call_clear)
void pf_call_set(PfCall *call, PfOptionId option, const char *value);
/* The last value given, "" for a flag, or NULL. */
const char *pf_call_get(const PfCall *call, PfOptionId option);
/* Each value given, or NULL. */
char **pf_call_all(const PfCall *call, PfOptionId option);
/* Leaves `*number` alone if the option was not given. */
bool pf_call_number(const PfCall *call, PfOptionId option, int64_t *number, GError **error);
/* The service, made on first use. */
PfService *pf_call_service(PfCall *call);
/* The prompt of `agent`, for the call's --message or --turn if it has one. */
bool pf_call_has_turn(const PfCall *call);
/* Fails for a --session that comes with no turn. */
bool pf_call_check_session(const PfCall *call, GError **error);
PfPrompt *pf_call_prompt(PfCall *call, const char *agent, GError **error);
/* The bytes of a file named on the command line, where "-" is standard input. */
PfText *pf_read_argument(const char *path, size_t limit, GError **error);

/* output.c */
void pf_output_report(const PfCall *call, PfPrint *print, const cJSON *report);
/* A prompt: exactly, unless it goes to a terminal. */
void pf_output_text(const PfText *text);
void pf_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
void pf_complain_of(GPtrArray *problems);
PfProgressFunc pf_progress;

/* diff.c */
char *pf_diff(const char *old_label, const PfText *old, const char *new_label, const PfText *new);
void pf_print_diff_text(PfReport *out, const char *diff);

/* help.c and complete.c */
/* Of a command, of a group of them such as "trial", or else of all. */
void pf_help(const char *topic);
void pf_complete(char **words);
/* The words that can follow `group`, such as "" or "rules ", in a command's name. */
GPtrArray *pf_command_words(const char *group);

/* change.c */
/* Makes the edits, or with --dry-run previews them. Returns a report for pf_print_change(). */
cJSON *pf_change_rules(PfCall *call, const PfEdit *edits, size_t count, GError **error);
/* A path that the caller gave, as a rule keeps it: relative if it lies in the home. */
char *pf_path_to_store(const PfCall *call, const char *file);

/* history.c: says how to see more, if the report's "limit" has cut `list` short. */
void pf_print_limit(PfReport *out, const cJSON *report, const cJSON *list);

/* restore.c: log --file. */
cJSON *pf_run_versions(PfCall *call, int64_t limit, GError **error);
PfPrint pf_print_versions;

/* status.c: the status.json of the mount on `folder`. */
cJSON *pf_read_status(const char *folder, GError **error);

/* mountpoint.c */
char *pf_default_mountpoint(void);
/* `path` made absolute and free of symlinks, without touching what is mounted there. */
char *pf_resolve_mountpoint(const char *path);
bool pf_is_mounted(const char *folder);
bool pf_is_dead_mount(const char *folder);
/* Our mount at `given`, or else the one of the call's home. */
char *pf_find_mount(const PfCall *call, const char *given, GError **error);
/* Every mount of the call's home. */
GPtrArray *pf_mounts_of_home(const PfCall *call);
bool pf_unmount(const char *folder, bool lazily, GError **error);

/* The commands, by file. */
PfRun pf_run_init;
PfPrint pf_print_init;
PfRun pf_run_mount, pf_run_unmount;
PfPrint pf_print_mount, pf_print_unmount;
PfRun pf_run_restart;
PfPrint pf_print_restart;
PfRun pf_run_status, pf_run_reload;
PfPrint pf_print_status, pf_print_reload;
PfRun pf_run_add, pf_run_remove, pf_run_import, pf_run_undo, pf_run_rule_log;
PfPrint pf_print_change, pf_print_rule_log;
PfRun pf_run_list, pf_run_test, pf_run_explain, pf_run_check;
PfPrint pf_print_list, pf_print_test, pf_print_check;
PfRun pf_run_agents;
PfPrint pf_print_agents;
PfRun pf_run_render;
PfPrint pf_print_render;
PfRun pf_run_log, pf_run_show, pf_run_diff, pf_run_forget;
PfPrint pf_print_log, pf_print_diff, pf_print_forget;
PfRun pf_run_trial_start, pf_run_trial_set, pf_run_trial_list, pf_run_trial_stop,
    pf_run_trial_promote;
PfPrint pf_print_trial_start, pf_print_trials, pf_print_trial_promote;
PfRun pf_run_review;
PfPrint pf_print_review;
PfRun pf_run_restore;
PfPrint pf_print_restore;
PfRun pf_run_agents_set;
PfPrint pf_print_agents_set;
PfRun pf_run_exec, pf_run_program, pf_run_hook, pf_run_mcp;

/* inspect.c: build.json, with the problems of the home added, borrowing nothing. */
cJSON *pf_describe_prompt(PfCall *call, const PfPrompt *prompt);
