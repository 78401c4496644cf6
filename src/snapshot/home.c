#include "snapshot/home.h"

#define MAX_ROSTERS 1024

static void home_clear(void *data)
{
    PfHome *home = data;
    g_free(home->folder);
    pf_unref(home->rosters);
    pf_unref(home->sources);
    pf_unref(home->last_good);
}

PfHome *pf_home_new(const char *folder, PfSources *sources, PfLastGood *last_good)
{
    PfHome *home = pf_new(PfHome, home_clear);
    *home = (PfHome){g_strdup(folder), pf_ref(sources), pf_ref(last_good), pf_lru_new(MAX_ROSTERS)};
    return home;
}
