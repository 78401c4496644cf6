/* agents: the fleet at a glance, or those who get one file. */
#include "base/path.h"
#include "cli/cli.h"
#include "cli/readers.h"
#include "history/served.h"
#include "service/fleet.h"
#include "service/trials.h"
#include "snapshot/trials.h"

#include <stdlib.h>

#define READERS_SHOWN 3

typedef struct {
    const char *path;     /* of the file to look for */
    const char *real;     /* NULL for a file that does not exist, which a rule can still name */
    GPtrArray *stand_ins; /* the real path of each that a trial has for the file */
    GHashTable *served;
    GHashTable *readers;
    cJSON *agents;
} Listing;

static bool uses(const PfBuild *build, void *data)
{
    const char *path = ((Listing *)data)->path;
    const char *real = ((Listing *)data)->real;
    PF_EACH (PfPart, part, build->parts)
        if (g_strcmp0(part->path, pf_path_shorten(build->home, path)) == 0 && part->bytes)
            return true;
    PF_EACH (char, stand_in, ((Listing *)data)->stand_ins)
        if (g_hash_table_contains(build->used, stand_in))
            return true;
    return real && g_hash_table_contains(build->used, real);
}

static GPtrArray *stand_ins_for(PfCall *call, const char *path, const char *real)
{
    GPtrArray *found = pf_strings_new();
    const char *home = call->folders.home;
    g_autoptr(cJSON) report = pf_service_list_trials(call->service, NULL, NULL);
    const cJSON *trials = pf_json_get(report, "trials");
    for (const cJSON *trial = trials ? trials->child : NULL; trial; trial = trial->next) {
        g_auto(GStrv) names = pf_json_to_strv(pf_json_get(trial, "files"));
        PF_EACH_STRING (name, names) {
            g_autofree char *original = g_build_filename(home, name, NULL);
            g_autofree char *resolved = realpath(original, NULL);
            g_autofree char *copy =
                g_build_filename(home, PF_TRIALS_FOLDER, pf_json_string(trial, "name"), name, NULL);
            g_autofree char *stand_in = realpath(copy, NULL);
            if (stand_in && (real ? !g_strcmp0(resolved, real) : g_str_equal(original, path)))
                g_ptr_array_add(found, g_steal_pointer(&stand_in));
        }
    }
    return found;
}

static bool in_one_folder(const char *a, const char *b)
{
    size_t len = (size_t)(strrchr(a, '/') - a);
    return strrchr(b, '/') == b + len && strncmp(a, b, len) == 0;
}

/* The rules that name the file, whether or not any agent gets them. */
static GPtrArray *rules_naming(PfCall *call, const char *path, const char *real)
{
    GPtrArray *names = pf_strings_new();
    pf_auto(PfRules) rules = pf_service_rules(call->service, NULL);
    for (size_t i = 0; rules && i < pf_rules_count(rules); i++) {
        g_auto(GStrv) paths = pf_rules_paths(rules, i);
        bool found = false;
        PF_EACH_STRING (written, paths) {
            pf_auto(PfEntry) entry = pf_entry_parse(written);
            g_autofree char *named = pf_path_expand(call->folders.home, entry->path);
            g_autofree char *resolved = real ? realpath(named, NULL) : NULL;
            found |= pf_fits_pattern(strrchr(named, '/'), strrchr(path, '/')) &&
                     in_one_folder(named, path);
            found |= resolved && g_str_equal(resolved, real);
        }
        if (found)
            g_ptr_array_add(names, pf_rules_name(rules, i));
    }
    return names;
}

static void put_readers(cJSON *item, const cJSON *readers, const PfBuild *build)
{
    cJSON *list = readers ? cJSON_Duplicate(readers, true) : cJSON_CreateArray();
    for (cJSON *reader = list->child; reader; reader = reader->next)
        cJSON_AddBoolToObject(reader, "current",
                              g_str_equal(pf_json_string(reader, "promptHash"), build->hash.hex));
    cJSON_AddItemToObject(item, "readers", list);
}

static void describe_agent(const PfBuild *build, const GPtrArray *turns, void *data)
{
    Listing *listing = data;
    const char *served = g_hash_table_lookup(listing->served, build->agent);
    cJSON *item = pf_json_append(listing->agents);
    pf_json_put(item, "agent", build->agent);
    pf_json_put(item, "promptHash", build->hash.hex);
    pf_json_put_int(item, "bytes", (int64_t)build->text->len);
    pf_json_put_int(item, "chars", (int64_t)build->chars);
    pf_json_put_int(item, "estimatedTokens", (int64_t)pf_estimate_tokens(build->chars));
    pf_json_put(item, "read",
                !served                                ? "never"
                : g_str_equal(served, build->hash.hex) ? "current"
                                                       : "outdated");
    put_readers(item, g_hash_table_lookup(listing->readers, build->agent), build);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_build_problems(build, problems);
    pf_json_put_strings(item, "problems", problems);
    if (turns->len)
        pf_json_put_strings(item, "when", turns);
}

cJSON *pf_run_agents(PfCall *call, GError **error)
{
    if (!pf_service_ready(pf_call_service(call), error))
        return NULL;
    /* The file is looked for from here, and then as a rule would name it. */
    const char *file = pf_call_get(call, PF_OPT_USING);
    g_autofree char *here = g_get_current_dir();
    const char *start = file && g_file_test(file, G_FILE_TEST_EXISTS) ? here : call->folders.home;
    g_autofree char *path = file ? pf_path_expand(start, file) : NULL;
    g_autofree char *real = file ? realpath(path, NULL) : NULL;

    g_autoptr(GPtrArray) rules = file ? rules_naming(call, path, real) : NULL;
    g_autoptr(GPtrArray) stand_ins = file ? stand_ins_for(call, path, real) : NULL;
    g_autoptr(cJSON) report = cJSON_CreateObject();
    if (file) {
        pf_json_put_strings(report, "rules", rules);
        cJSON_AddBoolToObject(report, "fileExists", real || stand_ins->len);
    }
    cJSON *list = cJSON_AddArrayToObject(report, "agents");
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(call->service, problems);
    pf_service_flush(call->service, problems);
    g_autoptr(GHashTable) served = pf_history_served_hashes(pf_service_history(call->service));
    g_autoptr(GHashTable) readers = pf_history_readers(pf_service_history(call->service));
    Listing listing = {path, real, stand_ins, served, readers, list};
    PfFleetPass pass = {file ? uses : NULL, describe_agent, &listing, pf_progress};
    if (!pf_service_visit_fleet(call->service, pass, problems, error))
        return NULL;
    pf_json_put_strings(report, "problems", problems);
    return g_steal_pointer(&report);
}

static void print_turns(PfReport *out, const cJSON *agents)
{
    g_autoptr(cJSON) lines = cJSON_CreateArray();
    for (const cJSON *agent = agents->child; agent; agent = agent->next) {
        if (!pf_json_get(agent, "when"))
            continue;
        g_autofree char *when = pf_report_join(pf_json_get(agent, "when"));
        g_autofree char *line = g_strconcat(pf_json_string(agent, "agent"), ": ", when, NULL);
        cJSON_AddItemToArray(lines, cJSON_CreateString(line));
    }
    pf_report_list(out, PF_BOLD, "Only in turns with", lines);
}

/* The latest few. One whose prompt is not as the READ column says is marked. */
static void print_readers(PfReport *out, const cJSON *readers, bool current)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const cJSON *reader = readers->child;
    for (int i = 0; reader && i < READERS_SHOWN; i++, reader = reader->next) {
        g_autofree char *name = pf_describe_reader(reader);
        bool differs = pf_json_flag(reader, "current") != current;
        g_string_append_printf(text, "%s%s%s", i ? ", " : "", name,
                               !differs  ? ""
                               : current ? " outdated"
                                         : " current");
    }
    pf_report_cell(out, PF_PLAIN, "%s%s", text->str, reader ? " and others" : "");
}

void pf_print_agents(PfReport *out, const cJSON *report)
{
    const cJSON *agents = pf_json_get(report, "agents");
    const cJSON *agent;
    pf_report_table(out, "lrrllll", "AGENT CHARS ~TOKENS HASH READ BY PROBLEMS");
    cJSON_ArrayForEach (agent, agents) {
        const char *read = pf_json_string(agent, "read");
        int problems = cJSON_GetArraySize(pf_json_get(agent, "problems"));
        pf_report_cell(out, PF_PLAIN, "%s", pf_json_string(agent, "agent"));
        pf_report_cell(out, PF_PLAIN, "%s", pf_word_count(pf_json_int(agent, "chars")).text);
        pf_report_cell(out, PF_PLAIN, "%s",
                       pf_word_count(pf_json_int(agent, "estimatedTokens")).text);
        pf_report_cell(out, PF_DIM, "%.12s", pf_json_string(agent, "promptHash"));
        pf_report_cell(out, g_str_equal(read, "current") ? PF_GOOD : PF_WARN, "%s", read);
        print_readers(out, pf_json_get(agent, "readers"), g_str_equal(read, "current"));
        pf_report_cell(out, PF_BAD, "%s", problems ? pf_word_count(problems).text : "");
    }
    pf_report_table_end(out);
    pf_report_gap(out);
    pf_report_line(out, PF_DIM, "%s. Token counts are estimates, at four characters a token.",
                   pf_word_plural(cJSON_GetArraySize(agents), "agent").text);
    if (cJSON_IsFalse(pf_json_get(report, "fileExists")))
        pf_report_line(out, PF_WARN, "There is no such file, here or in the home.");
    print_turns(out, agents);
    pf_report_list(out, PF_BOLD, "Rules that name the file", pf_json_get(report, "rules"));
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
}
