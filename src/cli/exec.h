/* What exec, run and hook share: a prompt fit for a program, and starting that program. */
#pragma once

#include "cli/cli.h"

/* Fails if the home does not name `agent`, and suggests the nearest id. */
bool pf_check_agent_known(PfService *service, const char *agent, GError **error);

/* One start of a program. */
typedef struct PfLaunch PfLaunch;
struct PfLaunch {
    const PfFolders *folders;
    const PfBuild *base;
    char *folder;      /* private, and removed with all in it when the program ends */
    char *prompt_path; /* in `folder` */
    GPtrArray *argv;
    char **variables;
    /* If set, runs when the program has ended. If it fails, `folder` stays. */
    bool (*finish)(PfLaunch *launch, GError **error);
};

/* Changes the launch, so that its program gets the prompt. */
typedef bool PfPrepare(PfLaunch *launch, GError **error);

/* Runs the call's "AGENT COMMAND...", passes signals on, and sets the call's exit status. */
void pf_launch(PfCall *call, PfPrepare *prepare, GError **error);

void pf_launch_set(PfLaunch *launch, const char *variable, const char *value);
/* Writes the file `name`, and the folders on its way, in the private folder. */
bool pf_launch_write(const PfLaunch *launch, const char *name, const char *text, GError **error);
