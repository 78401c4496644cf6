/*
 * Carries a version from a thread's LOOKUP to its OPEN. So one open() builds once, and an edit
 * between the two requests cannot fail it. An OPEN with no ticket came by another way, such as a
 * bind mount of the file, and has to be checked afresh.
 */
#pragma once

#include "fs/nodes.h"

PfTickets *pf_tickets_new(void); /* a shared value */

void pf_ticket_issue(PfTickets *tickets, const PfPlace *place, PfNode *node, PfVersion *version);
/* A new reference, or NULL. */
PfVersion *pf_ticket_redeem(PfTickets *tickets, const PfPlace *place, PfNode *node);
/* Drops those that a stat() left behind. */
void pf_tickets_sweep(PfTickets *tickets);
