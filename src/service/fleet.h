/* One pass over every known agent, for a one-off command. It caches and records no prompt. */
#pragma once

#include "service/service.h"

typedef struct {
    /* If not NULL, only agents for whom this holds of their base, or of what a turn adds to it. */
    bool (*wants)(const PfBuild *build, void *data);
    /* `turns` says what fires each wanted turn text. It is empty if the base itself is wanted. */
    void (*visit)(const PfBuild *base, const GPtrArray *turns, void *data);
    void *data;
    PfProgressFunc *progress;
} PfFleetPass;

/* Appends to `problems` why a prompt could not be built. */
bool pf_service_visit_fleet(PfService *service, PfFleetPass pass, GPtrArray *problems,
                            GError **error);
