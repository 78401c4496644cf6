/* Changes to the rules: edits, undo and dry runs, and how the journal names their author. */
#include "service/private.h"
#include "snapshot/compare.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <unistd.h>

typedef struct {
    const PfEdit *edits;
    size_t count;
} Edits;

typedef struct {
    PfJournal *journal;
    int64_t to; /* negative for one step back */
    const char *way;
    char *via; /* `way`, and the change that it reached */
} Undo;

static char *user_name(uid_t uid)
{
    char buffer[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &user);
    return user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
}

static char *describe_way(const PfCaller *caller)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", caller->pid);
    pf_autofd int fd = caller->pid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char name[64] = "";
    if (fd >= 0 && read(fd, name, sizeof name - 1) > 0)
        return g_strdup_printf("%s (%s)", caller->via, g_strchomp(name));
    return g_strdup(caller->via);
}

static GPtrArray *commit(PfService *service, const PfSnapshot *snapshot, const PfCaller *caller,
                         PfChange change, GError **error)
{
    g_autofree char *who = user_name(caller->uid);
    g_autofree char *via = describe_way(caller);
    change.entry = (PfJournalEntry){.who = who, .via = via, .resumes = -1};
    change.entry.batch = caller->batch ? caller->batch : pf_batch_new();
    change.dry_run = caller->dry_run;
    return pf_store_commit(service->store, pf_snapshot_revision(snapshot), &change, error);
}

bool pf_service_check_caller(const PfService *service, const PfCaller *caller, GError **error)
{
    if (service->options.read_only)
        return pf_fail(error, PF_ERROR_READ_ONLY, "the rules are frozen by --read-only");
    return pf_is_owner(caller->uid) ||
           pf_fail(error, PF_ERROR_DENIED, "only the owner of the mount changes rules");
}

static PfSnapshot *current(PfService *service, GError **error)
{
    return pf_loader_require(service->loader, PF_WAIT_FOR_NOTHING, error);
}

bool pf_service_check_rule_name(PfService *service, const char *name, GError **error)
{
    pf_auto(PfSnapshot) snapshot = current(service, error);
    return snapshot && pf_check_rule_name(snapshot, name, error);
}

PfRules *pf_service_rules(PfService *service, GError **error)
{
    pf_auto(PfSnapshot) snapshot = current(service, error);
    return snapshot ? pf_ref(pf_snapshot_rules(snapshot)) : NULL;
}

static GPtrArray *plan_edits(const PfRules *rules, PfJournalEntry *entry, void *data,
                             GError **error)
{
    const Edits *edits = data;
    return pf_edits_resolve(rules, edits->edits, edits->count, error);
}

GPtrArray *pf_service_change_rules(PfService *service, const PfCaller *caller, const PfEdit *edits,
                                   size_t count, GError **error)
{
    pf_auto(PfSnapshot) snapshot =
        pf_service_check_caller(service, caller, error) ? current(service, error) : NULL;
    if (!snapshot || !pf_authorize_edits(snapshot, caller, edits, count, error))
        return NULL;
    return commit(service, snapshot, caller, (PfChange){plan_edits, &(Edits){edits, count}}, error);
}

static GPtrArray *plan_undo(const PfRules *rules, PfJournalEntry *entry, void *data, GError **error)
{
    Undo *undo = data;
    int64_t reached = undo->to;
    g_autoptr(GPtrArray) past = pf_journal_rewind(undo->journal, &reached, error);
    if (!past || !pf_rule_check_names(past, error))
        return NULL;
    undo->way = undo->way ? undo->way : entry->via;
    pf_set(&undo->via, g_strdup_printf("%s undo to %" PRId64, undo->way, reached), g_free);
    entry->via = undo->via;
    entry->resumes = undo->to < 0 ? reached : -1;
    g_autofree PfEdit *edits = pf_edits_new(PF_EDIT_RESTORE, past);
    return pf_edits_resolve(rules, edits, past->len, error);
}

GPtrArray *pf_service_undo(PfService *service, const PfCaller *caller, int64_t to, GError **error)
{
    pf_auto(PfSnapshot) snapshot =
        pf_service_check_caller(service, caller, error) ? current(service, error) : NULL;
    Undo undo = {service->journal, to};
    PfChange change = {plan_undo, &undo, .needs_journal = true};
    GPtrArray *deltas = snapshot ? commit(service, snapshot, caller, change, error) : NULL;
    g_free(undo.via);
    return deltas;
}

cJSON *pf_service_rule_log(PfService *service, int64_t limit, GError **error)
{
    return pf_service_ready(service, error) ? pf_journal_list(service->journal, limit, error)
                                            : NULL;
}

cJSON *pf_service_preview(PfService *service, const PfCaller *caller, GPtrArray *deltas,
                          GError **error)
{
    pf_auto(PfSnapshot) now = pf_loader_require(service->loader, PF_WAIT_FOR_ROUTERS, error);
    if (!now)
        return NULL;
    pf_auto(PfRules) rules = pf_rules_apply(pf_snapshot_rules(now), deltas);
    pf_auto(PfSnapshot) then = pf_snapshot_with_rules(now, rules);
    g_autoptr(GPtrArray) failures = pf_strings_new();
    PfCompareOptions options = {.public_only = caller->confined, .each_agent = true};
    pf_service_freeze(service);
    g_autoptr(cJSON) report = pf_snapshots_compare(now, then, options, failures);
    pf_sources_freeze(service->home->sources, false); /* an MCP server goes on */
    if (failures->len)
        return pf_fail_null(error, PF_ERROR_FAILED, "%s", (char *)failures->pdata[0]);
    return g_steal_pointer(&report);
}
