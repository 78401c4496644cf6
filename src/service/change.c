/* The one way that rules change: lock, reread, write, and journal. */
#include "base/closer.h"
#include "base/io.h"
#include "service/state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#define PATIENCE (10 * PF_SECOND)

/* One change under way. Either `edits` or `undo` says what it is. */
typedef struct {
    PfService *service;
    PfCaller caller;
    const PfEdit *edits;
    size_t count;
    bool undo;
    int64_t to; /* negative for one step back */

    /* Of the latest attempt. */
    PfRulebook *book; /* what it is being made to */
    int64_t reaches;  /* the change that an undo goes back to */
    GPtrArray *deltas;
    PfRules *rules; /* what it comes to */
    bool overtaken; /* the file changed under it, so it starts again */
} Change;

/* Processes share the journal, so a count would not do. */
int64_t pf_batch_new(void)
{
    int64_t batch = 0;
    return getrandom(&batch, sizeof batch, 0) > 0 ? batch : 0;
}

static GPtrArray *plan(Change *change, GError **error)
{
    if (!change->undo)
        return pf_edits_resolve(change->book->rules, change->edits, change->count, error);
    change->reaches = change->to;
    g_autoptr(GPtrArray) past =
        pf_journal_rewind(change->service->journal, &change->reaches, error);
    if (!past || !pf_rule_check_names(past, error))
        return NULL;
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_RESTORE, past);
    return pf_edits_resolve(change->book->rules, edits, past->len, error);
}

/* Editors do not take our lock, so this is the last look before the rename. */
static bool is_undisturbed(void *data, GError **error)
{
    Change *change = data;
    pf_sources_sync(change->service->sources);
    change->overtaken = !pf_inputs_hold_settled(change->book->inputs);
    return !change->overtaken ||
           pf_fail(error, PF_ERROR_BUSY, "%s is being written by another program; try again",
                   change->book->path);
}

/* Looking a name up rereads the user database, and nearly every change is by the same user. */
static const char *user_name(PfService *service, uid_t uid)
{
    if (!service->changer || service->changer_uid != uid) {
        char buffer[4096];
        struct passwd entry;
        struct passwd *user = NULL;
        getpwuid_r(uid, &entry, buffer, sizeof buffer, &user);
        g_free(service->changer);
        service->changer = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        service->changer_uid = uid;
    }
    return service->changer;
}

static void append_program(GString *way, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", pid);
    pf_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char name[64] = "";
    if (fd >= 0 && read(fd, name, sizeof name - 1) > 0)
        g_string_append_printf(way, " (%s)", g_strchomp(name));
}

static char *describe_way(const Change *change)
{
    GString *way = g_string_new(change->caller.via);
    if (change->caller.pid)
        append_program(way, change->caller.pid);
    if (change->undo)
        g_string_append_printf(way, " undo to %" PRId64, change->reaches);
    return g_string_free(way, false);
}

/* If this fails, the change is logged later as an outside edit. */
static void journal(const Change *change)
{
    PfService *service = change->service;
    g_autofree char *via = describe_way(change);
    PfJournalEntry entry = {
        .time_ms = pf_wall_time() / PF_MS,
        .who = user_name(service, change->caller.uid),
        .via = via,
        .batch = change->caller.batch,
        .resumes = change->undo && change->to < 0 ? change->reaches : -1,
        .deltas = change->deltas,
        .from = pf_rules_fingerprint(change->book->rules),
        .to = pf_rules_fingerprint(change->rules),
    };
    if (!pf_journal_add(service->journal, &entry, NULL))
        return;
    PF_LOCK(&service->lock);
    pf_replace(&service->written, change->rules);
}

static bool replace(Change *change, GError **error)
{
    const PfRulebook *book = change->book;
    PfText *text = pf_rules_text(change->rules);
    if (text->len > PF_MAX_DATA)
        return pf_fail(error, PF_ERROR_TOO_BIG, "the rules would be over the limit of %zu MiB",
                       PF_MAX_DATA / PF_MIB);
    if (!change->service->changes++)
        pf_io_remove_leftovers(book->file->real);
    if (!pf_io_replace(book->file->real, text, (PfReplace){true, is_undisturbed, change}, error))
        return false;
    pf_sources_expect(change->service->sources, book->path, text);
    return true;
}

/* If it fails with the new rules in the file, `*stranded` gets the PfDeltas that lead back. */
static GPtrArray *attempt(Change *change, GPtrArray **stranded, GError **error)
{
    PfService *service = change->service;
    pf_auto(PfWorld) before = pf_world_require(service, error);
    pf_autofd int lock = before ? pf_rulebook_lock(before->book, PATIENCE, error) : -1;
    pf_auto(PfWorld) world = lock >= 0 ? pf_world_require(service, error) : NULL;
    if (!world)
        return NULL;
    PfRulebook *book = change->book = world->book;
    if (book->fault && !book->missing)
        return pf_fail_null(error, PF_ERROR_FAILED, "%s; mend the file before changing rules",
                            book->fault->message);
    if (!book->journalled &&
        !pf_rulebook_journal(service, book, true, change->undo ? error : NULL) && change->undo)
        return NULL;

    g_autoptr(GPtrArray) deltas = change->deltas = plan(change, error);
    if (!deltas || change->caller.dry_run)
        return g_steal_pointer(&deltas);
    if (!deltas->len && !book->fault)
        return is_undisturbed(change, error) ? g_steal_pointer(&deltas) : NULL;
    pf_auto(PfRules) rules = change->rules = pf_rules_apply(book->rules, deltas);
    /* Held open, so that the writer does not wait for the rename to free it. */
    pf_autofd int old = open(book->file->real, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (!replace(change, error))
        return NULL;
    bool synced = pf_io_sync_name(book->file->real, error);
    pf_close_aside(g_steal_fd(&old));
    journal(change);
    if (synced)
        return g_steal_pointer(&deltas);
    if (stranded)
        *stranded = pf_rules_diff(rules, book->rules);
    return NULL;
}

/* A refused change must not stay in force. In the journal, the two cancel out as one batch. */
static void take_back(const Change *refused, const GPtrArray *way_back)
{
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_RESTORE, way_back);
    for (guint i = 0; i < way_back->len; i++)
        edits[i].expected = ((PfDelta *)way_back->pdata[i])->before;
    Change change = {refused->service, refused->caller, .edits = edits, .count = way_back->len};
    GPtrArray *deltas = attempt(&change, NULL, NULL);
    g_clear_pointer(&deltas, g_ptr_array_unref);
}

static GPtrArray *commit(Change *change, GError **error)
{
    int64_t deadline = pf_now() + 3 * PF_SECOND; /* outlasts an abandoned save */
    change->caller.batch = change->caller.batch ? change->caller.batch : pf_batch_new();
    PF_LOCK(&change->service->changing);
    for (;; pf_sleep(PF_MS)) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(GPtrArray) stranded = NULL;
        change->overtaken = false;
        GPtrArray *deltas = attempt(change, &stranded, &failure);
        if (failure && change->overtaken && pf_now() < deadline)
            continue;
        if (stranded)
            take_back(change, stranded);
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return deltas;
    }
}

GPtrArray *pf_service_change_rules(PfService *service, const PfCaller *caller, const PfEdit *edits,
                                   size_t count, GError **error)
{
    if (!pf_service_check_caller(service, caller, error) ||
        !pf_check_edits(service, caller, edits, count, error))
        return NULL;
    return commit(&(Change){service, *caller, .edits = edits, .count = count}, error);
}

GPtrArray *pf_service_undo(PfService *service, const PfCaller *caller, int64_t to, GError **error)
{
    if (!pf_service_check_caller(service, caller, error))
        return NULL;
    return commit(&(Change){service, *caller, .undo = true, .to = to}, error);
}

cJSON *pf_service_rule_log(PfService *service, int64_t limit, GError **error)
{
    return pf_service_ready(service, error) ? pf_journal_list(service->journal, limit, error)
                                            : NULL;
}
