#include "cli/rendered.h"

#include "base/io.h"
#include "cli/cli.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The list has a line for each agent: the SHA-256 of its file, a space, and its id. */
struct PfRendered {
    PfService *service; /* borrowed */
    char *folder;
    char *path;
    GHashTable *hashes; /* by agent */
    bool changed;
};

static void rendered_clear(void *data)
{
    PfRendered *rendered = data;
    g_free(rendered->folder);
    g_free(rendered->path);
    g_hash_table_unref(rendered->hashes);
}

/* The hash is empty for anything but a regular file that can be read. */
static PfDigest hash_of(const char *path)
{
    struct stat st;
    bool is_regular = lstat(path, &st) == 0 && S_ISREG(st.st_mode);
    pf_auto(PfText) text = is_regular ? pf_read_argument(path, PF_MAX_PROMPT, NULL) : NULL;
    return text ? pf_digest(text->str, text->len) : (PfDigest){0};
}

void pf_rendered_note(PfRendered *rendered, const char *agent, const char *hash)
{
    if (g_strcmp0(g_hash_table_lookup(rendered->hashes, agent), hash) == 0)
        return;
    g_hash_table_insert(rendered->hashes, g_strdup(agent), g_strdup(hash));
    rendered->changed = true;
}

/* With no list, a file is ours if its agent was served and its very text is on record. */
static void adopt_recorded(PfRendered *rendered)
{
    PfHistory *history = pf_service_history(rendered->service);
    g_autoptr(GDir) listing = g_dir_open(rendered->folder, 0, NULL);
    pf_history_settle(history, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!pf_history_served(history, name).since_ms)
            continue;
        g_autofree char *path = g_build_filename(rendered->folder, name, PF_RENDERED_FILE, NULL);
        PfDigest hash = hash_of(path);
        pf_auto(PfText) text = *hash.hex ? pf_history_text(history, hash.hex, NULL) : NULL;
        if (text)
            pf_rendered_note(rendered, name, hash.hex);
    }
}

PfRendered *pf_rendered_load(const char *folder, const char *home, PfService *service)
{
    PfRendered *rendered = pf_new(PfRendered, rendered_clear);
    rendered->service = service;
    rendered->folder = g_strdup(folder);
    rendered->path =
        g_strdup_printf("%s/.prismfacet-%.12s", folder, pf_digest(home, strlen(home)).hex);
    rendered->hashes = pf_table_new(g_free);
    pf_auto(PfText) list = pf_read_argument(rendered->path, PF_MAX_DATA, NULL);
    if (!list) {
        adopt_recorded(rendered);
        return rendered;
    }
    for (char *rest = list->str, *agent; (agent = strsep(&rest, "\n"));) {
        const char *hash = strsep(&agent, " ");
        if (*hash && agent && pf_check_id("agent", agent, NULL))
            g_hash_table_insert(rendered->hashes, g_strdup(agent), g_strdup(hash));
    }
    return rendered;
}

/* An agent also drops off the list of agents when the ego file or the settings are broken. */
static bool is_surely_gone(PfService *service, const char *agent, GPtrArray *problems)
{
    g_autoptr(GPtrArray) doubts = pf_strings_new();
    pf_auto(PfPrompt) prompt = pf_service_prompt(service, agent, NULL);
    pf_service_problems(service, doubts);
    for (guint i = 0; prompt && i < prompt->build->routes->len; i++) {
        const PfRoute *route = prompt->build->routes->pdata[i];
        if (route->failure)
            pf_strings_add(doubts, "%s", route->failure);
    }
    if (doubts->len)
        pf_strings_add(problems, "the files of unknown agents stay until this is fixed: %s",
                       (char *)doubts->pdata[0]);
    return !doubts->len;
}

/* Returns whether the file is gone. */
static bool remove_file(const char *folder, const char *hash, GPtrArray *removed,
                        GPtrArray *problems)
{
    g_autofree char *path = g_build_filename(folder, PF_RENDERED_FILE, NULL);
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    bool is_ours = g_str_equal(hash_of(path).hex, hash);
    if (!is_ours || unlink(path) != 0) {
        pf_strings_add(problems, "%s belongs to an agent that is gone; remove it yourself: %s",
                       path, is_ours ? g_strerror(errno) : "it was edited, or is a link");
        return false;
    }
    rmdir(folder); /* fails if anything else is in it */
    pf_strings_add(removed, "%s", path);
    return true;
}

void pf_rendered_prune(PfRendered *rendered, const GPtrArray *agents, GPtrArray *removed,
                       GPtrArray *problems)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    PF_EACH (char, agent, agents)
        g_hash_table_add(known, agent);
    GHashTableIter each;
    g_hash_table_iter_init(&each, rendered->hashes);
    for (void *agent, *hash; g_hash_table_iter_next(&each, &agent, &hash);) {
        if (g_hash_table_contains(known, agent) ||
            !is_surely_gone(rendered->service, agent, problems))
            continue;
        g_autofree char *folder = g_build_filename(rendered->folder, agent, NULL);
        if (remove_file(folder, hash, removed, problems)) {
            g_hash_table_iter_remove(&each);
            rendered->changed = true;
        }
    }
    pf_strings_sort_unique(removed);
}

bool pf_rendered_save(PfRendered *rendered, GError **error)
{
    if (!rendered->changed)
        return true;
    GString *list = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, rendered->hashes);
    for (void *agent, *hash; g_hash_table_iter_next(&each, &agent, &hash);)
        g_string_append_printf(list, "%s %s\n", (char *)hash, (char *)agent);
    pf_auto(PfText) text = pf_text_take(list);
    rendered->changed = !pf_io_replace(rendered->path, text, (PfReplace){0}, error);
    return !rendered->changed;
}
