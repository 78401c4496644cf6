#include "base/lru.h"

typedef struct {
    GList link;
    char *key;
    void *value;
    size_t weight;
} Entry;

struct PfLru {
    pthread_mutex_t lock; /* guards all below */
    GHashTable *entries;
    GQueue by_age; /* newest first */
    size_t weight;
    size_t budget;
};

static void drop(PfLru *lru, Entry *entry)
{
    if (!entry)
        return;
    g_queue_unlink(&lru->by_age, &entry->link);
    g_hash_table_remove(lru->entries, entry->key);
    lru->weight -= entry->weight;
    pf_unref(entry->value);
    g_free(entry->key);
    g_free(entry);
}

static void lru_clear(void *data)
{
    PfLru *lru = data;
    while (lru->by_age.length)
        drop(lru, g_queue_peek_tail(&lru->by_age));
    g_hash_table_unref(lru->entries);
}

PfLru *pf_lru_new(size_t budget)
{
    PfLru *lru = pf_new(PfLru, lru_clear);
    lru->entries = g_hash_table_new(g_str_hash, g_str_equal);
    lru->budget = budget;
    return lru;
}

void *pf_lru_get(PfLru *lru, const char *key)
{
    PF_LOCK(&lru->lock);
    Entry *entry = g_hash_table_lookup(lru->entries, key);
    if (!entry)
        return NULL;
    g_queue_unlink(&lru->by_age, &entry->link);
    g_queue_push_head_link(&lru->by_age, &entry->link);
    return pf_ref(entry->value);
}

void pf_lru_put(PfLru *lru, const char *key, void *value, size_t weight)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){{.data = entry}, g_strdup(key), pf_ref(value), weight};

    PF_LOCK(&lru->lock);
    drop(lru, g_hash_table_lookup(lru->entries, key));
    g_hash_table_insert(lru->entries, entry->key, entry);
    g_queue_push_head_link(&lru->by_age, &entry->link);
    lru->weight += weight;
    while (lru->weight > lru->budget && lru->by_age.length > 1)
        drop(lru, g_queue_peek_tail(&lru->by_age));
}

void pf_lru_remove(PfLru *lru, const char *key)
{
    PF_LOCK(&lru->lock);
    drop(lru, g_hash_table_lookup(lru->entries, key));
}

void pf_lru_collect(PfLru *lru, GPtrArray *values)
{
    PF_LOCK(&lru->lock);
    for (GList *link = lru->by_age.head; link; link = link->next)
        g_ptr_array_add(values, pf_ref(((Entry *)link->data)->value));
}
