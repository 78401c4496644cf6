/*
 * Promoting a trial, so that no reader sees a mix of old and new files:
 *
 * 1. Check every file, and store the text of each original.
 * 2. Mark the trial as `promoting`. That one rename gives all of its stand-ins to every agent.
 * 3. Replace the originals, which nobody is served now.
 * 4. Rename the trial's folder away, and empty it.
 *
 * Each step leaves a sound home, and a second run passes over what the first one did.
 */
#include "base/io.h"
#include "base/path.h"
#include "compose/outline.h"
#include "service/trialfolder.h"
#include "service/trials.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* One stand-in and its original, as they were when they were checked. All is borrowed. */
typedef struct {
    const char *name;
    PfFile *original;
    PfFile *stand_in;
    PfSources *sources;
} Move;

static bool is_done(const Move *move)
{
    return pf_text_equal(move->original->bytes, move->stand_in->bytes);
}

static bool check_stand_in(const PfTrialFolder *folder, const Move *move, GError **error)
{
    if (!pf_snapshot_check_stand_in(folder->snapshot, folder->trial, move->original, move->stand_in,
                                    error) ||
        !pf_file_prompt_text(move->stand_in, error))
        return false;
    return !pf_outline_of(move->stand_in)->conflict ||
           pf_fail(error, PF_ERROR_INVALID, PF_CONFLICT);
}

static bool check_replaceable(const Move *move, GError **error)
{
    const PfFile *original = move->original;
    if (original->error && !pf_file_is_missing(original))
        return pf_fail(error, PF_ERROR_FAILED, "%s %s", move->name, original->error->message);
    g_autofree char *parent = g_path_get_dirname(original->real);
    while (!g_file_test(parent, G_FILE_TEST_EXISTS))
        pf_set(&parent, g_path_get_dirname(parent), g_free);
    return is_done(move) || access(parent, W_OK | X_OK) == 0 ||
           pf_fail_errno(error, "cannot write in %s", parent);
}

/* Reads and checks each file of the trial. */
static GArray *plan(const PfTrialFolder *folder, GError **error)
{
    const PfTrial *trial = folder->trial;
    if (trial->problems->len)
        return pf_fail_null(error, PF_ERROR_INVALID, "%s", (char *)trial->problems->pdata[0]);
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(Move));
    PF_EACH (PfStandIn, stand_in, trial->stand_ins) {
        Move move = {stand_in->name,
                     pf_inputs_read(folder->inputs, stand_in->original, PF_READ_SOURCE),
                     pf_inputs_read(folder->inputs, stand_in->path, PF_READ_SOURCE),
                     pf_inputs_sources(folder->inputs)};
        if (!check_stand_in(folder, &move, error)) {
            g_prefix_error(error, "%s: ", stand_in->path);
            return NULL;
        }
        if (!check_replaceable(&move, error))
            return NULL;
        g_array_append_val(moves, move);
    }
    return g_steal_pointer(&moves);
}

static bool check_originals(const PfTrialFolder *folder, GError **error)
{
    g_autoptr(GPtrArray) changed = pf_strings_new();
    if (!pf_trial_changed_originals(folder->trial, folder->inputs, changed, error))
        return false;
    g_autofree char *names = changed->len ? g_strjoinv(", ", (char **)changed->pdata) : NULL;
    return !names ||
           pf_fail(error, PF_ERROR_BUSY,
                   "%s changed after the trial started; carry that change into the trial's "
                   "copy, then take the file's line out of %s/" PF_ORIGINALS_FILE,
                   names, folder->path);
}

/* Whether `path` has the bytes of `file`, or is missing as that was. */
static bool is_as(PfSources *sources, const char *path, const PfFile *file)
{
    pf_sources_sync(sources);
    pf_auto(PfInputs) inputs = pf_inputs_new(sources);
    return pf_text_equal(pf_inputs_read(inputs, path, PF_READ_SOURCE)->bytes, file->bytes) &&
           pf_inputs_hold_settled(inputs);
}

static bool confirm_unedited(void *data, GError **error)
{
    const Move *move = data;
    return is_as(move->sources, move->original->path, move->original) ||
           pf_fail(error, PF_ERROR_BUSY, "%s was edited during the promotion", move->name);
}

static bool replace(Move *move, GError **error)
{
    const char *path = move->original->path;
    const PfText *text = move->stand_in->bytes;
    if (is_done(move))
        return true;
    if (!move->original->bytes)
        return confirm_unedited(move, error) &&
               pf_trial_write(path, text, move->stand_in->real, error);
    return pf_io_replace(path, text, (PfReplace){true, confirm_unedited, move}, error) &&
           pf_io_sync_name(path, error);
}

static bool put_in_place(PfService *service, const PfTrialFolder *folder, GArray *moves,
                         GError **error)
{
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        if (!is_done(move) && move->original->bytes &&
            !pf_service_keep_version(service, move->original->path, error))
            return false;
    }
    const PfMembers *old = folder->trial->members;
    pf_auto(PfMembers) everyone = pf_members_new(old->agents, old->percent, true);
    if (!pf_trial_folder_set_members(folder, everyone, error))
        return false;
    for (guint i = 0; i < moves->len; i++) {
        if (!replace(&g_array_index(moves, Move, i), error)) {
            g_prefix_error(error, "every agent gets the trial's files now, but they are not all in "
                                  "place; run the command again once this is mended: ");
            return false;
        }
    }
    return true;
}

/* Deletes only what is in place now, so an editor's file or a last-moment edit stays. */
static bool empty_out(const char *folder, const GArray *moves)
{
    if (g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
        return unlink(folder) == 0;
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        g_autofree char *path = g_build_filename(folder, move->name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || is_as(move->sources, path, move->stand_in))
            unlink(path);
    }
    PF_EACH_STRING (name, ((const char *[]){PF_MEMBERS_FILE, PF_ORIGINALS_FILE, NULL})) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
        pf_io_remove_leftovers(path);
    }
    return pf_remove_empty_folders(folder);
}

cJSON *pf_service_promote_trial(PfService *service, const char *name, GError **error)
{
    g_auto(PfTrialFolder) folder = PF_TRIAL_FOLDER_INIT;
    if (!pf_trial_folder_open(&folder, service, name, true, error))
        return NULL;
    g_autoptr(GArray) moves = plan(&folder, error);
    if (!moves || !check_originals(&folder, error) || !put_in_place(service, &folder, moves, error))
        return NULL;
    g_autofree char *away =
        g_strdup_printf("%s/.promoted-%s-%08x", folder.parent, name, g_random_int());
    if (rename(folder.path, away) < 0) {
        pf_error_set_errno(error, "the files are in place, but %s cannot be removed", folder.path);
        return NULL;
    }
    if (!pf_io_sync_name(folder.path, error))
        return NULL;
    pf_service_ready(service, NULL); /* which forgets the trial's last good form */

    g_autoptr(GPtrArray) files = pf_strings_new();
    PF_EACH (PfStandIn, stand_in, folder.trial->stand_ins)
        pf_strings_add(files, "%s", stand_in->name);
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "name", name);
    pf_json_put_strings(report, "files", files);
    pf_json_put(report, "leftIn", empty_out(away, moves) ? NULL : away);
    return report;
}
