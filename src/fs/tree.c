#include "fs/tree.h"

#include "fs/ruledir.h"
#include "fs/turnfiles.h"
#include "rules/lines.h"

#include <inttypes.h>
#include <unistd.h>

#define RECORD_ENDING ".jsonl"

static void version_clear(void *data)
{
    PfVersion *version = data;
    pf_unref(version->text);
    pf_unref(version->prompt);
}

PfVersion *pf_version_new(PfText *text)
{
    if (!text)
        return NULL;
    PfVersion *version = pf_new(PfVersion, version_clear);
    version->text = text;
    version->digest = pf_digest(text->str, text->len);
    return version;
}

static PfPrompt *prompt_at(const PfPlace *place, GError **error)
{
    if (!pf_engine_check_reader(place->pid, error))
        return NULL;
    return place->session ? pf_session_prompt(place->fs->engine, pf_session_key(place), error)
                          : pf_engine_prompt(place->fs->engine, place->agent, error);
}

static PfVersion *read_prompt(const PfPlace *place, GError **error)
{
    PfPrompt *prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    PfVersion *version = pf_new(PfVersion, version_clear);
    *version =
        (PfVersion){pf_ref(prompt->build->text), prompt, prompt->build->hash, prompt->changed};
    return version;
}

static PfVersion *read_explain(const PfPlace *place, GError **error)
{
    pf_auto(PfPrompt) prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    g_autoptr(cJSON) build = pf_prompt_to_json(prompt);
    g_auto(PfReport) report = pf_report_new(false, 0);
    pf_explain(&report, build);
    return pf_version_new(pf_text_new(report.text->str, report.text->len));
}

/* It holds the prompt's text, so opening it serves the prompt. */
static PfVersion *read_build(const PfPlace *place, GError **error)
{
    PfPrompt *prompt = prompt_at(place, error);
    if (!prompt)
        return NULL;
    PfVersion *version = pf_new(PfVersion, version_clear);
    *version = (PfVersion){pf_prompt_json_text(prompt), prompt};
    /* A turn keeps this text, so its serial tells versions apart for less than a hash would. */
    if (place->session)
        g_snprintf(version->digest.hex, sizeof version->digest.hex, "%" PRIu64,
                   version->text->serial);
    else
        version->digest = pf_digest(version->text->str, version->text->len);
    return version;
}

/* The owner sees everyone's records and refusals, and others only their own. */
static uid_t audience(const PfPlace *place)
{
    return pf_is_owner(place->uid) ? PF_ANY_USER : place->uid;
}

static PfVersion *read_history(const PfPlace *place, GError **error)
{
    PfSelection selection = {place->agent, PF_NO_SESSION, audience(place)};
    return pf_version_new(
        pf_history_export(pf_engine_history(place->fs->engine), selection, error));
}

static bool is_record_name(const char *name)
{
    return g_str_has_suffix(name, RECORD_ENDING) && *name != '.';
}

static PfVersion *read_record(const PfPlace *place, GError **error)
{
    g_autofree char *id = g_strndup(place->name, strlen(place->name) - strlen(RECORD_ENDING));
    PfSelection selection = {place->agent, id, audience(place)};
    pf_auto(PfText) lines =
        pf_history_export(pf_engine_history(place->fs->engine), selection, error);
    if (lines && !lines->len)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "that conversation has no record");
    return pf_version_new(pf_ref(lines));
}

static GPtrArray *list_records(const PfPlace *place, GError **error)
{
    PfSelection selection = {place->agent, NULL, audience(place)};
    GPtrArray *names = pf_history_sessions(pf_engine_history(place->fs->engine), selection, error);
    for (guint i = 0; names && i < names->len; i++)
        pf_set(&names->pdata[i], g_strconcat(names->pdata[i], RECORD_ENDING, NULL), g_free);
    return names;
}

static PfVersion *read_status(const PfPlace *place, GError **error)
{
    if (!pf_engine_check_reader(place->pid, error))
        return NULL;
    g_autoptr(cJSON) status = pf_engine_status(place->fs->engine);
    return pf_version_new(pf_json_print(status, true));
}

static PfVersion *read_errors(const PfPlace *place, GError **error)
{
    g_autoptr(GPtrArray) refusals = pf_engine_refusals(place->fs->engine, audience(place));
    return pf_version_new(pf_lines_join((char **)refusals->pdata));
}

static PfVersion *read_pid(const PfPlace *place, GError **error)
{
    return pf_version_new(pf_text_from(g_strdup_printf("%d\n", getpid())));
}

static PfVersion *read_nothing(const PfPlace *place, GError **error)
{
    return pf_version_new(pf_text_new("", 0));
}

static bool reload(PfDraft *draft, PfMoment moment, GError **error)
{
    return moment != PF_AT_WRITE || pf_engine_reload_routers(draft->place.fs->engine, error);
}

static PfDraft *open_reload(const PfPlace *place, int flags, GError **error)
{
    static const PfDraftType type = {.limit = PF_MIB, .store = reload};
    return pf_engine_check_reader(place->pid, error) ? pf_draft_new(&type, place, NULL) : NULL;
}

/* With broken settings the root still lists, so that the status can be found. */
static GPtrArray *list_agents(const PfPlace *place, GError **error)
{
    if (!pf_engine_check_reader(place->pid, error))
        return NULL;
    GPtrArray *agents = pf_engine_agents(place->fs->engine, NULL);
    return agents ? agents : pf_strings_new();
}

static bool is_agent(const char *name)
{
    return pf_check_id("agent", name, NULL);
}

static bool is_session(const char *name)
{
    return pf_check_id("session", name, NULL);
}

/* `rm -r` unlinks a session's views on its way. They go when the turn does. */
static bool remove_view(const PfPlace *place, GError **error)
{
    return true;
}

#define FOLDER(bits) (S_IFDIR | (bits))
#define REGULAR(bits) (S_IFREG | (bits))

/* The group's bits count only under --allow-group. Of two rows that fit a name, the first wins. */
/* clang-format off */
const PfKindInfo pf_kinds[] = {
    [PF_KIND_ROOT]         = {"", NULL, PF_KIND_NONE, FOLDER(0550), .list = list_agents},
    [PF_KIND_RULES]        = {"rules", NULL, PF_KIND_ROOT, FOLDER(0750), .list = pf_rules_list},
    [PF_KIND_RULE]         = {NULL, pf_is_rule_file, PF_KIND_RULES, REGULAR(0640), false,
                              pf_rule_read, pf_rule_open, .remove = pf_rule_remove},
    [PF_KIND_SCRATCH]      = {NULL, NULL, PF_KIND_RULES, REGULAR(0640), true,
                              pf_scratch_read, pf_scratch_open, .remove = pf_scratch_remove},
    [PF_KIND_CONTROL]      = {PF_CONTROL_FOLDER, NULL, PF_KIND_ROOT, FOLDER(0550)},
    [PF_KIND_STATUS]       = {"status.json", NULL, PF_KIND_CONTROL, REGULAR(0400), false, read_status},
    [PF_KIND_ERRORS]       = {"errors", NULL, PF_KIND_CONTROL, REGULAR(0440), false, read_errors},
    [PF_KIND_RELOAD]       = {"reload", NULL, PF_KIND_CONTROL, REGULAR(0600), true,
                              read_nothing, open_reload},
    [PF_KIND_PID]          = {"pid", NULL, PF_KIND_CONTROL, REGULAR(0440), false, read_pid},
    [PF_KIND_AGENT]        = {NULL, is_agent, PF_KIND_ROOT, FOLDER(0550)},
    [PF_KIND_PROMPT]       = {"SYSTEM.md", NULL, PF_KIND_AGENT, REGULAR(0440), false, read_prompt},
    [PF_KIND_EXPLAIN]      = {"explain.txt", NULL, PF_KIND_AGENT, REGULAR(0440), false, read_explain},
    [PF_KIND_BUILD]        = {"build.json", NULL, PF_KIND_AGENT, REGULAR(0440), false, read_build},
    [PF_KIND_HISTORY]      = {"history.jsonl", NULL, PF_KIND_AGENT, REGULAR(0400), false, read_history},
    [PF_KIND_SESSIONS]     = {"sessions", NULL, PF_KIND_AGENT, FOLDER(0770), .list = pf_sessions_list},
    [PF_KIND_SESSION]      = {NULL, is_session, PF_KIND_SESSIONS, FOLDER(0770),
                              .list = pf_session_files, .remove = pf_session_end},
    [PF_KIND_TURN_PROMPT]  = {"SYSTEM.md", NULL, PF_KIND_SESSION, REGULAR(0440), false,
                              read_prompt, .remove = remove_view},
    [PF_KIND_TURN_EXPLAIN] = {"explain.txt", NULL, PF_KIND_SESSION, REGULAR(0440), false,
                              read_explain, .remove = remove_view},
    [PF_KIND_TURN_BUILD]   = {"build.json", NULL, PF_KIND_SESSION, REGULAR(0440), false,
                              read_build, .remove = remove_view},
    [PF_KIND_MESSAGE]      = {"message", NULL, PF_KIND_SESSION, REGULAR(0660), true,
                              pf_turn_read, pf_turn_open, .remove = pf_session_end},
    [PF_KIND_TURN_JSON]    = {"turn.json", NULL, PF_KIND_SESSION, REGULAR(0660), true,
                              pf_turn_read, pf_turn_open, .remove = pf_session_end},
    [PF_KIND_RECORDS]      = {"prompts", NULL, PF_KIND_AGENT, FOLDER(0550), .list = list_records},
    [PF_KIND_RECORD]       = {NULL, is_record_name, PF_KIND_RECORDS, REGULAR(0440), false, read_record},
};
/* clang-format on */

PfPlace pf_place_child(const PfPlace *parent, const char *name)
{
    PfPlace place = *parent;
    place.name = name;
    for (place.kind = 0; place.kind < PF_KIND_NONE; place.kind++) {
        const PfKindInfo *info = &pf_kinds[place.kind];
        if (info->parent == parent->kind &&
            (info->name ? g_str_equal(info->name, name) : !info->accepts || info->accepts(name)))
            break;
    }
    if (place.kind == PF_KIND_RULE && pf_scratch_exists(&place))
        place.kind = PF_KIND_SCRATCH;
    place.agent = place.kind == PF_KIND_AGENT ? name : place.agent;
    place.session = place.kind == PF_KIND_SESSION ? name : place.session;
    return place;
}

char *pf_place_path(const PfPlace *place)
{
    GString *path = g_string_new(place->name);
    for (PfKind kind = pf_kinds[place->kind].parent; kind != PF_KIND_ROOT && kind != PF_KIND_NONE;
         kind = pf_kinds[kind].parent) {
        const char *name = kind == PF_KIND_AGENT ? place->agent : place->session;
        g_string_prepend(g_string_prepend_c(path, '/'),
                         pf_kinds[kind].name ? pf_kinds[kind].name : name);
    }
    return g_string_free(path, false);
}

GPtrArray *pf_place_list(const PfPlace *place, GError **error)
{
    const PfKindInfo *folder = &pf_kinds[place->kind];
    GPtrArray *names = folder->list ? folder->list(place, error) : pf_strings_new();
    /* A session's files come and go, so its own list has them all. */
    for (PfKind kind = 0; names && place->kind != PF_KIND_SESSION && kind < PF_KIND_NONE; kind++)
        if (pf_kinds[kind].parent == place->kind && pf_kinds[kind].name)
            pf_strings_add(names, "%s", pf_kinds[kind].name);
    return names;
}
