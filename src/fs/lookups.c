#include "fs/lookups.h"

#include "fs/pins.h"

#define LIFE (2 * PF_SECOND)

typedef struct {
    uint64_t key;
    uint64_t node;
    PfVersion *version;
    PfPins *pins;
    PfPin pin;
    int64_t time;
    unsigned uses;
} Lookup;

struct PfLookups {
    pthread_mutex_t lock; /* guards the table */
    GHashTable *by_thread;
};

static void lookup_free(void *data)
{
    Lookup *lookup = data;
    pf_pins_remove(lookup->pins, lookup->pin);
    pf_unref(lookup->version);
    g_free(lookup);
}

static void lookups_clear(void *data)
{
    g_hash_table_unref(((PfLookups *)data)->by_thread);
}

PfLookups *pf_lookups_new(void)
{
    PfLookups *lookups = pf_new(PfLookups, lookups_clear);
    lookups->by_thread = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, lookup_free);
    return lookups;
}

/* Threads outside our pid namespace all come as pid 0, so they share one entry for each node. */
static uint64_t key_of(const PfPlace *place, uint64_t node)
{
    return place->pid ? (uint64_t)place->pid : node;
}

void pf_lookups_remember(PfLookups *lookups, const PfPlace *place, uint64_t node,
                         PfVersion *version)
{
    PfPin pin = {place->uid, version->text, 0};
    if (!pf_pins_add(place->fs->pins, pin, NULL))
        return;
    Lookup *lookup = g_new(Lookup, 1);
    *lookup =
        (Lookup){key_of(place, node), node, pf_ref(version), place->fs->pins, pin, pf_now(), 1};
    PF_LOCK(&lookups->lock);
    const Lookup *shared = place->pid ? NULL : g_hash_table_lookup(lookups->by_thread, &node);
    lookup->uses += shared ? shared->uses : 0;
    g_hash_table_replace(lookups->by_thread, &lookup->key, lookup);
}

static gboolean has_expired(void *key, void *lookup, void *now)
{
    return *(int64_t *)now - ((Lookup *)lookup)->time > LIFE;
}

PfVersion *pf_lookups_take(PfLookups *lookups, const PfPlace *place, uint64_t node)
{
    int64_t now = pf_now();
    uint64_t key = key_of(place, node);
    PF_LOCK(&lookups->lock);
    Lookup *lookup = g_hash_table_lookup(lookups->by_thread, &key);
    if (!lookup || lookup->node != node || lookup->pin.uid != place->uid ||
        has_expired(NULL, lookup, &now))
        return NULL;
    PfVersion *version = pf_ref(lookup->version);
    if (!--lookup->uses)
        g_hash_table_remove(lookups->by_thread, &key);
    return version;
}

void pf_lookups_sweep(PfLookups *lookups)
{
    int64_t now = pf_now();
    PF_LOCK(&lookups->lock);
    g_hash_table_foreach_remove(lookups->by_thread, has_expired, &now);
}
