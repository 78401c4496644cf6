#include "router/routerfile.h"

#include "base/io.h"
#include "base/path.h"
#include "router/wire.h"

#include <sys/stat.h>
#include <unistd.h>

/* An executable that holds this text, in a comment for instance, runs for turns. */
#define WANTS_TURN "prismfacet: wants-turn"

static const char *const script_endings[] = {"ts", "js", "mjs", NULL};
static const char *const other_endings[] = {
    "a",   "backup", "bak",  "c",   "cc",  "cjs",  "cpp", "d",    "disabled", "go",   "h",
    "hpp", "json",   "lock", "log", "md",  "new",  "o",   "old",  "orig",     "part", "rej",
    "rs",  "rst",    "save", "swp", "tmp", "toml", "txt", "yaml", "yml",      NULL,
};
static const char *const other_names[] = {"readme", "license", "copying", "makefile", NULL};

char *pf_routerfile_name(const char *file_name)
{
    g_autofree char *lower = g_ascii_strdown(file_name, -1);
    char *ending = lower;
    const char *stem = strsep(&ending, ".");
    bool is_router =
        g_ascii_isalnum(*stem) && pf_is_word(stem, "_-") && !g_strv_contains(other_names, stem) &&
        (!ending || (pf_is_word(ending, "") && !g_strv_contains(other_endings, ending)));
    return is_router ? g_strndup(file_name, strlen(stem)) : NULL;
}

bool pf_routerfile_is_misnamed(const char *file_name)
{
    if (strchr("._#", *file_name) || strstr(file_name, ".d.") || strstr(file_name, ".test.") ||
        strstr(file_name, ".spec."))
        return false;
    g_autofree char *name = pf_routerfile_name(file_name);
    return g_str_has_suffix(file_name, ".cjs") ||
           (!name && pf_routerfile_kind(file_name) != PF_ROUTER_EXECUTABLE);
}

PfRouterKind pf_routerfile_kind(const char *file_name)
{
    const char *dot = strrchr(file_name, '.');
    if (dot && g_str_equal(dot, ".so"))
        return PF_ROUTER_MODULE;
    return dot && g_strv_contains(script_endings, dot + 1) ? PF_ROUTER_SCRIPT
                                                           : PF_ROUTER_EXECUTABLE;
}

static bool check_writers(const PfFile *file, const char *what, GError **error)
{
    bool sticky = S_ISDIR(file->mode) && (file->mode & S_ISVTX);
    if (file->owner != 0 && file->owner != geteuid())
        return pf_fail(
            error, PF_ERROR_DENIED,
            "refused, because %s is writable by another user, its owner (uid %u); chown it", what,
            file->owner);
    if ((file->mode & (S_IWGRP | S_IWOTH)) && !sticky)
        return pf_fail(error, PF_ERROR_DENIED,
                       "refused, because %s is writable by other users; run chmod go-w on it",
                       what);
    return true;
}

bool pf_routerfile_check(const PfFile *file, PfInputs *inputs, GError **error)
{
    if (file->error)
        return pf_fail(error, PF_ERROR_DENIED, "%s", file->error->message);
    g_autofree char *listed_in = g_path_get_dirname(file->path);
    g_autofree char *lies_in = g_path_get_dirname(file->real);
    return check_writers(file, "it", error) &&
           check_writers(pf_inputs_read(inputs, listed_in, PF_READ_PLACE), "its folder", error) &&
           check_writers(pf_inputs_read(inputs, lies_in, PF_READ_PLACE), "its folder", error);
}

char **pf_routerfile_command(const PfFile *file, const char *home)
{
    PfRouterKind kind = pf_routerfile_kind(strrchr(file->path, '/'));
    g_autofree char *host =
        pf_path_shipped(kind == PF_ROUTER_SCRIPT ? "runner.mjs" : "router-host");
    if (kind == PF_ROUTER_SCRIPT) {
        char *node = getenv("PRISMFACET_NODE");
        char *ending = strrchr(file->path, '.') + 1;
        return g_strdupv(
            (char *[]){node ? node : "node", "--no-warnings", host, file->real, ending, NULL});
    }
    if (kind == PF_ROUTER_MODULE)
        return g_strdupv((char *[]){host, "load", pf_fd_path(PF_CODE_FD).path, NULL});
    bool turn = memmem(file->bytes->str, file->bytes->len, WANTS_TURN, strlen(WANTS_TURN));
    return g_strdupv(
        (char *[]){host, turn ? "run-for-turns" : "run", file->path, (char *)home, NULL});
}
