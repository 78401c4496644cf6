/* One home, and the means to read it. Two homes can be open at once. */
#pragma once

#include "base/lru.h"
#include "lastgood/lastgood.h"
#include "source/source.h"

/* A shared, immutable value. */
typedef struct {
    char *folder;
    PfSources *sources;
    PfLastGood *last_good;
    PfLru *rosters; /* by router: its latest answer about which agents there are */
} PfHome;

PfHome *pf_home_new(const char *folder, PfSources *sources, PfLastGood *last_good);
