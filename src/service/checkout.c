#include "service/checkout.h"

#include "base/path.h"
#include "service/git.h"
#include "service/mirror.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#define SUBMODULE_MODE "160000 "

static void checkout_clear(void *data)
{
    PfCheckout *checkout = data;
    pf_close(&checkout->lifeline);
    if (checkout->remover)
        waitpid(checkout->remover, NULL, 0);
    g_free(checkout->root);
    g_free(checkout->home);
}

/* Another process removes the folder when its input ends, so that not even a signal leaves it. */
static bool make_root(PfCheckout *checkout, GError **error)
{
    g_autofree char *made = g_build_filename(g_get_tmp_dir(), "prismfacet-review-XXXXXX", NULL);
    if (!g_mkdtemp(made) || !(checkout->root = realpath(made, NULL)))
        return pf_fail_errno(error, "cannot make a folder in %s", g_get_tmp_dir());
    char *argv[] = {"/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; command -p rm -rf -- \"$0\"",
                    checkout->root, NULL};
    return g_spawn_async_with_pipes(NULL, argv, NULL,
                                    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                                    &checkout->remover, &checkout->lifeline, NULL, NULL, NULL) ||
           pf_fail(error, PF_ERROR_FAILED, "cannot run /bin/sh");
}

static char *git_line(const char *folder, const char *const *arguments, GError **error)
{
    pf_auto(PfText) line = pf_git(folder, NULL, arguments, error);
    return line ? g_strndup(line->str, line->len - (line->len > 0)) : NULL;
}

/* Writes the files of `commit`, and of the submodules that are at hand, through an index of ours.
 */
static bool write_tree(const char *root, const char *top, const char *commit, GPtrArray *files,
                       GError **error)
{
    g_autofree char *index = g_strconcat(root, "/.index", NULL);
    g_autofree char *prefix = g_strconcat("--prefix=", root, top, "/", NULL);
    pf_auto(PfText) read = pf_git(top, index, (const char *[]){"read-tree", commit, NULL}, error);
    pf_auto(PfText) written =
        read ? pf_git(top, index, (const char *[]){"checkout-index", "-af", prefix, NULL}, error)
             : NULL;
    pf_auto(PfText) list =
        written ? pf_git(top, index, (const char *[]){"ls-files", "-sz", NULL}, error) : NULL;
    if (!list || remove(index) != 0)
        return list && pf_fail_errno(error, "cannot remove %s", index);

    PF_EACH_RECORD(record, list)
    { /* MODE ID STAGE, a tab, and the path */
        g_autofree char *path = g_build_filename(top, strchr(record, '\t') + 1, NULL);
        if (!g_str_has_prefix(record, SUBMODULE_MODE)) {
            g_ptr_array_add(files, g_steal_pointer(&path));
            continue;
        }
        const char *rest = record + strlen(SUBMODULE_MODE);
        g_autofree char *id = g_strndup(rest, strcspn(rest, " "));
        g_autofree char *git = g_build_filename(path, ".git", NULL);
        if (g_file_test(git, G_FILE_TEST_EXISTS) && !write_tree(root, path, id, files, error))
            return false;
    }
    return true;
}

static bool lend_untracked(const PfMirror *mirror, bool ignored, GError **error)
{
    const char *arguments[] = {
        "ls-files", "-oz", "--directory", "--exclude-standard", ignored ? "--ignored" : NULL, NULL};
    pf_auto(PfText) list = pf_git(mirror->top, NULL, arguments, error);
    if (!list)
        return false;
    PF_EACH_RECORD(record, list)
    {
        g_autofree char *path = g_canonicalize_filename(record, mirror->top);
        if ((ignored || pf_mirror_is_hosts_own(mirror, path)) &&
            !pf_mirror_lend(mirror, path, error))
            return false;
    }
    return true;
}

static char *find_commit(const char *top, const char *revision, GError **error)
{
    g_autofree char *name = g_strconcat(revision, "^{commit}", NULL);
    char *commit = git_line(
        top, (const char *[]){"rev-parse", "-q", "--verify", "--end-of-options", name, NULL}, NULL);
    if (!commit)
        pf_error_set(error, PF_ERROR_NOT_FOUND, "\"%s\" is no folder, and no git revision in %s",
                     revision, top);
    return commit;
}

PfCheckout *pf_checkout_new(const char *home, const char *revision, GError **error)
{
    g_autofree char *real = realpath(home, NULL);
    g_autofree char *top =
        git_line(home, (const char *[]){"rev-parse", "--show-toplevel", NULL}, error);
    if (!top || !real) {
        g_prefix_error(error, "\"%s\" is no folder, and the home %s is not in git: ", revision,
                       home);
        return NULL;
    }
    g_autofree char *commit = find_commit(top, revision, error);
    g_autoptr(GPtrArray) files = pf_strings_new();
    pf_auto(PfCheckout) checkout = pf_new(PfCheckout, checkout_clear);
    checkout->lifeline = -1;
    if (!commit || !make_root(checkout, error) ||
        !write_tree(checkout->root, top, commit, files, error))
        return NULL;
    checkout->home = g_strconcat(checkout->root, real, NULL);
    if (!g_file_test(checkout->home, G_FILE_TEST_IS_DIR))
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the revision \"%s\" has no file of %s",
                            revision, home);

    pf_auto(PfMirror) mirror = pf_mirror_new(checkout->root, top, real, home);
    PF_EACH (char, file, files)
        if (!pf_mirror_redirect(mirror, file, error))
            return NULL;
    pf_mirror_link_neighbours(mirror);
    return lend_untracked(mirror, false, error) && lend_untracked(mirror, true, error)
               ? g_steal_pointer(&checkout)
               : NULL;
}
