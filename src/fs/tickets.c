#include "fs/tickets.h"

#define LIFE (2 * PF_SECOND)

typedef struct {
    PfNode *node;
    PfVersion *version;
    uid_t uid;
    int64_t issued;
    unsigned uses;
} Ticket;

struct PfTickets {
    pthread_mutex_t lock; /* guards the table */
    GHashTable *by_holder;
};

static void ticket_free(void *data)
{
    Ticket *ticket = data;
    pf_unref(ticket->node);
    pf_unref(ticket->version);
    g_free(ticket);
}

static void tickets_clear(void *data)
{
    g_hash_table_unref(((PfTickets *)data)->by_holder);
}

PfTickets *pf_tickets_new(void)
{
    PfTickets *tickets = pf_new(PfTickets, tickets_clear);
    tickets->by_holder = g_hash_table_new_full(NULL, NULL, NULL, ticket_free);
    return tickets;
}

/* Threads outside our pid namespace all come as 0, and share one ticket a node. */
static void *holder(const PfPlace *place, PfNode *node)
{
    return place->pid ? GSIZE_TO_POINTER((gsize)place->pid << 1 | 1) : node;
}

void pf_ticket_issue(PfTickets *tickets, const PfPlace *place, PfNode *node, PfVersion *version)
{
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){pf_ref(node), pf_ref(version), place->uid, pf_now(), 1};
    PF_LOCK(&tickets->lock);
    const Ticket *shared = place->pid ? NULL : g_hash_table_lookup(tickets->by_holder, node);
    ticket->uses += shared ? shared->uses : 0;
    g_hash_table_insert(tickets->by_holder, holder(place, node), ticket);
}

static gboolean has_expired(void *key, void *ticket, void *now)
{
    return *(int64_t *)now - ((Ticket *)ticket)->issued > LIFE;
}

PfVersion *pf_ticket_redeem(PfTickets *tickets, const PfPlace *place, PfNode *node)
{
    int64_t now = pf_now();
    PF_LOCK(&tickets->lock);
    Ticket *ticket = g_hash_table_lookup(tickets->by_holder, holder(place, node));
    if (!ticket || ticket->node != node || ticket->uid != place->uid ||
        has_expired(NULL, ticket, &now))
        return NULL;
    PfVersion *version = pf_ref(ticket->version);
    if (!--ticket->uses)
        g_hash_table_remove(tickets->by_holder, holder(place, node));
    return version;
}

void pf_tickets_sweep(PfTickets *tickets)
{
    int64_t now = pf_now();
    PF_LOCK(&tickets->lock);
    g_hash_table_foreach_remove(tickets->by_holder, has_expired, &now);
}
