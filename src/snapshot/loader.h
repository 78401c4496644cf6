/* Keeps the snapshot of one home current. Safe across threads. */
#pragma once

#include "snapshot/home.h"
#include "snapshot/snapshot.h"
#include "store/store.h"

typedef struct PfLoader PfLoader; /* a shared value */

/* Hears of each new snapshot that has no error, before the caller that needed it goes on. */
typedef void PfLoadedFunc(const PfSnapshot *snapshot, void *data);

/* Reads nothing yet. `loaded` may be NULL. */
PfLoader *pf_loader_new(PfHome *home, PfStore *store, PfLoadedFunc *loaded, void *data);

/* Whether the caller needs the routers, and so waits for those that are still loading. A
 * loader's first snapshot, which is a command's or a new daemon's, always waits for all of them. */
typedef enum {
    PF_WAIT_FOR_ROUTERS,
    PF_WAIT_FOR_NOTHING,
} PfWait;

/* A snapshot with every change that was complete by now. Never NULL, but it may have an error. */
PfSnapshot *pf_loader_current(PfLoader *loader, PfWait wait);
/* The same, but it fails with the snapshot's error. */
PfSnapshot *pf_loader_require(PfLoader *loader, PfWait wait, GError **error);
/* Has every router loaded anew, though its file is unchanged, and waits for that. */
void pf_loader_reload_routers(PfLoader *loader);
