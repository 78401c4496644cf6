#include "fs/views.h"

#include "fs/metrics.h"
#include "fs/turnfiles.h"
#include "rules/lines.h"

#include <inttypes.h>
#include <unistd.h>

#define RECORD_ENDING ".jsonl"
#define EXPLAIN_COLUMNS 80

static PfPrompt *prompt_at(const PfPlace *place, GError **error)
{
    if (!pf_service_check_reader(place->pid, error))
        return NULL;
    return place->session ? pf_session_prompt(pf_service_sessions(place->fs->service),
                                              pf_session_key(place), error)
                          : pf_service_prompt(place->fs->service, place->agent, error);
}

PfVersion *pf_view_prompt(const PfPlace *place, GError **error)
{
    int64_t began = pf_now();
    PfPrompt *prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    const PfBuild *build = prompt->build;
    return pf_version_take((PfVersion){pf_ref(build->text), prompt, build->hash, prompt->changed,
                                       .took = pf_now() - began});
}

PfVersion *pf_view_explain(const PfPlace *place, GError **error)
{
    pf_auto(PfPrompt) prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    g_autoptr(cJSON) build = pf_prompt_to_json(prompt);
    g_auto(PfReport) report = pf_report_new(false, EXPLAIN_COLUMNS);
    pf_explain(&report, build);
    return pf_version_new(pf_text_new(report.text->str, report.text->len));
}

/* It holds the prompt's text, so opening it serves the prompt. */
PfVersion *pf_view_build(const PfPlace *place, GError **error)
{
    int64_t began = pf_now();
    PfPrompt *prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    PfVersion *version =
        pf_version_take((PfVersion){pf_prompt_json_text(prompt), prompt, .took = pf_now() - began});
    /* A turn keeps this text, so its serial tells versions apart for less than a hash would. */
    if (place->session)
        g_snprintf(version->digest.hex, sizeof version->digest.hex, "%" PRIu64 " of %" PRId64,
                   version->text->serial, place->fs->started);
    else
        version->digest = pf_digest(version->text->str, version->text->len);
    return version;
}

/* The owner sees everyone's records and refusals, and others only their own. */
static uid_t audience(const PfPlace *place)
{
    return pf_is_owner(place->uid) ? PF_ANY_USER : place->uid;
}

bool pf_is_record_name(const char *name)
{
    return g_str_has_suffix(name, RECORD_ENDING) && *name != '.';
}

/* The session whose records are in the .jsonl file at `place`. */
static char *recorded_session(const PfPlace *place)
{
    return place->kind == PF_KIND_HISTORY
               ? g_strdup(PF_NO_SESSION)
               : g_strndup(place->name, strlen(place->name) - strlen(RECORD_ENDING));
}

PfVersion *pf_view_records(const PfPlace *place, GError **error)
{
    g_autofree char *session = recorded_session(place);
    PfSelection selection = {place->agent, session, audience(place)};
    PfExportStat stat = {0};
    if (!pf_history_export_stat(pf_service_history(place->fs->service), selection, &stat, error))
        return NULL;
    if (!stat.size && place->kind == PF_KIND_RECORD)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "that conversation has no record");
    /* Users who see different records must not share a node. */
    const uint64_t identity[] = {stat.size, (uint64_t)stat.changed, selection.uid};
    return pf_version_take((PfVersion){.digest = pf_digest((const char *)identity, sizeof identity),
                                       .changed = stat.changed,
                                       .size = stat.size});
}

PfExport *pf_stream_records(const PfPlace *place, GError **error)
{
    g_autofree char *session = recorded_session(place);
    PfSelection selection = {place->agent, session, audience(place)};
    return pf_history_export_open(pf_service_history(place->fs->service), selection, error);
}

GPtrArray *pf_list_records(const PfPlace *place, GError **error)
{
    PfSelection selection = {place->agent, NULL, audience(place)};
    GPtrArray *names =
        pf_history_sessions(pf_service_history(place->fs->service), selection, error);
    for (guint i = 0; names && i < names->len; i++)
        pf_set(&names->pdata[i], g_strconcat(names->pdata[i], RECORD_ENDING, NULL), g_free);
    return names;
}

static cJSON *status_at(const PfPlace *place, GError **error)
{
    if (!pf_service_check_reader(place->pid, error))
        return NULL;
    cJSON *status = pf_service_status(place->fs->service);
    pf_json_put_int(status, "keeperPid", getppid());
    pf_json_put_int(status, "restarts", place->fs->restarts);
    pf_json_put(status, "lastRestartCause", place->fs->cause);
    return status;
}

PfVersion *pf_view_status(const PfPlace *place, GError **error)
{
    g_autoptr(cJSON) status = status_at(place, error);
    return status ? pf_version_new(pf_json_print(status, true)) : NULL;
}

PfVersion *pf_view_metrics(const PfPlace *place, GError **error)
{
    g_autoptr(cJSON) status = status_at(place, error);
    return status ? pf_version_new(pf_metrics_print(status)) : NULL;
}

PfVersion *pf_view_errors(const PfPlace *place, GError **error)
{
    g_autoptr(GPtrArray) refusals = pf_service_refusals(place->fs->service, audience(place));
    return pf_version_new(pf_lines_join((char **)refusals->pdata));
}

PfVersion *pf_view_pid(const PfPlace *place, GError **error)
{
    return pf_version_new(pf_text_from(g_strdup_printf("%d\n", getpid())));
}

PfVersion *pf_view_nothing(const PfPlace *place, GError **error)
{
    return pf_version_new(pf_text_new("", 0));
}

/* A WRITE holds its node's lock, also while it is queued, so each user gets a node of their own. */
PfVersion *pf_view_ask(const PfPlace *place, GError **error)
{
    return pf_version_take((PfVersion){
        pf_text_new("", 0), .digest = pf_digest((const char *)&place->uid, sizeof place->uid)});
}

static bool reload(PfDraft *draft, PfMoment moment, GError **error)
{
    return moment != PF_AT_WRITE || pf_service_reload_routers(draft->place.fs->service, error);
}

const PfDraftType pf_reload_draft = {.id = PF_DRAFT_RELOAD, .limit = PF_MIB, .store = reload};

PfDraft *pf_reload_open(const PfPlace *place, int flags, GError **error)
{
    return pf_service_check_reader(place->pid, error)
               ? pf_draft_new(&pf_reload_draft, place, NULL, error)
               : NULL;
}

/* With broken settings the root still lists, so that the status can be found. */
GPtrArray *pf_list_agents(const PfPlace *place, GError **error)
{
    if (!pf_service_check_reader(place->pid, error))
        return NULL;
    GPtrArray *agents = pf_service_agents(place->fs->service, NULL);
    return agents ? agents : pf_strings_new();
}
