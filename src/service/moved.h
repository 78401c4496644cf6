/*
 * Finds the state that a home left behind. The default state folder is named after the home's path,
 * so a home that was moved starts on an empty one. Neither call does anything for another state.
 */
#pragma once

#include "config/home.h"

/* Notes in the state folder, if that exists, which home it belongs to. */
void pf_moved_note_home(const PfFolders *folders);
/* Appends a warning for each other state folder that is, or may be, this home's. */
void pf_moved_warnings(const PfFolders *folders, GPtrArray *warnings);
