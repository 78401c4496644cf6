/* Erasing a text from all of the state, once no input has it any more. */
#include "base/path.h"
#include "history/versions.h"
#include "service/private.h"
#include "snapshot/files.h"
#include "state/erase.h"

#define MOST_NAMED 10

/* A search of the current inputs. */
typedef struct {
    PfService *service;
    const PfNeedle *needle;
    GHashTable *seen; /* the real path of each file so far */
    GPtrArray *holders;
} Search;

static bool holds(const Search *search, const PfText *text)
{
    return text && pf_needle_in(search->needle, text->str, text->len);
}

static void search_file(Search *search, PfFile *file)
{
    if (file->bytes && g_hash_table_add(search->seen, g_strdup(file->real)) &&
        holds(search, file->bytes))
        pf_strings_add(search->holders, "%s",
                       pf_path_shorten(search->service->folders.home, file->path));
}

/* A file, or all in a folder but hidden names and editors' backups. Links to folders are not
 * followed. */
static void search_path(Search *search, const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder) {
        pf_auto(PfFile) file = pf_service_read(search->service, path);
        search_file(search, file);
    }
    if (!folder || g_str_equal(path, search->service->folders.state))
        return;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *below = g_build_filename(path, name, NULL);
        bool may_loop =
            g_file_test(below, G_FILE_TEST_IS_SYMLINK) && g_file_test(below, G_FILE_TEST_IS_DIR);
        if (name[0] != '.' && !g_str_has_suffix(name, "~") && !may_loop)
            search_path(search, below);
    }
}

static void search_paths(Search *search, char *const *paths)
{
    PF_EACH_STRING (path, paths) {
        g_autofree char *whole = pf_path_expand(search->service->folders.home, path);
        g_autofree char *plain = g_canonicalize_filename(whole, NULL);
        search_path(search, strstr(whole, "/..") ? whole : plain);
    }
}

/* A prompt can have the text though no file does: from two files, say, or a last good copy. */
static void search_prompts(Search *search, const PfSnapshot *snapshot)
{
    g_autoptr(GPtrArray) agents = pf_snapshot_agents(snapshot, PF_RUN_ALL);
    PF_EACH (char, agent, agents) {
        pf_auto(PfPrompt) prompt = pf_service_prompt(search->service, agent, NULL);
        if (!prompt)
            continue;
        PF_EACH (PfPart, part, prompt->build->parts)
            PF_EACH (PfFile, file, part->files)
                search_file(search, file);
        if (!search->holders->len && holds(search, prompt->build->text))
            pf_strings_add(search->holders, "the prompt of %s", agent);
    }
}

static bool search_inputs(Search *search, GError **error)
{
    PfService *service = search->service;
    pf_auto(PfSnapshot) snapshot = pf_loader_current(service->loader, PF_WAIT_FOR_ROUTERS);
    g_autoptr(GPtrArray) files = pf_snapshot_files(snapshot);
    PF_EACH (PfFile, file, files)
        search_file(search, file);
    /* These may lie outside the roots, and be reached only by a turn. */
    g_autoptr(GPtrArray) versioned =
        pf_versions_paths_holding(service->history, search->needle, error);
    if (!versioned)
        return false;
    search_paths(search, (char **)versioned->pdata);
    search_paths(search, (char *[]){"trials", NULL});
    if (pf_snapshot_error(snapshot)) {
        search_paths(search, (char *[]){"prompts", "rules.json", NULL});
        return true;
    }
    search_paths(search, pf_snapshot_settings(snapshot)->roots);
    search_prompts(search, snapshot);
    return true;
}

static bool check_inputs(PfService *service, const PfNeedle *needle, GError **error)
{
    g_autoptr(GHashTable) seen = pf_table_new(NULL);
    g_autoptr(GPtrArray) holders = pf_strings_new();
    if (!search_inputs(&(Search){service, needle, seen, holders}, error))
        return false;
    if (!holders->len)
        return true;
    pf_strings_sort_unique(holders);
    if (holders->len > MOST_NAMED) {
        unsigned more = holders->len - MOST_NAMED;
        g_ptr_array_set_size(holders, MOST_NAMED);
        pf_strings_add(holders, "and %u more", more);
    }
    g_autofree char *list = g_strjoinv(", ", (char **)holders->pdata);
    g_autofree char *safe = pf_substitute(list, pf_needle_text(needle), "***");
    return pf_fail(error, PF_ERROR_EXISTS,
                   "nothing was erased, since the text is still in %s; take it out there first",
                   safe);
}

cJSON *pf_service_forget_text(PfService *service, const char *text, GError **error)
{
    pf_auto(PfNeedle) needle = pf_needle_new(text, PF_NEEDLE_ANY_FORM);
    const char *state = service->folders.state;
    g_autoptr(GPtrArray) deleted = pf_strings_new();
    PfErased erased = {0};
    int64_t copies = 0, changes = 0, lines = 0;
    /* Set-aside files come last, as the steps before may find a database corrupt. */
    if (!check_inputs(service, needle, error) ||
        !pf_journal_erase(service->journal, needle, &changes, error) ||
        !pf_last_good_erase(service->home->last_good, needle, &copies, error) ||
        !pf_history_erase(service->history, needle, &erased, error) ||
        !pf_erase_from_logs(state, needle, &lines, error) ||
        !pf_erase_set_aside(state, needle, deleted, error))
        return NULL;
    cJSON *report = cJSON_CreateObject();
    pf_json_put_int(report, "erased",
                    erased.records + erased.versions + copies + changes + lines + deleted->len);
    pf_json_put_int(report, "records", erased.records);
    pf_json_put_int(report, "versions", erased.versions);
    pf_json_put_int(report, "lastGoodCopies", copies);
    pf_json_put_int(report, "ruleChanges", changes);
    pf_json_put_int(report, "logLines", lines);
    pf_json_put_strings(report, "deletedFiles", deleted);
    return report;
}
