/* The two folders that every command works on. */
#pragma once

#include "base/base.h"

typedef struct {
    char *home;  /* rules, prompts, routers and settings */
    char *state; /* history and last good answers */
} PfFolders;

/*
 * Each comes from its argument if not NULL, else the environment, else the XDG default. The results
 * are absolute. Symlinks stay unresolved, since a deployment may swap one.
 */
void pf_folders_find(PfFolders *folders, const char *home, const char *state);
void pf_folders_clear(PfFolders *folders);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfFolders, pf_folders_clear)

/* The state folder of a home that is given none. It is named after the home's path. */
char *pf_default_state(const char *home);

/*
 * The folder in an XDG variable. If that is unset or relative, which the specification says to
 * ignore, it is `below_home` in the user's home folder, or NULL if that is NULL.
 */
char *pf_xdg_folder(const char *variable, const char *below_home);
