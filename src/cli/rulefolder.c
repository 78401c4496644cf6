#include "cli/rulefolder.h"

#include <errno.h>
#include <sys/stat.h>

#define SUFFIX ".md"

/* A folder being listed, and those above it. */
typedef struct Level {
    const struct Level *above;
    const char *path;
    const char *shown; /* the path below the top */
    struct stat st;
} Level;

static bool is_markdown(const char *name)
{
    size_t len = strlen(name);
    return len > strlen(SUFFIX) && !g_ascii_strcasecmp(name + len - strlen(SUFFIX), SUFFIX);
}

/* readme.md, readme.fr.md and README_CN.md are, but readme-writer.md is a role. */
static bool is_paperwork(const char *name)
{
    static const char *const titles[] = {"README",    "LICENSE",      "LICENCE",         "COPYING",
                                         "CHANGELOG", "CONTRIBUTING", "CODE_OF_CONDUCT", NULL};
    PF_EACH_STRING (title, titles) {
        size_t len = strlen(title);
        if (!g_ascii_strncasecmp(name, title, len) &&
            (name[len] == '.' || (g_str_has_prefix(name, title) && !g_ascii_isalpha(name[len]))))
            return true;
    }
    return false;
}

static const char *reason_to_skip(const Level *entry, const char *name)
{
    if (*name == '.')
        return "hidden";
    if (!S_ISDIR(entry->st.st_mode))
        return is_paperwork(name) ? "not a prompt" : is_markdown(name) ? NULL : "not a .md file";
    for (const Level *level = entry->above; level; level = level->above)
        if (level->st.st_dev == entry->st.st_dev && level->st.st_ino == entry->st.st_ino)
            return "a link to a folder above it";
    return NULL;
}

static bool walk(PfRuleFolder *found, const Level *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder->path, 0, error);
    if (!listing)
        return false;
    g_autoptr(GPtrArray) names = pf_strings_new();
    for (const char *name; (name = g_dir_read_name(listing));)
        pf_strings_add(names, "%s", name);
    pf_strings_sort_unique(names);

    PF_EACH (char, name, names) {
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        g_autofree char *shown = g_build_filename(folder->shown, name, NULL);
        Level entry = {folder, path, shown};
        /* What cannot be examined may be a folder of prompts, unless it is a link to nothing. */
        if (*name != '.' && stat(path, &entry.st) < 0 && errno != ENOENT)
            return pf_fail_errno(error, "cannot examine %s", path);
        const char *reason = reason_to_skip(&entry, name);
        if (reason)
            pf_strings_add(found->skipped, "%s: %s", shown, reason);
        else if (!S_ISDIR(entry.st.st_mode))
            pf_strings_add(found->files, "%s", path);
        else if (!walk(found, &entry, error))
            return false;
    }
    return true;
}

static char *stem_of(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return g_strndup(name, strlen(name) - strlen(SUFFIX));
}

/* Whether all files are NAME/ROLE.md. One file alone is, if its name is in capitals. */
static bool are_named_by_folder(const GPtrArray *files, const char *top)
{
    g_autofree char *first = files->len ? stem_of(files->pdata[0]) : g_strdup("");
    PF_EACH (char, file, files) {
        g_autofree char *stem = stem_of(file);
        if (g_ascii_strcasecmp(stem, first) != 0 || !strchr(file + strlen(top) + 1, '/'))
            return false;
    }
    return files->len > 1 || !first[strspn(first, G_CSET_A_2_Z)];
}

bool pf_rule_folder_scan(PfRuleFolder *found, const char *folder, GError **error)
{
    *found = (PfRuleFolder){pf_strings_new(), pf_strings_new(), pf_strings_new()};
    Level top = {NULL, folder, ""};
    if (stat(folder, &top.st) < 0)
        return pf_fail_errno(error, "cannot examine %s", folder);
    if (!walk(found, &top, error))
        return false;
    bool by_folder = are_named_by_folder(found->files, folder);
    PF_EACH (char, file, found->files) {
        g_autofree char *parent = g_path_get_dirname(file);
        g_ptr_array_add(found->keys, by_folder ? g_path_get_basename(parent) : stem_of(file));
    }
    return true;
}

void pf_rule_folder_clear(PfRuleFolder *found)
{
    g_clear_pointer(&found->files, g_ptr_array_unref);
    g_clear_pointer(&found->keys, g_ptr_array_unref);
    g_clear_pointer(&found->skipped, g_ptr_array_unref);
}
