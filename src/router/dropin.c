#include "router/dropin.h"

#include "base/io.h"
#include "base/path.h"

#include <sys/stat.h>
#include <unistd.h>

/* An executable that holds this text, in a comment for instance, runs for turns. */
#define WANTS_TURN "prismfacet: wants-turn"
/* How runner.mjs starts its refusal when this Node is too old. */
#define UNFIT_NODE "needs Node"

static const char *const script_endings[] = {"ts", "js", "mjs", NULL};
static const char *const other_endings[] = {
    "a",   "backup", "bak",  "c",   "cc",  "cjs",  "cpp", "d",    "disabled", "go",   "h",
    "hpp", "json",   "lock", "log", "md",  "new",  "o",   "old",  "orig",     "part", "rej",
    "rs",  "rst",    "save", "swp", "tmp", "toml", "txt", "yaml", "yml",      NULL,
};
static const char *const other_names[] = {"readme", "license", "copying", "makefile", NULL};

char *pf_dropin_name(const char *file_name)
{
    g_autofree char *lower = g_ascii_strdown(file_name, -1);
    char *ending = lower;
    const char *stem = strsep(&ending, ".");
    bool is_router =
        g_ascii_isalnum(*stem) && pf_is_word(stem, "_-") && !g_strv_contains(other_names, stem) &&
        (!ending || (pf_is_word(ending, "") && !g_strv_contains(other_endings, ending)));
    return is_router ? g_strndup(file_name, strlen(stem)) : NULL;
}

bool pf_dropin_is_misnamed(const char *file_name)
{
    if (strchr("._#", *file_name) || strstr(file_name, ".d.") || strstr(file_name, ".test.") ||
        strstr(file_name, ".spec."))
        return false;
    g_autofree char *name = pf_dropin_name(file_name);
    return g_str_has_suffix(file_name, ".cjs") ||
           (!name && pf_dropin_kind(file_name) != PF_ROUTER_EXECUTABLE);
}

PfRouterKind pf_dropin_kind(const char *file_name)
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

bool pf_dropin_check(const PfFile *file, PfInputs *inputs, GError **error)
{
    if (file->error)
        return pf_fail(error, PF_ERROR_DENIED, "%s", file->error->message);
    g_autofree char *listed_in = g_path_get_dirname(file->path);
    g_autofree char *lies_in = g_path_get_dirname(file->real);
    return check_writers(file, "it", error) &&
           check_writers(pf_inputs_read(inputs, listed_in, PF_READ_PLACE), "its folder", error) &&
           check_writers(pf_inputs_read(inputs, lies_in, PF_READ_PLACE), "its folder", error);
}

static char **command_for(const PfFile *file, PfRouterKind kind, const char *home)
{
    GPtrArray *argv = pf_strings_new();
    if (kind == PF_ROUTER_SCRIPT) {
        const char *node = g_getenv("PRISMFACET_NODE");
        pf_strings_add(argv, "%s", node ? node : "node");
        pf_strings_add(argv, "--no-warnings");
        g_ptr_array_add(argv, pf_path_shipped("runner.mjs"));
        pf_strings_add(argv, "%s", file->real);
        pf_strings_add(argv, "%s", strrchr(file->path, '.') + 1);
        return pf_strings_end(argv);
    }
    g_ptr_array_add(argv, pf_path_shipped("router-host"));
    if (kind == PF_ROUTER_MODULE) {
        pf_strings_add(argv, "load");
        pf_strings_add(argv, "%s", pf_fd_path(PF_CODE_FD).path);
    } else {
        bool turn = memmem(file->bytes->str, file->bytes->len, WANTS_TURN, strlen(WANTS_TURN));
        pf_strings_add(argv, turn ? "run-for-turns" : "run");
        pf_strings_add(argv, "%s", file->path);
        pf_strings_add(argv, "%s", home);
    }
    return pf_strings_end(argv);
}

static PfProgram *start(const PfFile *file, PfRouterKind kind, const char *home, PfImports *imports,
                        GError **error)
{
    /* Loaded code needs a copy: `cp` over the file would crash it, and a bad version replace it. */
    int code = -1;
    if (kind != PF_ROUTER_EXECUTABLE && (code = pf_io_memory_file(file->bytes, error)) < 0)
        return NULL;
    pf_auto(PfProgram) program = pf_program_new(command_for(file, kind, home), home, code, imports);
    return pf_program_load(program, error) ? g_steal_pointer(&program) : NULL;
}

PfProgram *pf_dropin_load(const PfFile *file, const char *home, PfImports *imports, GError **error)
{
    PfRouterKind kind = pf_dropin_kind(strrchr(file->path, '/'));
    g_autoptr(GError) failure = NULL;
    PfProgram *program = start(file, kind, home, imports, &failure);
    if (!program && pf_imports_were_overtaken(imports)) {
        g_clear_error(&failure);
        program = start(file, kind, home, imports, &failure);
    }
    if (program)
        return program;

    if (kind == PF_ROUTER_SCRIPT && failure->code == PF_ERROR_NOT_FOUND)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND,
                            "%s, and there is none: put it on PATH or set PRISMFACET_NODE",
                            UNFIT_NODE);
    if (g_str_has_prefix(failure->message, UNFIT_NODE))
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "%s", failure->message);
    bool cut = kind == PF_ROUTER_MODULE && g_str_has_prefix(failure->message, "crashed");
    return pf_fail_null(error, failure->code == PF_ERROR_DENIED ? PF_ERROR_INVALID : failure->code,
                        "does not load: %s%s", failure->message, cut ? "; is it half copied?" : "");
}
