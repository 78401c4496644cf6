/* Starting, changing and ending trials. Each call returns its report as JSON. */
#pragma once

#include "service/service.h"

/* A change to who is in a trial. */
typedef struct {
    char **agents; /* NULL to leave them as they are */
    int percent;   /* negative to leave it as it is */
} PfEnrolment;

/* `paths` are absolute. Readers see all of the trial or none of it. */
cJSON *pf_service_start_trial(PfService *service, const char *name, char *const *paths,
                              PfEnrolment who, GError **error);
cJSON *pf_service_set_trial(PfService *service, const char *name, PfEnrolment who, GError **error);
/* The trial `name`, or all if that is NULL. */
cJSON *pf_service_list_trials(PfService *service, const char *name, GError **error);
/* promote.c. If it fails or is killed half-way, another call finishes it. */
cJSON *pf_service_promote_trial(PfService *service, const char *name, GError **error);
