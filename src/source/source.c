#include "source/source.h"

#include "source/observation.h"
#include "source/remote.h"

#define SAVE_PATIENCE (250 * PF_MS)
#define STILL_POLL (25 * PF_MS)
#define IDLE_LIFE (30 * PF_SECOND)
#define ENTRY_WEIGHT ((size_t)4096) /* stands for an entry's memory and its watches */
#define LEAST_SWEEP (16 * PF_MIB)

typedef struct {
    pthread_mutex_t lock; /* guards all below; held for a whole read, which its waiters share */
    PfObservation *last;  /* the last whole version */
    PfText *expected;
    PfFile *unreported; /* what the last tidy found in the file, if no event had told of it */
    int64_t used;
    uint64_t freeze; /* the one during which `last` was checked, or 0 */
} Entry;

struct PfSources {
    PfWatcher *watcher;
    _Atomic uint64_t freeze; /* a number for the present freeze, or 0 */
    _Atomic size_t added;    /* weight that a sweep might free */
    pthread_mutex_t lock;    /* guards all below */
    GHashTable *entries[PF_READ_LISTING + 1];
    size_t held; /* weight that was held at the last sweep */
};

struct PfInputs {
    PfSources *sources;
    GPtrArray *files;
    _Atomic uint64_t good_at; /* the watcher's epoch at which all were known to hold */
};

typedef enum {
    WATCHED,   /* a change will move the epoch */
    UNWATCHED, /* must be observed again each time */
    OUTDATED,  /* a newer version is being saved, or its file system is hung */
} Freshness;

static void entry_clear(void *data)
{
    Entry *entry = data;
    pf_unref(entry->last);
    pf_unref(entry->expected);
    pf_unref(entry->unreported);
}

static void sources_clear(void *data)
{
    PfSources *sources = data;
    for (size_t i = 0; i < G_N_ELEMENTS(sources->entries); i++)
        g_hash_table_unref(sources->entries[i]);
    pf_unref(sources->watcher);
}

PfSources *pf_sources_new(bool watch)
{
    PfSources *sources = pf_new(PfSources, sources_clear);
    sources->watcher = pf_watcher_new(watch);
    for (size_t i = 0; i < G_N_ELEMENTS(sources->entries); i++)
        sources->entries[i] = pf_table_new(pf_unref);
    return sources;
}

void pf_sources_sync(PfSources *sources)
{
    pf_watcher_drain(sources->watcher);
}

uint64_t pf_sources_epoch(PfSources *sources)
{
    return pf_watcher_epoch(sources->watcher);
}

void pf_sources_wait(PfSources *sources, int64_t duration)
{
    pf_watcher_wait(sources->watcher, duration);
}

void pf_sources_problems(PfSources *sources, GPtrArray *problems)
{
    pf_remote_problems(problems);
}

void pf_sources_freeze(PfSources *sources, bool frozen)
{
    sources->freeze = frozen ? pf_serial() : 0;
}

static size_t weight_of(const PfObservation *seen)
{
    return ENTRY_WEIGHT + (seen && seen->file->bytes ? seen->file->bytes->len : 0);
}

/* An entry stays while anyone holds its file, since its watches are what they rely on. */
static void sweep(PfSources *sources, int64_t used_before)
{
    sources->held = 0;
    sources->added = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sources->entries); i++) {
        GHashTableIter iter;
        Entry *entry;
        g_hash_table_iter_init(&iter, sources->entries[i]);
        while (g_hash_table_iter_next(&iter, NULL, (void **)&entry)) {
            if (pf_is_shared(entry))
                continue;
            if (entry->last && pf_is_shared(entry->last->file))
                sources->held += weight_of(entry->last);
            else if (entry->used > used_before)
                sources->added += weight_of(entry->last);
            else
                g_hash_table_iter_remove(&iter);
        }
    }
}

static Entry *entry_for(PfSources *sources, const char *path, PfReadKind kind)
{
    PF_LOCK(&sources->lock);
    Entry *entry = g_hash_table_lookup(sources->entries[kind], path);
    if (!entry) {
        if (sources->added > MAX(sources->held, LEAST_SWEEP))
            sweep(sources, INT64_MAX);
        entry = pf_new(Entry, entry_clear);
        g_hash_table_insert(sources->entries[kind], g_strdup(path), entry);
    }
    return pf_ref(entry);
}

void pf_sources_expect(PfSources *sources, const char *path, PfText *bytes)
{
    pf_auto(Entry) entry = entry_for(sources, path, PF_READ_DATA);
    PF_LOCK(&entry->lock);
    pf_replace(&entry->expected, bytes);
}

static void adopt(PfSources *sources, Entry *entry, PfObservation *seen)
{
    if (entry->last && pf_file_equal(entry->last->file, seen->file))
        pf_replace(&seen->file, entry->last->file);
    else
        sources->added += weight_of(seen);
    pf_replace(&entry->last, seen);
    pf_replace(&entry->expected, NULL);
}

static GPtrArray *entries_where(PfSources *sources, bool (*wanted)(const PfObservation *seen))
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(pf_unref);
    for (PfReadKind kind = PF_READ_SOURCE; kind <= PF_READ_DATA; kind++) {
        GHashTableIter iter;
        Entry *entry;
        g_hash_table_iter_init(&iter, sources->entries[kind]);
        while (g_hash_table_iter_next(&iter, NULL, (void **)&entry))
            if (!pf_is_shared(entry) && entry->last && wanted(entry->last))
                g_ptr_array_add(entries, pf_ref(entry));
    }
    return entries;
}

static void catch_up(PfSources *sources, Entry *entry)
{
    PF_LOCK(&entry->lock);
    const PfFile *had = entry->last->file;
    pf_auto(PfObservation) seen = pf_observe(sources->watcher, had->path, had->kind, entry->last,
                                             entry->expected ? entry->expected : had->bytes);
    if (!seen->partial && !seen->unanswered && !pf_file_is_missing(seen->file))
        adopt(sources, entry, seen);
}

static bool may_be_mapped(const PfObservation *seen)
{
    return seen->file->bytes && pf_observation_holds(seen) &&
           (pf_observation_needs_count(seen) || pf_observation_is_open(seen));
}

/* Nothing tells when an edit through a mapping ends, so it counts once two tidies find the same. */
static void check_mapped(PfSources *sources, Entry *entry, const PfWriters *writers)
{
    PF_LOCK(&entry->lock);
    const PfObservation *had = entry->last;
    if (!may_be_mapped(had))
        return;
    if (pf_observation_needs_count(had) && writers)
        pf_observation_count_writers(had, writers);
    if (!pf_observation_is_open(had))
        return;
    pf_auto(PfObservation) seen =
        pf_observe(sources->watcher, had->file->path, had->file->kind, had, had->file->bytes);
    bool differs = !seen->unanswered && !pf_file_equal(seen->file, had->file);
    if (differs && entry->unreported && pf_file_equal(seen->file, entry->unreported))
        pf_observation_break(had);
    pf_replace(&entry->unreported, differs ? seen->file : NULL);
}

static bool needs_count(const PfObservation *seen)
{
    return may_be_mapped(seen) && pf_observation_needs_count(seen);
}

void pf_sources_tidy(PfSources *sources)
{
    pf_watcher_drain(sources->watcher);
    pthread_mutex_lock(&sources->lock);
    sweep(sources, pf_now() - IDLE_LIFE);
    g_autoptr(GPtrArray) entries = entries_where(sources, pf_observation_is_superseded);
    g_autoptr(GPtrArray) uncounted = entries_where(sources, needs_count);
    bool search = uncounted->len;
    g_ptr_array_set_size(uncounted, 0); /* entries_where() skips those that are held */
    g_autoptr(GPtrArray) mapped = entries_where(sources, may_be_mapped);
    pthread_mutex_unlock(&sources->lock);
    PF_EACH (Entry, entry, entries)
        catch_up(sources, entry);
    pf_auto(PfWriters) writers = search ? pf_writers_find(true) : NULL;
    PF_EACH (Entry, entry, mapped)
        check_mapped(sources, entry, writers);
}

/* Leaves the earlier version in force. With none, the result is an error, never half a file. */
static void give_up(PfSources *sources, Entry *entry, PfObservation *seen)
{
    if (!entry->last && seen->unanswered) {
        adopt(sources, entry, seen);
    } else if (!entry->last) {
        pf_replace(&seen->file->bytes, NULL);
        g_clear_error(&seen->file->error);
        pf_error_set(&seen->file->error, PF_ERROR_BUSY, "is still being written");
        adopt(sources, entry, seen);
    }
    entry->last->watched = false;
    entry->last->settled = false;
}

static PfFile *current(PfSources *sources, const char *path, PfReadKind kind, Freshness *freshness);

static bool was_read(PfSources *sources, const char *path)
{
    PF_LOCK(&sources->lock);
    return g_hash_table_contains(sources->entries[PF_READ_SOURCE], path);
}

/* Whether a prompt file that has left the listing of `folder` was only away for a save. */
static bool has_come_back(PfSources *sources, const char *folder, const PfText *before,
                          const PfText *now)
{
    g_auto(GStrv) names = pf_text_equal(before, now) ? NULL : g_strsplit(before->str, "/", -1);
    const char *rest = now->str;
    PF_EACH_STRING (name, names) {
        g_autofree char *listed = g_strconcat(name, "/", NULL);
        while (*rest && strcmp(rest, listed) < 0) /* both lists are sorted */
            rest = strchr(rest, '/') + 1;
        g_autofree char *path =
            *name && !g_str_has_prefix(rest, listed) ? g_build_filename(folder, name, NULL) : NULL;
        pf_auto(PfFile) file = path && was_read(sources, path)
                                   ? current(sources, path, PF_READ_SOURCE, &(Freshness){0})
                                   : NULL;
        if (file && !pf_file_is_missing(file))
            return true;
    }
    return false;
}

static Freshness refresh(PfSources *sources, Entry *entry, const char *path, PfReadKind kind,
                         int64_t asked)
{
    PfText *had = entry->last ? entry->last->file->bytes : NULL;
    pf_auto(PfObservation) seen = NULL;
    for (int64_t pause = 50;; pause = MIN(pause + pause / 8, 2 * PF_MS)) {
        /* The last attempt lives until this one has its marks, so that no event is missed. */
        pf_auto(PfObservation) previous = seen;
        seen = pf_observe(sources->watcher, path, kind, entry->last,
                          entry->expected ? entry->expected : had);
        /* Editors rename a file away before they write the new one. */
        bool vanished = had && pf_file_is_missing(seen->file);
        if (kind == PF_READ_LISTING && had && seen->file->bytes &&
            pf_now() < asked + SAVE_PATIENCE &&
            has_come_back(sources, path, had, seen->file->bytes))
            continue;
        /* If `partial` is a guess, the save may be over and the old version stale: wait longer. */
        int64_t deadline = seen->guessed ? asked + PF_STILL_TIME + 2 * STILL_POLL
                                         : MIN(asked, seen->since) + SAVE_PATIENCE;
        bool waited = pf_now() >= deadline;
        if (seen->unanswered || (seen->partial && waited)) {
            give_up(sources, entry, seen);
            return OUTDATED;
        }
        if (!seen->partial && (!vanished || waited)) {
            adopt(sources, entry, seen);
            return seen->watched ? WATCHED : UNWATCHED;
        }
        pf_sleep((seen->guessed ? STILL_POLL : pause));
        pf_watcher_drain(sources->watcher);
    }
}

/* The folder that `path` lies in, which is observed once in each freeze. */
static PfObservation *frozen_folder(PfSources *sources, const char *path, uint64_t freeze)
{
    g_autofree char *parent = g_path_get_dirname(path);
    pf_auto(Entry) entry = entry_for(sources, parent, PF_READ_PLACE);
    PF_LOCK(&entry->lock);
    if (entry->freeze != freeze) {
        entry->used = pf_now();
        refresh(sources, entry, parent, PF_READ_PLACE, entry->used);
        entry->freeze = freeze;
    }
    return pf_ref(entry->last);
}

static PfFile *current(PfSources *sources, const char *path, PfReadKind kind, Freshness *freshness)
{
    int64_t asked = pf_now();
    uint64_t freeze = sources->freeze;
    pf_auto(PfObservation) folder =
        freeze && kind == PF_READ_SOURCE ? frozen_folder(sources, path, freeze) : NULL;
    pf_auto(Entry) entry = entry_for(sources, path, kind);
    PF_LOCK(&entry->lock);
    entry->used = asked;
    *freshness = entry->last && pf_observation_holds(entry->last) ? WATCHED : UNWATCHED;
    if (entry->last && (*freshness == WATCHED || (freeze && entry->freeze == freeze)))
        return pf_ref(entry->last->file);

    pf_auto(PfObservation) missing =
        folder && !entry->last ? pf_observe_missing(folder, path) : NULL;
    if (missing)
        adopt(sources, entry, missing);
    else
        *freshness = refresh(sources, entry, path, kind, asked);
    entry->freeze = *freshness == OUTDATED ? 0 : freeze;
    return pf_ref(entry->last->file);
}

static void inputs_clear(void *data)
{
    PfInputs *inputs = data;
    g_ptr_array_unref(inputs->files);
    pf_unref(inputs->sources);
}

PfInputs *pf_inputs_new(PfSources *sources)
{
    PfInputs *inputs = pf_new(PfInputs, inputs_clear);
    inputs->sources = pf_ref(sources);
    inputs->files = g_ptr_array_new_with_free_func(pf_unref);
    inputs->good_at = pf_watcher_epoch(sources->watcher);
    return inputs;
}

PfInputs *pf_inputs_union(const PfInputs *a, const PfInputs *b)
{
    PfInputs *both = pf_inputs_new(a->sources);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 2; i++)
        PF_EACH (PfFile, file, (i ? b : a)->files)
            if (g_hash_table_add(seen, file))
                g_ptr_array_add(both->files, pf_ref(file));
    both->good_at = 0;
    return both;
}

PfFile *pf_inputs_read(PfInputs *inputs, const char *path, PfReadKind kind)
{
    Freshness freshness;
    PfFile *file = current(inputs->sources, path, kind, &freshness);
    g_ptr_array_add(inputs->files, file);
    if (freshness != WATCHED)
        inputs->good_at = 0;
    return file;
}

static bool hold(PfInputs *inputs, Freshness worst)
{
    uint64_t epoch = pf_watcher_epoch(inputs->sources->watcher);
    if (inputs->good_at == epoch)
        return true;
    bool watched = true;
    PF_EACH (PfFile, file, inputs->files) {
        Freshness freshness;
        pf_auto(PfFile) now = current(inputs->sources, file->path, file->kind, &freshness);
        if (now != file || freshness > worst)
            return false;
        watched &= freshness == WATCHED;
    }
    if (watched)
        inputs->good_at = epoch;
    return true;
}

bool pf_inputs_hold(PfInputs *inputs)
{
    return hold(inputs, OUTDATED);
}

bool pf_inputs_hold_settled(PfInputs *inputs)
{
    return hold(inputs, UNWATCHED);
}

const GPtrArray *pf_inputs_files(const PfInputs *inputs)
{
    return inputs->files;
}

PfSources *pf_inputs_sources(const PfInputs *inputs)
{
    return inputs->sources;
}
