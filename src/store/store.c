#include "store/store.h"

#include "base/io.h"
#include "base/path.h"
#include "rules/edit.h"

#define LOCK_PATIENCE (10 * PF_SECOND)
#define RETRY_PATIENCE (3 * PF_SECOND) /* outlasts a save that an editor has abandoned */

struct PfStore {
    char *home;
    PfSources *sources;
    PfJournal *journal;
    _Atomic int64_t commits;

    pthread_mutex_t writing; /* lets this process's writers take turns; no reader needs it */
    pthread_mutex_t lock;    /* guards the next two */
    PfRevision *latest;
    PfRules *written; /* what we last wrote to the file and the journal, to spare a parse */
};

/* One try at a change. */
typedef struct {
    PfStore *store;
    PfRevision *expected;
    bool overtaken;      /* the file changed under it, so it starts again */
    GPtrArray *way_back; /* if it failed with the new rules in the file: PfDeltas to the old */
} Attempt;

static void store_clear(void *data)
{
    PfStore *store = data;
    g_free(store->home);
    pf_unref(store->latest);
    pf_unref(store->written);
    pf_unref(store->sources);
    pf_unref(store->journal);
}

PfStore *pf_store_new(const char *home, PfSources *sources, PfJournal *journal)
{
    PfStore *store = pf_new(PfStore, store_clear);
    store->home = g_strdup(home);
    store->sources = pf_ref(sources);
    store->journal = pf_ref(journal);
    return store;
}

int64_t pf_store_commits(const PfStore *store)
{
    return store->commits;
}

static void revision_clear(void *data)
{
    PfRevision *revision = data;
    pf_unref(revision->rules);
    g_clear_error(&revision->fault);
    pf_unref(revision->inputs);
}

bool pf_revision_holds(const PfRevision *revision)
{
    return pf_inputs_hold(revision->inputs);
}

/* The rules as the journal last saw them. `*seen` is false if it never has. */
static PfRules *recall(PfStore *store, bool *seen, GError **error)
{
    g_autoptr(GPtrArray) deltas = pf_journal_rules(store->journal, seen, error);
    if (!deltas || !pf_rule_check_names(deltas, error))
        return NULL;
    pf_auto(PfRules) none = pf_rules_empty();
    return pf_rules_apply(none, deltas);
}

static PfRules *parse(PfStore *store, PfRevision *revision, GError **error)
{
    PfFile *file = revision->file;
    const char *name = pf_path_shorten(store->home, file->path);
    {
        PF_LOCK(&store->lock);
        revision->in_journal = store->written && pf_rules_text(store->written) == file->bytes;
        if (revision->in_journal)
            return pf_ref(store->written);
        pf_replace(&store->written, NULL);
    }
    PfText *text = pf_file_decoded(file, error);
    g_prefix_error(error, "%s: ", name);
    return text ? pf_rules_parse(name, text, error) : NULL;
}

static void fall_back(PfStore *store, PfRevision *revision, const PfRevision *previous)
{
    bool seen = previous && previous->rules;
    pf_auto(PfRules) good = seen             ? pf_ref(previous->rules)
                            : store->journal ? recall(store, &seen, NULL)
                                             : NULL;
    revision->rules = seen ? pf_ref(good) : NULL;
    /* A home needs no rules file, but one that had rules does not lose them by accident. */
    if (revision->missing && !revision->named &&
        (!revision->rules || !pf_rules_count(revision->rules))) {
        g_clear_error(&revision->fault);
        pf_set(&revision->rules, pf_rules_empty(), pf_unref);
    }
}

static PfRevision *latest(PfStore *store)
{
    PF_LOCK(&store->lock);
    return pf_ref(store->latest);
}

PfRevision *pf_store_load(PfStore *store, const char *path, bool named)
{
    pf_auto(PfRevision) previous = latest(store);
    if (previous && previous->named == named && g_str_equal(previous->file->path, path) &&
        pf_revision_holds(previous))
        return g_steal_pointer(&previous);

    PfRevision *revision = pf_new(PfRevision, revision_clear);
    revision->inputs = pf_inputs_new(store->sources);
    revision->file = pf_inputs_read(revision->inputs, path, PF_READ_DATA);
    revision->named = named;
    revision->missing = pf_file_is_missing(revision->file);
    revision->rules = parse(store, revision, &revision->fault);
    if (!revision->rules)
        fall_back(store, revision, previous);
    PF_LOCK(&store->lock);
    pf_replace(&store->latest, revision);
    return revision;
}

static bool log_difference(PfStore *store, const PfRevision *revision, GError **error)
{
    bool seen;
    pf_auto(PfRules) before = recall(store, &seen, error);
    if (!before)
        return false;
    g_autoptr(GPtrArray) deltas = pf_rules_diff(before, revision->rules);
    PfJournalEntry entry = {
        .time_ms = pf_wall_time() / PF_MS,
        .via = seen ? "outside edit" : NULL,
        .resumes = -1,
        .deltas = deltas,
        .to = pf_rules_fingerprint(revision->rules),
        .complete = true,
    };
    return pf_journal_add(store->journal, &entry, error);
}

static bool update_journal(PfStore *store, PfRevision *revision, bool locked, GError **error)
{
    uint64_t fingerprint;
    bool seen;
    if (revision->fault || !store->journal)
        return true;
    if (!pf_journal_fingerprint(store->journal, &fingerprint, &seen, error))
        return false;
    /* Two daemons that were given one state must not undo each other's entries for ever. */
    if (seen && (revision->in_journal ? fingerprint != PF_JOURNAL_BEHIND
                                      : fingerprint == pf_rules_fingerprint(revision->rules))) {
        revision->in_journal = true;
        return true;
    }

    /* Without the lock, this could be a change of ours whose writer is about to log it. */
    pf_autofd int lock = locked ? -1 : pf_io_lock_folder_of(revision->file->real, 0, error);
    if (!locked && lock < 0)
        return false;
    pf_sources_sync(store->sources);
    if (!pf_revision_holds(revision))
        return true;
    revision->in_journal = log_difference(store, revision, error);
    return revision->in_journal;
}

void pf_store_log_outside_edit(PfStore *store, PfRevision *revision)
{
    update_journal(store, revision, false, NULL);
}

/* Editors do not take our lock, so this is the last check before the rename. */
static bool is_still_expected(void *data, GError **error)
{
    Attempt *attempt = data;
    pf_sources_sync(attempt->store->sources);
    attempt->overtaken = !pf_inputs_hold_settled(attempt->expected->inputs);
    return !attempt->overtaken ||
           pf_fail(error, PF_ERROR_BUSY, "%s is being written by another program; try again",
                   attempt->expected->file->path);
}

static bool write_rules(Attempt *attempt, PfRules *rules, PfJournalEntry entry, GError **error)
{
    PfStore *store = attempt->store;
    const PfFile *file = attempt->expected->file;
    PfText *text = pf_rules_text(rules);
    if (text->len > PF_MAX_DATA)
        return pf_fail(error, PF_ERROR_TOO_BIG, "the rules would be over the limit of %zu MiB",
                       PF_MAX_DATA / PF_MIB);
    if (!store->commits++)
        pf_io_remove_leftovers(file->real);
    if (!pf_io_replace(file->real, text, (PfReplace){true, is_still_expected, attempt}, error))
        return false;
    pf_sources_expect(store->sources, file->path, text);
    bool synced = pf_io_sync_name(file->real, error);
    if (!synced)
        attempt->way_back = pf_rules_diff(rules, attempt->expected->rules);

    /* If this fails, the change is logged later as an outside edit. */
    entry.time_ms = pf_wall_time() / PF_MS;
    entry.from = pf_rules_fingerprint(attempt->expected->rules);
    entry.to = pf_rules_fingerprint(rules);
    if (store->journal && pf_journal_add(store->journal, &entry, NULL)) {
        PF_LOCK(&store->lock);
        pf_replace(&store->written, rules);
    }
    return synced;
}

static GPtrArray *try_once(Attempt *attempt, const PfRevision *start, PfChange *change,
                           GError **error)
{
    PfStore *store = attempt->store;
    pf_auto(PfRevision) before = pf_store_load(store, start->file->path, start->named);
    pf_autofd int lock = pf_io_lock_folder_of(before->file->real, LOCK_PATIENCE, error);
    if (lock < 0)
        return NULL;
    pf_sources_sync(store->sources);
    pf_auto(PfRevision) now = attempt->expected =
        pf_store_load(store, start->file->path, start->named);
    if (now->fault && (!now->missing || !now->rules))
        return pf_fail_null(error, PF_ERROR_FAILED, "%s; mend the file before changing rules",
                            now->fault->message);
    if (!now->in_journal &&
        !update_journal(store, now, true, change->needs_journal ? error : NULL) &&
        change->needs_journal)
        return NULL;

    g_autoptr(GPtrArray) deltas = change->plan(now->rules, &change->entry, change->data, error);
    if (!deltas || change->dry_run)
        return g_steal_pointer(&deltas);
    change->entry.deltas = deltas;
    if (!deltas->len && !now->fault)
        return is_still_expected(attempt, error) ? g_steal_pointer(&deltas) : NULL;
    pf_auto(PfRules) rules = pf_rules_apply(now->rules, deltas);
    return write_rules(attempt, rules, change->entry, error) ? g_steal_pointer(&deltas) : NULL;
}

static GPtrArray *plan_way_back(const PfRules *rules, PfJournalEntry *entry, void *data,
                                GError **error)
{
    const GPtrArray *way_back = data;
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_RESTORE, way_back);
    for (guint i = 0; i < way_back->len; i++)
        edits[i].expected = ((PfDelta *)way_back->pdata[i])->before;
    entry->resumes = -1;
    return pf_edits_resolve(rules, edits, way_back->len, error);
}

/* A refused change must not stay in force. In the journal, the two cancel out as one batch. */
static void take_back(PfStore *store, const PfRevision *start, const PfChange *refused,
                      GPtrArray *way_back)
{
    Attempt attempt = {store};
    PfChange change = {plan_way_back, way_back, refused->entry};
    GPtrArray *deltas = try_once(&attempt, start, &change, NULL);
    g_clear_pointer(&deltas, g_ptr_array_unref);
    g_clear_pointer(&attempt.way_back, g_ptr_array_unref);
}

GPtrArray *pf_store_commit(PfStore *store, const PfRevision *start, PfChange *change,
                           GError **error)
{
    int64_t deadline = pf_now() + RETRY_PATIENCE;
    PF_LOCK(&store->writing);
    for (;; pf_sleep(PF_MS)) {
        Attempt attempt = {store};
        g_autoptr(GError) failure = NULL;
        GPtrArray *deltas = try_once(&attempt, start, change, &failure);
        g_autoptr(GPtrArray) way_back = attempt.way_back;
        if (failure && attempt.overtaken && pf_now() < deadline)
            continue;
        if (way_back)
            take_back(store, start, change, way_back);
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return deltas;
    }
}
