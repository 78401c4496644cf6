/* The requests and answers of .prismfacet/ask, each one line of JSON. See docs/turns.md. */
#pragma once

#include "service/service.h"

#define PF_MAX_REQUEST PF_MAX_SOURCE /* bytes, with the newline */

/* The line that answers `request`, whose prompt is then on record. It writes over `request`. */
PfText *pf_service_ask(PfService *service, const PfReader *reader, PfText *request, GError **error);
/* Notes why a request failed, and returns the line that says so. */
PfText *pf_service_refuse_ask(PfService *service, const PfReader *reader, const GError *why);
