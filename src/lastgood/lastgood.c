#include "lastgood/lastgood.h"

#include "base/lru.h"
#include "base/strings.h"
#include "state/folder.h"
#include "state/journaldb.h"

#define SMALL_VALUE 1024
#define ENTRY_BYTES 256 /* about what an entry takes beside its value */
#define MAX_AGENT_KEYS INT64_C(200000)
#define PRUNE_EVERY (3600 * PF_SECOND)

/* The rows whose key starts with ?1. UTF-8 has no byte as high as FF. */
#define WITH_PREFIX " FROM kept WHERE key BETWEEN ?1 AND ?1 || x'ff'"

typedef struct {
    char *key;
    PfText *value;
} Entry;

struct PfLastGood {
    PfDb *db; /* or NULL */
    char *folder;
    _Atomic uint64_t forgotten_size; /* as of the values in memory */
    PfLru *small,
        *large; /* of Entry; apart, so that many small values never push out a large one */
    pthread_mutex_t changing; /* makes memory and disk change together; a cache hit skips it */
    int64_t prune_at;
    atomic_bool stale_log;  /* the write-ahead log may hold a value that was replaced or dropped */
    atomic_bool stale_file; /* and so may the file's unused space */
};

/* Decoded text holds no NUL, so one NUL can stand for an absent file. */
static bool is_absence(const PfText *value)
{
    return value->len == 1 && !value->str[0];
}

static void entry_clear(void *data)
{
    Entry *entry = data;
    g_free(entry->key);
    pf_unref(entry->value);
}

static void cache(PfLastGood *good, const char *key, PfText *value)
{
    pf_auto(Entry) entry = pf_new(Entry, entry_clear);
    *entry = (Entry){g_strdup(key), pf_ref(value)};
    bool small = value->len <= SMALL_VALUE;
    pf_lru_put(small ? good->small : good->large, key, entry, value->len + ENTRY_BYTES);
    pf_lru_remove(small ? good->large : good->small, key);
}

static PfText *cached(PfLastGood *good, const char *key)
{
    pf_auto(Entry) entry = pf_lru_get(good->large, key);
    if (!entry)
        entry = pf_lru_get(good->small, key);
    return entry ? pf_ref(entry->value) : NULL;
}

static PfText *load(PfDb *db, const char *key)
{
    PfText *value = NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT value FROM kept WHERE key = ?", "s", key);
    if (pf_db_step(db, row))
        value = pf_db_bytes(row, 0);
    pf_db_end(db, NULL);
    return value;
}

static void save(PfLastGood *good, const char *key, const PfText *value)
{
    pf_auto(PfText) stored = load(good->db, key); /* which needs no write lock */
    if (pf_text_equal(stored, value))
        return;
    pf_db_begin(good->db, PF_DB_WRITE);
    pf_db_run(good->db, "REPLACE INTO kept VALUES (NULL, ?, ?)", "sb", key, value->str, value->len);
    pf_db_end(good->db, NULL);
    if (stored)
        good->stale_log = true;
}

/*
 * SQLite zeroes what is deleted, but the log still has the pages as they were. It can also leave
 * a copy of a short row behind when it moves one, so a drop, which is rare, rewrites the file.
 */
static void scrub(PfLastGood *good)
{
    bool rewrite = atomic_exchange(&good->stale_file, false);
    if (rewrite && !pf_db_vacuum(good->db, NULL))
        good->stale_file = true;
    bool stale = atomic_exchange(&good->stale_log, false) || rewrite;
    if (stale && !pf_db_empty_log(good->db, 1, NULL))
        good->stale_log = true;
}

static void last_good_clear(void *data)
{
    PfLastGood *good = data;
    scrub(good);
    pf_unref(good->db);
    g_free(good->folder);
    pf_unref(good->small);
    pf_unref(good->large);
}

PfLastGood *pf_last_good_new(const char *state_folder)
{
    PfLastGood *good = pf_new(PfLastGood, last_good_clear);
    good->db = state_folder ? pf_journal_db_new(state_folder) : NULL;
    good->folder = g_strdup(state_folder);
    good->forgotten_size = state_folder ? pf_state_forgotten_size(state_folder) : 0;
    good->small = pf_lru_new(state_folder ? PF_MIB : SIZE_MAX);
    good->large = pf_lru_new(state_folder ? 4 * PF_MAX_DATA : SIZE_MAX);
    return good;
}

void pf_last_good_keep(PfLastGood *good, const char *key, PfText *text)
{
    pf_auto(PfText) known = cached(good, key);
    if (known && (text ? text == known : is_absence(known)))
        return;
    pf_auto(PfText) value = text ? pf_ref(text) : pf_text_new("", 1);
    PF_LOCK(&good->changing);
    cache(good, key, value);
    if (good->db)
        save(good, key, value);
}

static GPtrArray *cached_entries(PfLastGood *good)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(pf_unref);
    pf_lru_collect(good->small, entries);
    pf_lru_collect(good->large, entries);
    return entries;
}

static void uncache(PfLastGood *good, const char *key)
{
    pf_lru_remove(good->small, key);
    pf_lru_remove(good->large, key);
}

/* After a forget, only the disk knows which values are left. */
static void notice_forget(PfLastGood *good)
{
    uint64_t size = good->db ? pf_state_forgotten_size(good->folder) : 0;
    if (size == good->forgotten_size)
        return;
    PF_LOCK(&good->changing);
    g_autoptr(GPtrArray) entries = cached_entries(good);
    PF_EACH (Entry, entry, entries)
        uncache(good, entry->key);
    good->forgotten_size = size;
}

bool pf_last_good_recall(PfLastGood *good, const char *key, PfText **text)
{
    notice_forget(good);
    pf_auto(PfText) value = cached(good, key);
    if (!value && good->db) {
        PF_LOCK(&good->changing);
        if (!(value = cached(good, key)) && (value = load(good->db, key)))
            cache(good, key, value);
    }
    *text = value && !is_absence(value) ? pf_ref(value) : NULL;
    return value;
}

GPtrArray *pf_last_good_keys(PfLastGood *good, const char *prefix)
{
    GPtrArray *keys = pf_strings_new();
    g_autoptr(GPtrArray) entries = cached_entries(good);
    PF_EACH (Entry, entry, entries)
        if (g_str_has_prefix(entry->key, prefix))
            g_ptr_array_add(keys, g_strdup(entry->key));
    if (good->db) {
        pf_db_begin(good->db, PF_DB_READ);
        sqlite3_stmt *row = pf_db_query(good->db, "SELECT key" WITH_PREFIX, "s", prefix);
        while (pf_db_step(good->db, row))
            g_ptr_array_add(keys, g_strdup(pf_db_string(row, 0)));
        pf_db_end(good->db, NULL);
    }
    pf_strings_sort_unique(keys);
    return keys;
}

void pf_last_good_drop(PfLastGood *good, const char *prefix)
{
    PF_LOCK(&good->changing);
    g_autoptr(GPtrArray) keys = pf_last_good_keys(good, prefix);
    if (good->db && keys->len) {
        pf_db_begin(good->db, PF_DB_WRITE);
        pf_db_run(good->db, "DELETE" WITH_PREFIX, "s", prefix);
        if (pf_db_end(good->db, NULL))
            good->stale_file = true;
    }
    PF_EACH (char, key, keys)
        uncache(good, key);
}

bool pf_last_good_erase(PfLastGood *good, const PfNeedle *needle, int64_t *count, GError **error)
{
    pf_db_begin(good->db, PF_DB_WRITE);
    pf_db_run(good->db, "DELETE FROM kept WHERE holds(key, ?1) OR holds(value, ?1)", "n", needle);
    *count = pf_db_changed(good->db);
    return pf_db_end(good->db, error) && pf_db_scrub(good->db, error);
}

/* Any id that is read gets a router's keys stored, so only the newest of those stay. */
static void prune(PfLastGood *good)
{
    pf_db_begin(good->db, PF_DB_WRITE);
    /* The first time, scrub what a crash or an older version may have left. */
    if (!good->prune_at) {
        good->stale_log = true;
        if (pf_db_run(good->db, "PRAGMA freelist_count", ""))
            good->stale_file = true;
    }
    pf_db_run(good->db,
              "DELETE FROM kept WHERE key GLOB 'keys *'"
              "  AND id < (SELECT id FROM kept ORDER BY id DESC LIMIT 1 OFFSET ?)",
              "i", MAX_AGENT_KEYS);
    if (pf_db_end(good->db, NULL))
        good->prune_at = pf_now() + PRUNE_EVERY;
}

void pf_last_good_tidy(PfLastGood *good)
{
    if (!good->db)
        return;
    if (pf_now() >= good->prune_at)
        prune(good);
    scrub(good);
    pf_db_free_cache(good->db);
}

void pf_last_good_problems(PfLastGood *good, GPtrArray *problems)
{
    scrub(good);
    if (good->db)
        pf_journal_db_problems(good->db, problems);
}
