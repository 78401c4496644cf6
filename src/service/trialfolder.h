/* One trial's folder, for a command that changes it. Private to service/. */
#pragma once

#include "service/private.h"
#include "snapshot/trials.h"

typedef struct {
    char *parent; /* trials/ */
    char *path;
    int lock; /* on `parent`, against other commands */
    PfSnapshot *snapshot;
    const PfTrial *trial; /* NULL if there is none of that name */
    PfInputs *inputs;
} PfTrialFolder;

#define PF_TRIAL_FOLDER_INIT \
    {                        \
        .lock = -1           \
    }

/* With `must_exist`, fails unless there is such a trial and its trial.json is not broken. */
bool pf_trial_folder_open(PfTrialFolder *folder, PfService *service, const char *name,
                          bool must_exist, GError **error);
void pf_trial_folder_clear(PfTrialFolder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfTrialFolder, pf_trial_folder_clear)

/* Replaces trial.json, durably. */
bool pf_trial_folder_set_members(const PfTrialFolder *folder, const PfMembers *members,
                                 GError **error);

/* Writes a file durably, with its folders. A new file gets the mode and owner of `model`, if any.
 */
bool pf_trial_write(const char *path, const PfText *text, const char *model, GError **error);

/* Appends the name of each original that has changed since the start, other than by a promotion. */
bool pf_trial_changed_originals(const PfTrial *trial, PfInputs *inputs, GPtrArray *names,
                                GError **error);

/* Removes `folder` and those below it, as far as they hold no file. Returns whether it is gone. */
bool pf_remove_empty_folders(const char *folder);
