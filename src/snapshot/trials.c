/* What is wrong with a snapshot's trials. */
#include "snapshot/trials.h"

#include "base/path.h"
#include "compose/compose.h"
#include "snapshot/private.h"

#define NAMES_SHOWN 3

const GPtrArray *pf_snapshot_trials(const PfSnapshot *snapshot)
{
    return snapshot->parts.trials->trials;
}

GPtrArray *pf_snapshot_trial_candidates(const PfSnapshot *snapshot, PfRunPolicy run)
{
    GPtrArray *agents = pf_snapshot_agents(snapshot, run);
    pf_auto(PfIdTable) known = pf_id_table_new();
    PF_EACH (char, agent, agents)
        pf_id_table_add(known, agent, NULL);
    PF_EACH (PfTrial, trial, pf_snapshot_trials(snapshot))
        PF_EACH_STRING (id, trial->members->agents)
            if (!strchr(id, '*') && !pf_id_table_spelling(known, id))
                pf_strings_add(agents, "%s", id);
    pf_strings_sort_unique(agents);
    return agents;
}

static void check_pair(const PfSnapshot *snapshot, const PfTrial *a, const PfTrial *b,
                       GPtrArray *problems)
{
    const char *file = pf_trials_common_file(a, b);
    if (!file || a->members->promoting || b->members->promoting)
        return;
    g_autoptr(GPtrArray) agents = pf_snapshot_trial_candidates(snapshot, PF_RUN_NONE);
    g_autoptr(GString) names = g_string_new(NULL);
    size_t shared = 0;
    PF_EACH (char, agent, agents)
        if (pf_members_include(a->members, a->name, agent) &&
            pf_members_include(b->members, b->name, agent) && shared++ < NAMES_SHOWN)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", agent);
    if (shared > NAMES_SHOWN)
        g_string_append_printf(names, " and %zu more", shared - NAMES_SHOWN);
    if (shared)
        pf_strings_add(problems, "the trials %s and %s both have %s, and share %s", a->name,
                       b->name, file, names->str);
}

void pf_snapshot_trial_problems(const PfSnapshot *snapshot, GPtrArray *problems)
{
    const GPtrArray *trials = pf_snapshot_trials(snapshot);
    pf_strings_extend(problems, snapshot->parts.trials->problems);
    for (guint i = 0; i < trials->len; i++) {
        const PfTrial *trial = trials->pdata[i];
        pf_strings_extend(problems, trial->problems);
        for (guint j = i + 1; j < trials->len; j++)
            check_pair(snapshot, trial, trials->pdata[j], problems);
    }
}

static PfBuild *compose_alone(const PfParts *parts, PfTrial *trial, const PfStandIn *stand_in)
{
    g_autoptr(GPtrArray) trials = g_ptr_array_new();
    g_ptr_array_add(trials, trial);
    g_autoptr(GPtrArray) sections = g_ptr_array_new();
    PfSection section = {.kind = PF_SECTION_RULES};
    g_ptr_array_add(sections, &section);
    g_autofree char *original = g_build_filename(parts->home->folder, stand_in->name, NULL);
    PfEntry entry = {.text = original, .path = original};
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(PfChoice));
    PfChoice choice = {.rule = trial->name, .entry = &entry, .verdict = PF_TAKEN};
    g_array_append_val(choices, choice);
    g_autoptr(GPtrArray) routes = pf_routes_new();
    pf_auto(PfInputs) inputs = pf_inputs_new(parts->home->sources);
    PfRecipe recipe = {
        .agent = "any",
        .home = parts->home->folder,
        .layout = &(PfLayout){sections, sections},
        .separator = parts->setup->settings->separator,
        .bounds = parts->setup->bounds,
        .inputs = inputs,
        .routes = routes,
        .choices = choices,
        .trials = trials,
    };
    return pf_compose(&recipe, NULL);
}

static bool is_included(const GPtrArray *builds, const PfStandIn *stand_in)
{
    PF_EACH (PfBuild, build, builds)
        PF_EACH (PfPart, part, build->parts)
            for (guint i = 1; i < part->files->len; i++)
                if (g_str_equal(((PfFile *)part->files->pdata[i])->path, stand_in->path))
                    return true;
    return false;
}

static bool is_named_by_rule(const PfParts *parts, const char *path)
{
    for (size_t i = 0; i < pf_rules_count(parts->rules); i++) {
        g_auto(GStrv) lines = pf_rules_paths(parts->rules, i);
        g_autoptr(GPtrArray) entries = pf_entries_parse(lines);
        PF_EACH (PfEntry, entry, entries) {
            g_autofree char *pattern = pf_path_expand(parts->home->folder, entry->path);
            if (pf_fits_pattern(pattern, path))
                return true;
        }
    }
    return false;
}

/* A trial may bring new files, but one that nothing leads to is probably misnamed. */
static bool is_astray(const PfParts *parts, const GPtrArray *builds, const PfStandIn *stand_in)
{
    pf_auto(PfInputs) inputs = pf_inputs_new(parts->home->sources);
    g_autofree char *path = g_build_filename(parts->home->folder, stand_in->name, NULL);
    return pf_file_is_missing(pf_inputs_read(inputs, path, PF_READ_SOURCE)) &&
           !g_str_equal(stand_in->name, PF_HEADER_FILE) && !is_included(builds, stand_in) &&
           !is_named_by_rule(parts, path);
}

GPtrArray *pf_snapshot_try_stand_ins(const PfSnapshot *snapshot, GPtrArray *warnings)
{
    const PfParts *parts = &snapshot->parts;
    GPtrArray *builds = g_ptr_array_new_with_free_func(pf_unref);
    PF_EACH (PfTrial, trial, pf_snapshot_trials(snapshot)) {
        if (trial->members->promoting)
            pf_strings_add(warnings, "the trial %s is half promoted; run trial promote %s again",
                           trial->name, trial->name);
        PF_EACH (PfStandIn, stand_in, trial->stand_ins) {
            PfBuild *build = compose_alone(parts, trial, stand_in);
            if (build)
                g_ptr_array_add(builds, build);
            else
                pf_strings_add(warnings, "%s is too large for any prompt, with its includes",
                               pf_path_shorten(parts->home->folder, stand_in->path));
        }
        PF_EACH (PfStandIn, stand_in, trial->stand_ins)
            if (is_astray(parts, builds, stand_in))
                pf_strings_add(warnings, "%s stands in for %s, which is not there and is not used",
                               pf_path_shorten(parts->home->folder, stand_in->path),
                               stand_in->name);
    }
    return builds;
}
