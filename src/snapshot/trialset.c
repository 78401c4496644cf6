#include "snapshot/trialset.h"

#include "base/path.h"
#include "snapshot/private.h"

#include <sys/stat.h>

#define LAST_GOOD "trial " /* followed by a name and a slash */

typedef struct {
    PfHome *home;
    const PfSetup *setup;
    PfTrialSet *set;
} Load;

bool pf_check_trial_name(const char *name, GError **error)
{
    return (pf_is_word(name, "._-") && g_ascii_isalnum(*name)) ||
           pf_fail(error, PF_ERROR_INVALID,
                   "\"%s\" is no name for a trial: one has 1 to 64 letters, digits, dots, dashes "
                   "or underscores, and starts with a letter or a digit",
                   name);
}

static bool check_original(const PfTrialSet *set, const PfBounds *bounds, const PfFile *original,
                           PfPlacement *placement, GError **error)
{
    const char *name = pf_path_below(set->home, original->real);
    if (!name)
        return pf_fail(error, PF_ERROR_INVALID, "is outside the home %s", set->home);
    if (S_ISDIR(original->mode))
        return pf_fail(error, PF_ERROR_INVALID, "is a folder; name the files in it");
    if (g_str_equal(name, PF_MEMBERS_FILE) || g_str_equal(name, PF_ORIGINALS_FILE))
        return pf_fail(error, PF_ERROR_INVALID, "has a name that a trial needs for itself");
    PF_EACH (char, reserved, set->reserved)
        if (pf_path_below(reserved, original->real))
            return pf_fail(error, PF_ERROR_INVALID,
                           "is no prompt file; settings, rules, routers and other trials cannot "
                           "be put on trial");
    return pf_bounds_check(bounds, original, NULL, (PfConfinement){0}, placement, error);
}

bool pf_snapshot_check_original(const PfSnapshot *snapshot, const PfFile *original, GError **error)
{
    const PfParts *parts = &snapshot->parts;
    return check_original(parts->trials, parts->setup->bounds, original, &(PfPlacement){0}, error);
}

bool pf_snapshot_check_stand_in(const PfSnapshot *snapshot, const PfTrial *trial,
                                const PfFile *original, const PfFile *stand_in, GError **error)
{
    const PfBounds *bounds = snapshot->parts.setup->bounds;
    PfPlacement placement;
    return check_original(snapshot->parts.trials, bounds, original, &placement, error) &&
           pf_trial_confine(trial, bounds, stand_in, placement, error);
}

static PfFile *read_in_home(const Load *load, const char *name, PfReadKind kind)
{
    g_autofree char *path = g_build_filename(load->home->folder, name, NULL);
    return pf_inputs_read(load->set->inputs, path, kind);
}

static char **names_in(const PfFile *listing)
{
    g_autoptr(GPtrArray) names = pf_strings_new();
    g_auto(GStrv) all = g_strsplit(listing->bytes ? listing->bytes->str : "", "/", -1);
    PF_EACH_STRING (name, all)
        if (*name)
            pf_strings_add(names, "%s", name);
    pf_strings_sort_unique(names);
    return pf_strings_end(g_steal_pointer(&names));
}

/* The names that editors and file managers give to files of their own. */
static bool is_litter(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return *name == '.' || *name == '#' || g_str_has_suffix(name, "~");
}

static void add_stand_in(const Load *load, PfTrial *trial, const char *name, const PfFile *entry)
{
    const PfFile *original = read_in_home(load, name, PF_READ_PLACE);
    if (is_litter(entry->path) && (!original->mode || g_str_has_suffix(name, "~")))
        return;
    const char *shown = pf_path_shorten(load->home->folder, entry->path);
    const PfStandIn *twin = g_hash_table_lookup(trial->by_original, original->real);
    g_autoptr(GError) fault = NULL;
    if (!check_original(load->set, load->setup->bounds, original, &(PfPlacement){0}, &fault))
        pf_strings_add(trial->problems, "%s is not used, as %s %s", shown, name, fault->message);
    else if (twin)
        pf_strings_add(trial->problems, "%s is not used, as %s is the same file as %s", shown, name,
                       twin->name);
    else if (pf_file_is_missing(entry))
        pf_strings_add(trial->problems, "%s is not used: %s", shown, entry->error->message);
    else
        pf_trial_add(trial, name, entry->path, original->real);
}

/* `top` is the trial's own folder, and `folder` is that or one below it. */
static void add_folder(const Load *load, PfTrial *trial, const PfFile *top, const PfFile *folder)
{
    const char *home = load->home->folder;
    if (folder->error || folder->links->len > top->links->len) {
        pf_strings_add(trial->problems, "%s %s", pf_path_shorten(home, folder->path),
                       folder->error ? folder->error->message
                                     : "is not used, as it is a symlink to a folder");
        return;
    }
    g_auto(GStrv) names = names_in(folder);
    PF_EACH_STRING (name, names) {
        if (folder == top &&
            (g_str_equal(name, PF_MEMBERS_FILE) || g_str_equal(name, PF_ORIGINALS_FILE)))
            continue;
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        const PfFile *entry = pf_inputs_read(load->set->inputs, path, PF_READ_LISTING);
        if (S_ISDIR(entry->mode))
            add_folder(load, trial, top, entry);
        else
            add_stand_in(load, trial, pf_path_below(top->path, path), entry);
    }
}

static PfMembers *load_members(const Load *load, PfTrial *trial)
{
    g_autofree char *name = g_build_filename(PF_TRIALS_FOLDER, trial->name, PF_MEMBERS_FILE, NULL);
    g_autofree char *key = g_strconcat(LAST_GOOD, trial->name, "/", NULL);
    g_autoptr(GError) fault = NULL;
    PfText *text = pf_file_decoded(read_in_home(load, name, PF_READ_SOURCE), &fault);
    g_prefix_error(&fault, "%s: ", name);
    PfMembers *members = text ? pf_members_parse(name, text, &fault) : NULL;
    if (members) {
        pf_last_good_keep(load->home->last_good, key, text);
        return members;
    }
    pf_auto(PfText) good = NULL;
    pf_last_good_recall(load->home->last_good, key, &good);
    members = good ? pf_members_parse(name, good, NULL) : NULL;
    pf_strings_add(trial->problems, "%s; %s", fault->message,
                   members ? "the last good version stays in force" : "nobody is in the trial");
    return members ? members : pf_members_new(NULL, 0, false);
}

static void load_trial(const Load *load, const char *name)
{
    g_autofree char *relative = g_build_filename(PF_TRIALS_FOLDER, name, NULL);
    const PfFile *folder = read_in_home(load, relative, PF_READ_LISTING);
    g_autoptr(GError) fault = NULL;
    if (!S_ISDIR(folder->mode))
        return;
    if (!pf_check_trial_name(name, &fault)) {
        pf_strings_add(load->set->problems, "%s: %s", relative, fault->message);
        return;
    }
    PfTrial *trial = pf_trial_new(name, folder->real);
    trial->members = load_members(load, trial);
    add_folder(load, trial, folder, folder);
    g_ptr_array_add(load->set->trials, trial);
}

/* A later trial of the same name must not inherit the members of one that has ended. */
static void forget_ended(PfLastGood *last_good, char *const *names)
{
    g_autoptr(GPtrArray) keys = pf_last_good_keys(last_good, LAST_GOOD);
    PF_EACH (char, key, keys) {
        const char *rest = key + strlen(LAST_GOOD);
        g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
        if (!g_strv_contains((const char *const *)names, name))
            pf_last_good_drop(last_good, key);
    }
}

/* These are resolved once, so that a save of the rules or the ego file does not reload trials. */
static void reserve(const Load *load)
{
    const PfSettings *settings = load->setup->settings;
    g_autoptr(GPtrArray) names = pf_strings_new();
    pf_strings_extend_strv(names,
                           (char *[]){PF_SETTINGS_FILE, PF_TRIALS_FOLDER, settings->routers_dir,
                                      ".git", settings->rules_file, settings->ego, NULL});
    g_autofree char **layouts = (char **)g_hash_table_get_keys_as_array(load->setup->layouts, NULL);
    PF_EACH_STRING (layout, layouts)
        if (!pf_is_word(layout, "-_"))
            pf_strings_add(names, "%s", layout);
    pf_auto(PfInputs) inputs = pf_inputs_new(load->home->sources);
    PF_EACH (char, name, names) {
        g_autofree char *path = pf_path_expand(load->home->folder, name);
        if (pf_path_below(load->home->folder, path))
            pf_strings_add(load->set->reserved, "%s",
                           pf_inputs_read(inputs, path, PF_READ_PLACE)->real);
    }
}

static void set_clear(void *data)
{
    PfTrialSet *set = data;
    pf_unref(set->inputs);
    g_ptr_array_unref(set->trials);
    g_ptr_array_unref(set->problems);
    g_free(set->home);
    g_ptr_array_unref(set->reserved);
}

PfTrialSet *pf_trial_set_load(PfHome *home, const PfSetup *setup)
{
    PfTrialSet *set = pf_new(PfTrialSet, set_clear);
    /* The setup depends on where the home leads already, and a new setup reloads the trials. */
    pf_auto(PfInputs) once = pf_inputs_new(home->sources);
    *set = (PfTrialSet){
        .inputs = pf_inputs_new(home->sources),
        .trials = g_ptr_array_new_with_free_func(pf_unref),
        .problems = pf_strings_new(),
        .home = g_strdup(pf_inputs_read(once, home->folder, PF_READ_PLACE)->real),
        .reserved = pf_strings_new(),
    };
    Load load = {home, setup, set};
    reserve(&load);
    const PfFile *listing = read_in_home(&load, PF_TRIALS_FOLDER, PF_READ_LISTING);
    if (listing->error && !pf_file_is_missing(listing)) {
        pf_strings_add(set->problems, PF_TRIALS_FOLDER " %s", listing->error->message);
        return set;
    }
    g_auto(GStrv) names = names_in(listing);
    PF_EACH_STRING (name, names)
        if (*name != '.')
            load_trial(&load, name);
    forget_ended(home->last_good, names);
    return set;
}

static bool clashes(const GPtrArray *chosen, const PfTrial *trial, GPtrArray *problems)
{
    PF_EACH (PfTrial, earlier, chosen) {
        if (!pf_trials_common_file(earlier, trial))
            continue;
        pf_strings_add(problems, "an agent in both the trials %s and %s gets only %s",
                       earlier->name, trial->name, earlier->name);
        return true;
    }
    return false;
}

GPtrArray *pf_trial_set_choose(const PfTrialSet *set, const char *agent, GPtrArray *problems)
{
    GPtrArray *chosen = g_ptr_array_new();
    PF_EACH (PfTrial, trial, set->trials)
        if (!trial->members->promoting && pf_members_include(trial->members, trial->name, agent) &&
            !clashes(chosen, trial, problems))
            g_ptr_array_add(chosen, trial);
    /* These come last, as the originals that they are about to be. */
    PF_EACH (PfTrial, trial, set->trials)
        if (trial->members->promoting)
            g_ptr_array_add(chosen, trial);
    return chosen;
}
