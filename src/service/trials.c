#include "service/trials.h"

#include "base/io.h"
#include "base/path.h"
#include "service/trialfolder.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void describe_members(const PfTrial *trial, const GPtrArray *agents, cJSON *item)
{
    g_autoptr(GPtrArray) members = pf_strings_new();
    PF_EACH (char, agent, agents)
        if (pf_members_include(trial->members, trial->name, agent))
            pf_strings_add(members, "%s", agent);
    pf_json_put_strv(item, "agents", trial->members->agents);
    pf_json_put_int(item, "percent", trial->members->percent);
    cJSON_AddBoolToObject(item, "promoting", trial->members->promoting);
    pf_json_put_strings(item, "members", members);
}

static void describe_files(PfService *service, const PfTrial *trial, cJSON *item,
                           GPtrArray *problems)
{
    g_autoptr(GPtrArray) files = pf_strings_new();
    PF_EACH (PfStandIn, stand_in, trial->stand_ins)
        pf_strings_add(files, "%s", stand_in->name);
    pf_auto(PfInputs) inputs = pf_inputs_new(service->home->sources);
    g_autoptr(GPtrArray) changed = pf_strings_new();
    g_autoptr(GError) error = NULL;
    if (!pf_trial_changed_originals(trial, inputs, changed, &error))
        pf_strings_add(problems, "%s", error->message);
    pf_json_put_strings(item, "files", files);
    pf_json_put_strings(item, "changedOriginals", changed);
}

static void count_readers(PfService *service, const PfTrial *trial, cJSON *item,
                          GPtrArray *problems)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) readers = pf_history_trial_readers(service->history, trial->name, &error);
    pf_json_put_int(item, "read", readers ? readers->len : 0);
    if (error)
        pf_strings_add(problems, "%s", error->message);
}

cJSON *pf_service_list_trials(PfService *service, const char *name, GError **error)
{
    pf_auto(PfSnapshot) snapshot = pf_loader_require(service->loader, PF_WAIT_FOR_ROUTERS, error);
    if (!snapshot)
        return NULL;
    g_autoptr(GPtrArray) agents = pf_snapshot_trial_candidates(snapshot, PF_RUN_ALL);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_snapshot_trial_problems(snapshot, problems);
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "home", service->folders.home);
    pf_json_put_int(report, "knownAgents", agents->len);
    cJSON *list = cJSON_AddArrayToObject(report, "trials");
    PF_EACH (PfTrial, trial, pf_snapshot_trials(snapshot)) {
        if (name && !g_str_equal(trial->name, name))
            continue;
        cJSON *item = pf_json_append(list);
        pf_json_put(item, "name", trial->name);
        describe_files(service, trial, item, problems);
        describe_members(trial, agents, item);
        count_readers(service, trial, item, problems);
    }
    pf_json_put_strings(report, "problems", problems);
    return report;
}

cJSON *pf_service_set_trial(PfService *service, const char *name, PfEnrolment who, GError **error)
{
    g_auto(PfTrialFolder) folder = PF_TRIAL_FOLDER_INIT;
    if (!pf_trial_folder_open(&folder, service, name, true, error))
        return NULL;
    const PfMembers *old = folder.trial->members;
    if (old->promoting)
        return pf_fail_null(error, PF_ERROR_BUSY,
                            "the trial %s is half promoted; run trial promote %s again", name,
                            name);
    pf_auto(PfMembers) members = pf_members_new(
        who.agents ? who.agents : old->agents, who.percent < 0 ? old->percent : who.percent, false);
    return pf_trial_folder_set_members(&folder, members, error)
               ? pf_service_list_trials(service, name, error)
               : NULL;
}

/* The name as written if that leads to the file, since a symlink on the way may be moved later. */
static char *name_in_home(const char *home, PfInputs *inputs, const PfFile *original)
{
    const char *real_home = pf_inputs_read(inputs, home, PF_READ_PLACE)->real;
    g_autofree char *tidy = g_canonicalize_filename(original->path, "/");
    const char *written = pf_path_below(home, tidy);
    bool leads_there =
        written && g_str_equal(pf_inputs_read(inputs, tidy, PF_READ_PLACE)->real, original->real);
    return g_strdup(leads_there ? written : pf_path_below(real_home, original->real));
}

/* The files at `paths`, each once, borrowed from the folder. */
static GPtrArray *read_originals(const PfTrialFolder *folder, char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) originals = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    PF_EACH_STRING (path, paths) {
        PfFile *file = pf_inputs_read(folder->inputs, path, PF_READ_SOURCE);
        if (!pf_snapshot_check_original(folder->snapshot, file, error) ||
            !pf_file_decoded(file, error)) {
            g_prefix_error(error, "%s: ", path);
            return NULL;
        }
        if (g_hash_table_add(seen, file->real))
            g_ptr_array_add(originals, file);
    }
    return g_steal_pointer(&originals);
}

/* A trial that is being written, in a folder that readers pass over. */
typedef struct {
    char *path;
    GPtrArray *written;
} Draft;

static bool write_to_draft(Draft *draft, const char *name, const PfText *text, const char *model,
                           GError **error)
{
    char *path = g_build_filename(draft->path, name, NULL);
    g_ptr_array_add(draft->written, path);
    return pf_trial_write(path, text, model, error);
}

static bool fill_draft(Draft *draft, const char *home, PfInputs *inputs, const GPtrArray *originals,
                       const PfMembers *members, GError **error)
{
    g_autoptr(cJSON) hashes = cJSON_CreateObject();
    PF_EACH (PfFile, original, originals) {
        g_autofree char *name = name_in_home(home, inputs, original);
        pf_json_put(hashes, name, pf_file_digest(original)->hex);
        if (!write_to_draft(draft, name, original->bytes, original->real, error))
            return false;
    }
    pf_auto(PfText) record = pf_json_print(hashes, true);
    pf_auto(PfText) who = pf_members_print(members);
    return write_to_draft(draft, PF_ORIGINALS_FILE, record, NULL, error) &&
           write_to_draft(draft, PF_MEMBERS_FILE, who, NULL, error);
}

static bool create(const PfTrialFolder *folder, const char *home, const GPtrArray *originals,
                   const PfMembers *members, GError **error)
{
    g_autofree char *path = g_build_filename(folder->parent, ".starting-XXXXXX", NULL);
    if (g_mkdir_with_parents(folder->parent, ACCESSPERMS) < 0 || !g_mkdtemp_full(path, ACCESSPERMS))
        return pf_fail_errno(error, "cannot write in %s", folder->parent);
    g_autoptr(GPtrArray) written = pf_strings_new();
    if (fill_draft(&(Draft){path, written}, home, folder->inputs, originals, members, error) &&
        (rename(path, folder->path) == 0 || pf_fail_errno(error, "cannot make %s", folder->path)))
        return pf_io_sync_name(folder->path, error);
    PF_EACH (char, file, written)
        unlink(file);
    pf_remove_empty_folders(path);
    return false;
}

cJSON *pf_service_start_trial(PfService *service, const char *name, char *const *paths,
                              PfEnrolment who, GError **error)
{
    g_auto(PfTrialFolder) folder = PF_TRIAL_FOLDER_INIT;
    if (!pf_trial_folder_open(&folder, service, name, false, error))
        return NULL;
    if (folder.trial)
        return pf_fail_null(error, PF_ERROR_EXISTS,
                            "there is a trial \"%s\" already; trial set changes who is in it",
                            name);
    g_autoptr(GPtrArray) originals = read_originals(&folder, paths, error);
    pf_auto(PfMembers) members = pf_members_new(who.agents, MAX(who.percent, 0), false);
    return originals && create(&folder, service->folders.home, originals, members, error)
               ? pf_service_list_trials(service, name, error)
               : NULL;
}
