#include "service/trialfolder.h"

#include "base/io.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PATIENCE (10 * PF_SECOND)

static bool fail_to_find(const PfSnapshot *snapshot, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = pf_strings_new();
    PF_EACH (PfTrial, trial, pf_snapshot_trials(snapshot))
        pf_strings_add(names, "%s", trial->name);
    g_autofree char *list = names->len ? g_strjoinv(", ", (char **)names->pdata) : NULL;
    return pf_fail(error, PF_ERROR_NOT_FOUND, "there is no trial \"%s\"%s%s", name,
                   list ? "; the trials are: " : "", list ? list : "");
}

/* A broken trial.json is someone's edit, which a command must not write over. */
static bool check_members(const PfTrialFolder *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, PF_MEMBERS_FILE, NULL);
    PfFile *file = pf_inputs_read(folder->inputs, path, PF_READ_SOURCE);
    if (pf_file_is_missing(file))
        return true;
    g_autoptr(GError) fault = NULL;
    PfText *text = pf_file_decoded(file, &fault);
    g_prefix_error(&fault, "%s: ", path);
    pf_auto(PfMembers) members = text ? pf_members_parse(path, text, &fault) : NULL;
    return members || pf_fail(error, PF_ERROR_INVALID,
                              "%s; mend it, or remove its folder to end the trial", fault->message);
}

bool pf_trial_folder_open(PfTrialFolder *folder, PfService *service, const char *name,
                          bool must_exist, GError **error)
{
    if (!pf_check_trial_name(name, error))
        return false;
    folder->parent = g_build_filename(service->folders.home, PF_TRIALS_FOLDER, NULL);
    folder->path = g_build_filename(folder->parent, name, NULL);
    folder->inputs = pf_inputs_new(service->home->sources);
    folder->lock = open(folder->parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock >= 0 && !pf_io_lock(folder->lock, LOCK_PATIENCE) && errno == EWOULDBLOCK)
        return pf_fail(error, PF_ERROR_BUSY, "another command is changing %s", folder->parent);
    folder->snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, error);
    if (!folder->snapshot)
        return false;
    PF_EACH (PfTrial, trial, pf_snapshot_trials(folder->snapshot))
        if (g_str_equal(trial->name, name))
            folder->trial = trial;
    return !must_exist || (folder->trial ? check_members(folder, error)
                                         : fail_to_find(folder->snapshot, name, error));
}

void pf_trial_folder_clear(PfTrialFolder *folder)
{
    g_free(folder->parent);
    g_free(folder->path);
    pf_close(&folder->lock);
    pf_unref(folder->snapshot);
    pf_unref(folder->inputs);
}

bool pf_trial_folder_set_members(const PfTrialFolder *folder, const PfMembers *members,
                                 GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, PF_MEMBERS_FILE, NULL);
    pf_auto(PfText) text = pf_members_print(members);
    return pf_trial_write(path, text, NULL, error);
}

bool pf_trial_write(const char *path, const PfText *text, const char *model, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat st;
    bool copies_model = model && access(path, F_OK) < 0 && stat(model, &st) == 0;
    if (g_mkdir_with_parents(parent, ACCESSPERMS) < 0)
        return pf_fail_errno(error, "cannot make %s", parent);
    if (!pf_io_replace(path, text, (PfReplace){.durable = true}, error))
        return false;
    if (copies_model) {
        /* Only root can give a file away; anyone else keeps at least the group, where they may. */
        if (chown(path, geteuid() ? (uid_t)-1 : st.st_uid, st.st_gid) < 0)
            st.st_mode &= ~(mode_t)S_IRWXG | (st.st_mode & S_IRWXO) << 3;
        if (chmod(path, (st.st_mode & ACCESSPERMS) | S_IWUSR) < 0)
            return pf_fail_errno(error, "cannot set the mode of %s", path);
    }
    return pf_io_sync_name(path, error);
}

static bool has_changed(const PfStandIn *stand_in, const char *hash, PfInputs *inputs)
{
    PfFile *original = pf_inputs_read(inputs, stand_in->original, PF_READ_SOURCE);
    return !original->bytes ||
           (g_strcmp0(pf_file_digest(original)->hex, hash) != 0 &&
            !pf_text_equal(original->bytes,
                           pf_inputs_read(inputs, stand_in->path, PF_READ_SOURCE)->bytes));
}

bool pf_trial_changed_originals(const PfTrial *trial, PfInputs *inputs, GPtrArray *names,
                                GError **error)
{
    g_autofree char *path = g_build_filename(trial->folder, PF_ORIGINALS_FILE, NULL);
    PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    if (pf_file_is_missing(file))
        return true;
    PfText *text = pf_file_decoded(file, error);
    g_prefix_error(error, "%s: ", path);
    g_auto(PfJson) json = {0};
    if (!text || !pf_json_parse_object(&json, path, text, error))
        return false;
    PF_EACH (PfStandIn, stand_in, trial->stand_ins)
        if (pf_json_get(json.root, stand_in->name) &&
            has_changed(stand_in, pf_json_string(json.root, stand_in->name), inputs))
            pf_strings_add(names, "%s", stand_in->name);
    return true;
}

bool pf_remove_empty_folders(const char *folder)
{
    bool is_link = g_file_test(folder, G_FILE_TEST_IS_SYMLINK);
    g_autoptr(GDir) listing = is_link ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        pf_remove_empty_folders(path);
    }
    return rmdir(folder) == 0;
}
