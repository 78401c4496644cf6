/* The settings and what follows from them, or their last good forms. Private to snapshot/. */
#pragma once

#include "config/settings.h"
#include "snapshot/home.h"
#include "source/confine.h"

/* A shared, immutable value. */
typedef struct {
    PfInputs *inputs;
    GError *error; /* if set, nothing below is */
    PfSettings *settings;
    PfFile *settings_file; /* borrowed from `inputs`; NULL unless it is what is in force */
    GHashTable *layouts;   /* of PfLayout by name; NULL for one that is broken */
    PfBounds *bounds;
    GPtrArray *problems;
} PfSetup;

/* A home that is missing is an error if this is the `first` load, and else a problem. */
PfSetup *pf_setup_load(PfHome *home, bool first);
