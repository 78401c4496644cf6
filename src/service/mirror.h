/*
 * Makes a copy of a repository work as the original does. Private to service/. Each path here is an
 * original's, absolute and real; its copy is at `root` followed by that path.
 */
#pragma once

#include "base/strings.h"

/* A shared, immutable value. */
typedef struct {
    char *root;
    char *top;            /* of the repository */
    char *home;           /* in that */
    GPtrArray *spellings; /* how an absolute path into the repository can start */
    GPtrArray *meanings;  /* for each of those, the same start in the copy */
    GPtrArray *own;       /* patterns for the ego file, the routers and the workspaces */
    GPtrArray *confined; /* patterns for the roots and the workspaces, which no symlink may leave */
} PfMirror;

/* The tracked files must be there already. `given_home` is the user's way to write `home`. */
PfMirror *pf_mirror_new(const char *root, const char *top, const char *home,
                        const char *given_home);

/* Has the copy of a symlink, a JSON file or an include name the copy of the repository. */
bool pf_mirror_redirect(const PfMirror *mirror, const char *path, GError **error);
/* Links all that lies outside the repository. */
void pf_mirror_link_neighbours(const PfMirror *mirror);
/* Whether an untracked file or folder belongs to the host, and is no addition to the prompts. */
bool pf_mirror_is_hosts_own(const PfMirror *mirror, const char *path);
/* Gives the copy a file or folder of the work tree, where it has none of that name. */
bool pf_mirror_lend(const PfMirror *mirror, const char *path, GError **error);
