#include "service/review.h"

#include "base/path.h"
#include "service/checkout.h"
#include "snapshot/loader.h"

#include <stdlib.h>

typedef struct {
    PfCheckout *checkout; /* NULL for a folder */
    char *folder;
    PfLastGood *last_good;
    PfSnapshot *snapshot;
} Version;

static void version_clear(void *data)
{
    Version *version = data;
    pf_unref(version->snapshot);
    pf_unref(version->last_good);
    pf_unref(version->checkout);
    g_free(version->folder);
}

static Version *version_new(const char *home, const char *name, bool is_folder, GError **error)
{
    pf_auto(Version) version = pf_new(Version, version_clear);
    if (!is_folder && !(version->checkout = pf_checkout_new(home, name, error)))
        return NULL;
    version->folder = g_canonicalize_filename(is_folder ? name : version->checkout->home, NULL);
    version->last_good = pf_last_good_new(NULL);
    return g_steal_pointer(&version);
}

static void load(Version *version, PfSources *sources, PfStore *store)
{
    pf_auto(PfHome) home = pf_home_new(version->folder, sources, version->last_good);
    pf_auto(PfLoader) loader = pf_loader_new(home, store, NULL, NULL);
    version->snapshot = pf_loader_current(loader, PF_WAIT_FOR_ROUTERS);
}

/* As on a mount that goes from `old` to `new`: what breaks or goes is a problem, and stays served.
 */
static void load_both(Version *old, Version *new)
{
    pf_auto(PfSources) sources = pf_sources_new(false);
    pf_auto(PfStore) store = pf_store_new(new->folder, sources, NULL);
    load(old, sources, store);
    g_autoptr(GPtrArray) keys = pf_last_good_keys(old->last_good, "");
    PF_EACH (char, key, keys) {
        pf_auto(PfText) text = NULL;
        pf_last_good_recall(old->last_good, key, &text);
        pf_last_good_keep(new->last_good, key, text);
    }
    load(new, sources, store);
    pf_sources_freeze(sources, true);
}

/* `message` with its paths relative to the home, whichever folder that is. */
static char *relative(const Version *version, const char *home, const char *message)
{
    char *text =
        version->checkout ? pf_substitute(message, version->checkout->root, "") : g_strdup(message);
    const char *folder = version->checkout ? home : version->folder;
    g_autofree char *real = realpath(folder, NULL);
    PF_EACH_STRING (spelling, ((const char *[]){folder, real, NULL})) {
        g_autofree char *start = g_strconcat(spelling, "/", NULL);
        pf_set(&text, pf_substitute(text, start, ""), g_free);
    }
    return text;
}

static void show_no_progress(size_t done, size_t total)
{
}

static GPtrArray *problems_of(const Version *version, const char *home)
{
    g_autoptr(cJSON) report = pf_snapshot_check(version->snapshot, show_no_progress);
    GPtrArray *problems = pf_strings_new();
    for (const cJSON *item = pf_json_get(report, "problems")->child; item; item = item->next)
        g_ptr_array_add(problems, relative(version, home, item->valuestring));
    return problems;
}

static GPtrArray *new_problems(const Version *old, const Version *new, const char *home)
{
    GPtrArray *problems = problems_of(new, home);
    if (!problems->len || pf_snapshot_error(new->snapshot))
        return problems;
    /* A problem that has only moved to another line is not new. */
    g_autoptr(GRegex) place = g_regex_new("(:\\d+)+(?=: )", G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) earlier = problems_of(old, home);
    g_autoptr(GHashTable) known = pf_table_new(NULL);
    PF_EACH (char, problem, earlier)
        g_hash_table_add(known, g_regex_replace_literal(place, problem, -1, 0, "", 0, NULL));
    g_autoptr(GPtrArray) all = problems;
    problems = pf_strings_new();
    PF_EACH (char, problem, all) {
        g_autofree char *key = g_regex_replace_literal(place, problem, -1, 0, "", 0, NULL);
        if (!g_hash_table_contains(known, key))
            g_ptr_array_add(problems, g_strdup(problem));
    }
    return problems;
}

typedef struct {
    const Version *old, *new;
    const char *home;
} Search;

static void *find_new_problems(void *data)
{
    const Search *search = data;
    return new_problems(search->old, search->new, search->home);
}

static cJSON *compare(const Version *old, const Version *new, const char *home,
                      PfProgressFunc *progress)
{
    const GError *broken = pf_snapshot_error(old->snapshot);
    g_autoptr(GPtrArray) failures = pf_strings_new(); /* the check finds them too */
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    cJSON *report;
    if (broken || pf_snapshot_error(new->snapshot)) {
        report = cJSON_Parse(
            "{\"changes\": [], \"added\": [], \"removed\": [], \"changed\": 0, \"compared\": 0}");
    } else {
        PfCompareOptions options = {.progress = progress};
        report = pf_snapshots_compare(old->snapshot, new->snapshot, options, failures);
    }
    if (broken) {
        g_autofree char *why = relative(old, home, broken->message);
        pf_strings_add(warnings, "no prompt was compared, since the old side is broken: %s", why);
    }
    pf_json_put_strings(report, "warnings", warnings);
    return report;
}

cJSON *pf_review(const char *home, const char *from, const char *to, PfProgressFunc *progress,
                 GError **error)
{
    bool from_folder = from && g_file_test(from, G_FILE_TEST_IS_DIR);
    bool to_folder = !to || g_file_test(to, G_FILE_TEST_IS_DIR);
    pf_auto(Version) old = version_new(home, from ? from : "HEAD", from_folder, error);
    pf_auto(Version) new = old ? version_new(home, to ? to : home, to_folder, error) : NULL;
    if (!new)
        return NULL;
    load_both(old, new);
    /* Each is a pass over all agents, so they run side by side. */
    Search search = {old, new, home};
    pthread_t thread;
    void *found = NULL;
    bool started = pthread_create(&thread, NULL, find_new_problems, &search) == 0;
    cJSON *report = compare(old, new, home, progress);
    if (started)
        pthread_join(thread, &found);
    g_autoptr(GPtrArray) problems = started ? found : find_new_problems(&search);
    pf_json_put_strings(report, "problems", problems);
    cJSON_AddBoolToObject(report, "healthy", !problems->len);
    pf_json_put(report, "from", from ? from : "HEAD");
    pf_json_put(report, "to", to);
    return report;
}
