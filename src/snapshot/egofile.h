/* The ego file, or its last good form. Private to snapshot/. */
#pragma once

#include "config/ego.h"
#include "config/settings.h"
#include "snapshot/home.h"

/* A shared, immutable value. */
typedef struct {
    PfInputs *inputs;
    PfEgo *ego;  /* NULL if the file is broken and has no last good form */
    char *fault; /* why the file is not what is in force */
} PfEgoFile;

PfEgoFile *pf_ego_file_load(PfHome *home, const PfSettings *settings);
