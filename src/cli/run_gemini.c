/*
 * Gemini CLI takes instructions and hooks only from its home, or from files that root owns. So it
 * gets a stand-in home: links to all that is in the real one, and our extension beside the user's.
 */
#include "cli/run_settings.h"

#include <sys/stat.h>
#include <unistd.h>

#define STAND_IN "home"
#define LOGIN "oauth_creds.json"
#define EXTENSION STAND_IN "/.gemini/extensions/prismfacet/"

/* The folders of the stand-in that hold links, and the one entry of each that is our own. */
static const struct {
    const char *path, *own;
} levels[] = {{"", ".gemini"}, {".gemini", "extensions"}, {".gemini/extensions", "prismfacet"}};

enum {
    SETTINGS = 1
}; /* the level of .gemini */

static char *real_folder(size_t level)
{
    const char *home = g_getenv("GEMINI_CLI_HOME");
    g_autofree char *path =
        g_build_filename(home && *home ? home : g_get_home_dir(), levels[level].path, NULL);
    return g_canonicalize_filename(path, NULL);
}

/* The next entry that belongs to the user. A link to another run's lock would never unlock. */
static const char *next_entry(GDir *listing, size_t level)
{
    const char *name;
    do
        name = listing ? g_dir_read_name(listing) : NULL;
    while (name && (g_str_equal(name, levels[level].own) || g_str_has_suffix(name, ".lock")));
    return name;
}

static bool link_entries(const PfLaunch *launch, size_t level, GError **error)
{
    g_autofree char *real = real_folder(level);
    g_autoptr(GDir) listing = g_dir_open(real, 0, NULL);
    for (const char *name; (name = next_entry(listing, level));) {
        g_autofree char *target = g_build_filename(real, name, NULL);
        g_autofree char *link =
            g_build_filename(launch->folder, STAND_IN, levels[level].path, name, NULL);
        if (symlink(target, link) != 0)
            return pf_fail_errno(error, "cannot make the link %s", link);
    }
    return true;
}

/* What is no longer a link is what Gemini has made or replaced, such as a login. */
static bool move_back(const PfLaunch *launch, size_t level, GError **error)
{
    g_autofree char *real = real_folder(level);
    g_autofree char *ours = g_build_filename(launch->folder, STAND_IN, levels[level].path, NULL);
    g_autoptr(GDir) listing = g_dir_open(ours, 0, NULL);
    for (const char *name; (name = next_entry(listing, level));) {
        g_autofree char *from = g_build_filename(ours, name, NULL);
        g_autofree char *to = g_build_filename(real, name, NULL);
        g_autofree char *target = g_file_read_link(from, NULL);
        if (g_strcmp0(target, to) == 0)
            continue;
        int status = 0;
        g_mkdir_with_parents(real, S_IRWXU);
        if (!g_spawn_sync(NULL, (char *[]){"mv", "-fT", from, to, NULL}, NULL, G_SPAWN_SEARCH_PATH,
                          NULL, NULL, NULL, NULL, &status, NULL) ||
            status)
            return pf_fail(error, PF_ERROR_FAILED, "Gemini CLI wrote %s, which belongs in %s", from,
                           real);
    }
    return true;
}

static bool keep_what_gemini_wrote(PfLaunch *launch, GError **error)
{
    for (size_t level = 0; level < G_N_ELEMENTS(levels); level++)
        if (!move_back(launch, level, error))
            return false;
    return true;
}

/* Logging out removes the link to the login, and must remove the login itself. */
static bool keep_logout_too(PfLaunch *launch, GError **error)
{
    g_autofree char *settings = real_folder(SETTINGS);
    g_autofree char *login = g_build_filename(settings, LOGIN, NULL);
    g_autofree char *link = g_build_filename(launch->folder, STAND_IN, ".gemini", LOGIN, NULL);
    bool cleared_out = !g_file_test(launch->prompt_path, G_FILE_TEST_EXISTS); /* as /tmp may be */
    if (!cleared_out && !g_file_test(link, G_FILE_TEST_EXISTS))
        unlink(login);
    return keep_what_gemini_wrote(launch, error);
}

/* Gemini takes "@word" for a file to import, except in code. So such a base goes in a fence. */
static char *as_plain_text(const char *base)
{
    if (!g_regex_match_simple("(^|\\s)@[./A-Za-z]", base, 0, 0))
        return g_strdup(base);
    g_autoptr(GString) fence = g_string_new("```");
    while (strstr(base, fence->str))
        g_string_append_c(fence, '`');
    return g_strconcat(fence->str, "markdown\n", base, fence->str, "\n", NULL);
}

bool pf_prepare_gemini(PfLaunch *launch, GError **error)
{
    static const char *const events[] = {"BeforeAgent", NULL};
    g_autofree char *base = as_plain_text(launch->base->text->str);
    g_autofree char *settings = real_folder(SETTINGS);
    if (!pf_check_gemini_settings(settings, error) ||
        !pf_launch_write(launch, EXTENSION "GEMINI.md", base, error) ||
        !pf_launch_write(launch, EXTENSION "gemini-extension.json",
                         "{\"name\": \"prismfacet\", \"version\": \"" PF_VERSION "\"}", error) ||
        !pf_launch_write_hooks(launch, EXTENSION "hooks/hooks.json", events, error))
        return false;

    /* Conversations go straight to their real place, so that not even a crash loses one. */
    for (const char **name = (const char *[]){"tmp", "history", NULL}; *name; name++) {
        g_autofree char *path = g_build_filename(settings, *name, NULL);
        g_mkdir_with_parents(path, S_IRWXU);
    }
    for (size_t level = 0; level < G_N_ELEMENTS(levels); level++)
        if (!link_entries(launch, level, error))
            return false;

    g_autoptr(GPtrArray) chosen = pf_launch_values(launch, "--extensions", "-e", true);
    if (chosen->len) {
        pf_strings_add(chosen, "prismfacet");
        g_autofree char *list = g_strjoinv(",", (char **)chosen->pdata);
        pf_launch_add_options(launch, (const char *[]){"--extensions", list, NULL});
    }
    g_autofree char *home = g_build_filename(launch->folder, STAND_IN, NULL);
    pf_launch_set(launch, "GEMINI_CLI_HOME", home);
    g_autofree char *login = g_build_filename(home, ".gemini", LOGIN, NULL);
    launch->finish =
        g_file_test(login, G_FILE_TEST_EXISTS) ? keep_logout_too : keep_what_gemini_wrote;
    return true;
}
