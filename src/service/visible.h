/* A base prompt for a caller who may not see all of it. */
#pragma once

#include "service/service.h"

/*
 * The agent's base with the text of pf_service_visible_text(). It is fit for pf_service_serve(),
 * whose record then holds exactly what the caller got, and the files behind that.
 */
PfPrompt *pf_service_visible_base(PfService *service, const PfCaller *caller, const char *agent,
                                  GError **error);
