#include "service/moved.h"

#include "base/strings.h"
#include "history/history.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTE_FILE "home"                      /* the home's identity, a newline, and its path */
#define GUESSING_SECONDS (INT64_C(7) * 86400) /* a state older than this gets no guesses */

static bool is_default_state(const PfFolders *folders)
{
    g_autofree char *usual = pf_default_state(folders->home);
    return g_str_equal(usual, folders->state);
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

/* Where the file system keeps no time of birth, that is left 0. */
static bool examine(const char *path, struct statx *st)
{
    return statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, st) == 0;
}

/* What a rename keeps, or "" if unknown. An inode's number alone is soon used again. */
static char *identity_of(const char *folder)
{
    struct statx st;
    if (!examine(folder, &st) || !st.stx_btime.tv_sec)
        return g_strdup("");
    return g_strdup_printf("%" PRIu64 " %" PRId64 ".%u", (uint64_t)st.stx_ino,
                           (int64_t)st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

static char *read_note(const char *state)
{
    g_autofree char *path = g_build_filename(state, NOTE_FILE, NULL);
    char *note = NULL;
    g_file_get_contents(path, &note, NULL, NULL);
    return note;
}

void pf_moved_note_home(const PfFolders *folders)
{
    if (!is_default_state(folders) || !holds(folders->home, "."))
        return;
    g_autofree char *identity = identity_of(folders->home);
    g_autofree char *note = g_strconcat(identity, "\n", folders->home, NULL);
    g_autofree char *old = read_note(folders->state);
    g_autofree char *path = g_build_filename(folders->state, NOTE_FILE, NULL);
    if (g_strcmp0(old, note) != 0)
        g_file_set_contents_full(path, note, -1, G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR,
                                 NULL);
}

static bool is_new(const char *state)
{
    struct statx st;
    return !examine(state, &st) ||
           pf_wall_time() / PF_SECOND - st.stx_btime.tv_sec < GUESSING_SECONDS;
}

/* Whether the state `other` served files that this home has, or else a home of the same name. */
static bool resembles(const PfFolders *folders, const char *other)
{
    g_autoptr(GPtrArray) sources = pf_history_peek_sources(other);
    PF_EACH (char, source, sources)
        if (!g_path_is_absolute(source) && holds(folders->home, source))
            return true;
    size_t named = (size_t)(strrchr(folders->state, '-') - folders->state);
    return strlen(other) == strlen(folders->state) && strncmp(other, folders->state, named) == 0;
}

/* What can be said about the state `other`, or NULL if it is not this home's. */
static char *describe(const PfFolders *folders, const char *identity, const char *other)
{
    g_autofree char *note = read_note(other); /* version 0.1 wrote none */
    g_auto(GStrv) noted = note && strchr(note, '\n') ? g_strsplit(note, "\n", 2) : NULL;
    if (noted && *identity && g_str_equal(noted[0], identity))
        return g_strdup_printf("this home was used as %s, and its history from then is in %s",
                               noted[1], other);
    if ((noted && holds(noted[1], ".")) || !is_new(folders->state) || !resembles(folders, other))
        return NULL;
    return g_strdup_printf("if this home was moved here%s%s, its earlier history may be in %s",
                           noted ? " from " : "", noted ? noted[1] : "", other);
}

void pf_moved_warnings(const PfFolders *folders, GPtrArray *warnings)
{
    if (!is_default_state(folders) || !holds(folders->home, "."))
        return;
    g_autofree char *identity = identity_of(folders->home);
    g_autofree char *states = g_path_get_dirname(folders->state);
    g_autofree char *own = g_path_get_basename(folders->state);
    g_autoptr(GDir) listing = g_dir_open(states, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *other = g_strconcat(states, "/", name, NULL);
        bool used = holds(other, "history.db") || holds(other, "journal.db");
        g_autofree char *finding =
            used && !g_str_equal(name, own) ? describe(folders, identity, other) : NULL;
        if (finding)
            pf_strings_add(warnings,
                           "%s; read it with --state, or go on with it: unmount, and move that "
                           "folder to %s in place of what is there",
                           finding, folders->state);
    }
}
