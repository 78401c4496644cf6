#include "fs/pins.h"

#define MAX_PINNED (512 * PF_MIB)
#define PIN_BYTES 1024 /* what any open file costs us, generously */

typedef struct {
    uid_t uid;
    const PfText *text;
    unsigned pins;
} Pinned;

struct PfPins {
    PfShares *bytes;
    pthread_mutex_t lock; /* guards the set */
    GHashTable *pinned;
};

static guint hash_pinned(const void *data)
{
    const Pinned *pinned = data;
    return g_direct_hash(pinned->text) + pinned->uid;
}

static gboolean equal_pinned(const void *a, const void *b)
{
    const Pinned *x = a;
    const Pinned *y = b;
    return x->uid == y->uid && x->text == y->text;
}

static void pins_clear(void *data)
{
    PfPins *pins = data;
    pf_unref(pins->bytes);
    g_hash_table_unref(pins->pinned);
}

PfPins *pf_pins_new(void)
{
    PfPins *pins = pf_new(PfPins, pins_clear);
    pins->bytes = pf_shares_new(MAX_PINNED);
    pins->pinned = g_hash_table_new_full(hash_pinned, equal_pinned, g_free, NULL);
    return pins;
}

static size_t cost_of(PfPin pin, bool with_text)
{
    return PIN_BYTES + pin.extra + (with_text && pin.text ? pin.text->len : 0);
}

bool pf_pins_add(PfPins *pins, PfPin pin, GError **error)
{
    if (pf_is_owner(pin.uid))
        return true;
    Pinned key = {pin.uid, pin.text, 1};
    PF_LOCK(&pins->lock);
    Pinned *pinned = g_hash_table_lookup(pins->pinned, &key);
    if (!pf_shares_take(pins->bytes, pin.uid, cost_of(pin, !pinned)))
        return pf_fail(error, PF_ERROR_FULL,
                       "open files and folders hold this user's limit of %zu MiB%s",
                       pf_shares_limit(pins->bytes, pin.uid) / PF_MIB, pf_group_note(pin.uid));
    if (pinned)
        pinned->pins++;
    else
        g_hash_table_add(pins->pinned, g_memdup2(&key, sizeof key));
    return true;
}

void pf_pins_remove(PfPins *pins, PfPin pin)
{
    if (pf_is_owner(pin.uid))
        return;
    PF_LOCK(&pins->lock);
    Pinned *pinned = g_hash_table_lookup(pins->pinned, &(Pinned){pin.uid, pin.text, 0});
    pf_shares_give_back(pins->bytes, pin.uid, cost_of(pin, pinned->pins == 1));
    if (!--pinned->pins)
        g_hash_table_remove(pins->pinned, pinned);
}
