/* What a service is made of. Each part is opaque, and has its own locks. Private to service/. */
#pragma once

#include "service/problemlog.h"
#include "service/refusals.h"
#include "service/service.h"

struct PfService {
    PfFolders folders;
    PfServiceOptions options;
    int64_t started_ms;
    _Atomic int64_t served, turns, unrecorded;

    PfHistory *history;
    PfJournal *journal;
    PfHome *home;
    PfStore *store;
    PfLoader *loader;
    PfCache *cache;
    PfSessions *sessions;
    PfRefusals *refusals;
    PfProblemLog *problem_log;
};

/* versions.c. The file as it is now; a relative `path` starts at the home. */
PfFile *pf_service_read(PfService *service, const char *path);
/* Offer the files behind these to the history. For a build that has been offered, it is one load.
 */
void pf_service_note_snapshot(PfService *service, const PfSnapshot *snapshot);
void pf_service_note_build(PfService *service, PfBuild *build);
