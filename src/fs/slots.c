#include "fs/slots.h"

typedef struct {
    uint64_t id;
    void *value; /* NULL while the slot is free */
} Slot;

struct PfSlots {
    GArray *all;  /* of Slot */
    GArray *free; /* of indexes */
    uint32_t generation;
};

static void slots_clear(void *data)
{
    PfSlots *slots = data;
    for (guint i = 0; i < slots->all->len; i++)
        pf_unref(g_array_index(slots->all, Slot, i).value);
    g_array_unref(slots->all);
    g_array_unref(slots->free);
}

PfSlots *pf_slots_new(void)
{
    PfSlots *slots = pf_new(PfSlots, slots_clear);
    *slots = (PfSlots){g_array_new(false, true, sizeof(Slot)),
                       g_array_new(false, false, sizeof(uint32_t)), g_random_int()};
    return slots;
}

uint64_t pf_slots_add(PfSlots *slots, void *value)
{
    uint32_t index = slots->all->len;
    if (slots->free->len) {
        index = g_array_index(slots->free, uint32_t, slots->free->len - 1);
        g_array_set_size(slots->free, slots->free->len - 1);
    } else {
        g_array_set_size(slots->all, index + 1);
    }
    slots->generation = slots->generation % UINT32_MAX + 1;
    uint64_t id = (uint64_t)slots->generation << 32 | index;
    g_array_index(slots->all, Slot, index) = (Slot){id, value};
    return id;
}

void *pf_slots_get(const PfSlots *slots, uint64_t id)
{
    uint32_t index = (uint32_t)id;
    const Slot *slot = index < slots->all->len ? &g_array_index(slots->all, Slot, index) : NULL;
    return slot && slot->id == id ? slot->value : NULL;
}

void pf_slots_replace(PfSlots *slots, uint64_t id, void *value)
{
    if (pf_slots_get(slots, id))
        pf_replace(&g_array_index(slots->all, Slot, (uint32_t)id).value, value);
}

void *pf_slots_remove(PfSlots *slots, uint64_t id)
{
    uint32_t index = (uint32_t)id;
    if (!pf_slots_get(slots, id))
        return NULL;
    g_array_append_val(slots->free, index);
    return pf_exchange(&g_array_index(slots->all, Slot, index).value, NULL);
}
