#include "service/mirror.h"

#include "base/path.h"
#include "config/settings.h"
#include "source/confine.h"

#include <sys/stat.h>
#include <unistd.h>

static void mirror_clear(void *data)
{
    PfMirror *mirror = data;
    g_free(mirror->root);
    g_free(mirror->top);
    g_free(mirror->home);
    GPtrArray *lists[] = {mirror->spellings, mirror->meanings, mirror->own, mirror->confined};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
}

static char *copy_of(const PfMirror *mirror, const char *path)
{
    return g_strconcat(mirror->root, path, NULL);
}

static void add_spelling(PfMirror *mirror, const char *spelling, const char *real)
{
    const char *rest = pf_path_below(g_get_home_dir(), spelling);
    pf_strings_add(mirror->spellings, "%s", spelling);
    g_ptr_array_add(mirror->meanings, copy_of(mirror, real));
    if (!rest)
        return;
    g_ptr_array_add(mirror->spellings, g_build_filename("~", rest, NULL));
    g_ptr_array_add(mirror->meanings, copy_of(mirror, real));
}

/* A pattern that fits a path below `written`. */
static void add_pattern(const PfMirror *mirror, GPtrArray *patterns, const char *written)
{
    if (!written)
        return;
    g_autofree char *expanded = pf_path_expand(mirror->home, written);
    g_autofree char *path = g_canonicalize_filename(expanded, NULL);
    g_autofree char *pattern = pf_substitute(path, PF_ANY_AGENT, "*");
    for (guint i = 0; i < mirror->spellings->len; i++) {
        const char *rest = pf_path_below(mirror->spellings->pdata[i], pattern);
        const char *real = (char *)mirror->meanings->pdata[i] + strlen(mirror->root);
        if (rest) {
            g_ptr_array_add(patterns, g_build_filename(real, rest, "*", NULL));
            return;
        }
    }
}

static void add_places(PfMirror *mirror, const char *home)
{
    g_autofree char *path = pf_path_expand(home, PF_SETTINGS_FILE);
    char *bytes = NULL;
    pf_auto(PfText) file =
        g_file_get_contents(path, &bytes, NULL, NULL) ? pf_text_from(bytes) : NULL;
    pf_auto(PfText) text = file ? pf_decode(file, NULL) : NULL;
    pf_auto(PfSettings) settings = pf_settings_parse(text, NULL);
    if (!settings)
        return;
    add_pattern(mirror, mirror->own, settings->ego);
    add_pattern(mirror, mirror->own, settings->routers_dir);
    PF_EACH_STRING (root, settings->roots)
        add_pattern(mirror, mirror->confined, root);
    g_autoptr(GPtrArray) workspaces = pf_strings_new();
    add_pattern(mirror, workspaces, settings->all.workspace);
    PF_EACH (char, agent, pf_id_table_ids(settings->agents))
        add_pattern(mirror, workspaces, pf_settings_for(settings, agent).workspace);
    pf_strings_sort_unique(workspaces);
    pf_strings_extend(mirror->own, workspaces);
    pf_strings_extend(mirror->confined, workspaces);
}

PfMirror *pf_mirror_new(const char *root, const char *top, const char *home, const char *given_home)
{
    PfMirror *mirror = pf_new(PfMirror, mirror_clear);
    *mirror = (PfMirror){g_strdup(root),   g_strdup(top),    g_strdup(home),  pf_strings_new(),
                         pf_strings_new(), pf_strings_new(), pf_strings_new()};
    add_spelling(mirror, given_home, home);
    add_spelling(mirror, top, top);
    g_autofree char *copy = copy_of(mirror, home);
    add_places(mirror, copy);
    add_places(mirror, home); /* the settings may be untracked themselves */
    return mirror;
}

/* `text` with the copy's path in place of each path into the repository that follows `lead`. */
static char *redirect(const PfMirror *mirror, const char *text, const char *lead)
{
    char *result = g_strdup(text);
    for (guint i = 0; i < mirror->spellings->len; i++) {
        if (!strstr(result, mirror->spellings->pdata[i]))
            continue;
        g_autofree char *from = g_regex_escape_string(mirror->spellings->pdata[i], -1);
        g_autofree char *pattern = g_strconcat(lead, "\\K", from, "(?=[/\"]|$)", NULL);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
        const char *to = mirror->meanings->pdata[i];
        pf_set(&result, g_regex_replace_literal(regex, result, -1, 0, to, 0, NULL), g_free);
    }
    return result;
}

static bool write_file(const char *path, const char *bytes, size_t len, mode_t mode, GError **error)
{
    return (g_file_set_contents_full(path, bytes, (gssize)len, G_FILE_SET_CONTENTS_NONE, 0600,
                                     NULL) &&
            chmod(path, mode & 0777) == 0) ||
           pf_fail_errno(error, "cannot write %s", path);
}

static bool make_link(const char *target, const char *path, GError **error)
{
    return symlink(target, path) == 0 || pf_fail_errno(error, "cannot write %s", path);
}

bool pf_mirror_redirect(const PfMirror *mirror, const char *path, GError **error)
{
    g_autofree char *copy = copy_of(mirror, path);
    g_autofree char *text = g_file_read_link(copy, NULL);
    if (text) {
        g_autofree char *target = redirect(mirror, text, "^");
        return unlink(copy) == 0 ? make_link(target, copy, error)
                                 : pf_fail_errno(error, "cannot write %s", copy);
    }
    struct stat st;
    size_t len;
    if (stat(copy, &st) != 0 || (size_t)st.st_size > PF_MAX_DATA ||
        !g_file_get_contents(copy, &text, &len, NULL) || strlen(text) != len)
        return true;
    g_autofree char *changed =
        redirect(mirror, text, g_str_has_suffix(path, ".json") ? "\"" : "<!--\\s*include:\\s*");
    return g_str_equal(changed, text) ||
           write_file(copy, changed, strlen(changed), st.st_mode, error);
}

void pf_mirror_link_neighbours(const PfMirror *mirror)
{
    g_autofree char *folder = g_strdup(mirror->top);
    while (!g_str_equal(folder, "/")) {
        pf_set(&folder, g_path_get_dirname(folder), g_free);
        g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
        for (const char *name; names && (name = g_dir_read_name(names));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            g_autofree char *copy = copy_of(mirror, path);
            make_link(path, copy, NULL); /* fails for the one name that leads to the copy */
        }
    }
}

static bool fits_any(const GPtrArray *patterns, const char *path)
{
    PF_EACH (char, pattern, patterns)
        if (pf_fits_pattern(pattern, path))
            return true;
    return false;
}

bool pf_mirror_is_hosts_own(const PfMirror *mirror, const char *path)
{
    g_autofree char *inside = g_strconcat(path, "/", NULL);
    PF_EACH (char, pattern, mirror->own)
        if (pf_path_below(path, pattern))
            return true;
    return fits_any(mirror->own, inside) ||
           (!pf_path_below(mirror->home, path) && !fits_any(mirror->confined, inside));
}

static bool lend_contents(const PfMirror *mirror, const char *folder, GError **error)
{
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!pf_mirror_lend(mirror, path, error))
            return false;
    }
    return true;
}

/* Makes the folders above the copy of `path`, unless the revision has a symlink or a file there. */
static bool make_way(const PfMirror *mirror, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_str_equal(path, mirror->top))
        return true;
    g_autofree char *copy = copy_of(mirror, parent);
    struct stat st;
    return make_way(mirror, parent) &&
           (lstat(copy, &st) == 0 ? S_ISDIR(st.st_mode) : mkdir(copy, 0755) == 0);
}

bool pf_mirror_lend(const PfMirror *mirror, const char *path, GError **error)
{
    g_autofree char *copy = copy_of(mirror, path);
    struct stat st;
    struct stat there;
    if (lstat(path, &st) != 0 || pf_path_below(mirror->root, path) || !make_way(mirror, path))
        return true;
    if (lstat(copy, &there) == 0)
        return !S_ISDIR(st.st_mode) || !S_ISDIR(there.st_mode) ||
               lend_contents(mirror, path, error);

    g_autofree char *content = g_file_read_link(path, NULL);
    if (content)
        return make_link(content, copy, error) && pf_mirror_redirect(mirror, path, error);
    /* A symlink costs least, but one that leaves a root or a workspace is refused. */
    bool holds_no_prompt =
        g_str_has_suffix(path, "/.git") || g_str_has_suffix(path, "/node_modules");
    if (S_ISDIR(st.st_mode) && !holds_no_prompt && fits_any(mirror->confined, path))
        return mkdir(copy, 0755) == 0 ? lend_contents(mirror, path, error)
                                      : pf_fail_errno(error, "cannot write %s", copy);
    size_t len;
    if (!S_ISREG(st.st_mode) || (size_t)st.st_size > PF_MAX_SOURCE ||
        !g_file_get_contents(path, &content, &len, NULL))
        return make_link(path, copy, error);
    return write_file(copy, content, len, st.st_mode, error) &&
           pf_mirror_redirect(mirror, path, error);
}
