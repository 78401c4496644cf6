#include "fs/tree.h"

#include "fs/ruledir.h"
#include "fs/rulefile.h"
#include "fs/turnfiles.h"
#include "fs/views.h"

#include <sys/stat.h>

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

/* The turn's own file comes last, so that `rm -r` finds the others still there. */
static GPtrArray *list_session(const PfPlace *place, GError **error)
{
    g_autoptr(GPtrArray) names = pf_strings_new();
    for (PfKind written = PF_KIND_MESSAGE; written <= PF_KIND_TURN_JSON; written++) {
        g_autoptr(GError) failure = NULL;
        pf_auto(PfText) bytes = pf_turnfile_bytes(place, written, &failure);
        if (failure && failure->code == PF_ERROR_DENIED)
            return pf_fail_null(error, PF_ERROR_DENIED, "%s", failure->message);
        for (PfKind view = PF_KIND_TURN_PROMPT; bytes && view <= PF_KIND_TURN_BUILD; view++)
            pf_strings_add(names, "%s", pf_kinds[view].name);
        if (bytes)
            pf_strings_add(names, "%s", pf_kinds[written].name);
    }
    return g_steal_pointer(&names);
}

#define FOLDER(bits) (S_IFDIR | (bits))
#define REGULAR(bits) (S_IFREG | (bits))

/* The group's bits count only under --allow-group. Of two rows that fit a name, the first wins. */
/* clang-format off */
const PfKindInfo pf_kinds[] = {
    [PF_KIND_ROOT]         = {PF_KIND_NONE,     FOLDER(0550),  "", .list = pf_list_agents},
    [PF_KIND_RULES]        = {PF_KIND_ROOT,     FOLDER(0750),  "rules", .list = pf_list_rules},
    [PF_KIND_RULE]         = {PF_KIND_RULES,    REGULAR(0640), NULL, pf_rulefile_read,
                              pf_rulefile_open, pf_rulefile_remove, .accepts = pf_is_rule_file},
    [PF_KIND_TEMP]         = {PF_KIND_RULES,    REGULAR(0640), NULL, pf_tempfile_read,
                              pf_tempfile_open, pf_tempfile_remove, .one_node = true},
    [PF_KIND_CONTROL]      = {PF_KIND_ROOT,     FOLDER(0550),  PF_CONTROL_FOLDER},
    [PF_KIND_STATUS]       = {PF_KIND_CONTROL,  REGULAR(0400), "status.json", pf_view_status},
    [PF_KIND_ERRORS]       = {PF_KIND_CONTROL,  REGULAR(0440), "errors", pf_view_errors},
    [PF_KIND_RELOAD]       = {PF_KIND_CONTROL,  REGULAR(0600), "reload", pf_view_nothing,
                              pf_reload_open, .one_node = true},
    [PF_KIND_PID]          = {PF_KIND_CONTROL,  REGULAR(0440), "pid", pf_view_pid},
    [PF_KIND_AGENT]        = {PF_KIND_ROOT,     FOLDER(0550),  .accepts = is_agent},
    [PF_KIND_PROMPT]       = {PF_KIND_AGENT,    REGULAR(0440), "SYSTEM.md", pf_view_prompt},
    [PF_KIND_EXPLAIN]      = {PF_KIND_AGENT,    REGULAR(0440), "explain.txt", pf_view_explain},
    [PF_KIND_BUILD]        = {PF_KIND_AGENT,    REGULAR(0440), "build.json", pf_view_build},
    [PF_KIND_HISTORY]      = {PF_KIND_AGENT,    REGULAR(0400), "history.jsonl", pf_view_records,
                              .stream = pf_stream_records},
    [PF_KIND_SESSIONS]     = {PF_KIND_AGENT,    FOLDER(0770),  "sessions", .list = pf_list_sessions},
    [PF_KIND_SESSION]      = {PF_KIND_SESSIONS, FOLDER(0770),  .accepts = is_session,
                              .list = list_session, .remove = pf_turnfile_remove},
    [PF_KIND_TURN_PROMPT]  = {PF_KIND_SESSION,  REGULAR(0440), "SYSTEM.md", pf_view_prompt,
                              .remove = remove_view},
    [PF_KIND_TURN_EXPLAIN] = {PF_KIND_SESSION,  REGULAR(0440), "explain.txt", pf_view_explain,
                              .remove = remove_view},
    [PF_KIND_TURN_BUILD]   = {PF_KIND_SESSION,  REGULAR(0440), "build.json", pf_view_build,
                              .remove = remove_view},
    [PF_KIND_MESSAGE]      = {PF_KIND_SESSION,  REGULAR(0660), "message", pf_turnfile_read,
                              pf_turnfile_open, pf_turnfile_remove, .one_node = true},
    [PF_KIND_TURN_JSON]    = {PF_KIND_SESSION,  REGULAR(0660), "turn.json", pf_turnfile_read,
                              pf_turnfile_open, pf_turnfile_remove, .one_node = true},
    [PF_KIND_RECORDS]      = {PF_KIND_AGENT,    FOLDER(0550),  "prompts", .list = pf_list_records},
    [PF_KIND_RECORD]       = {PF_KIND_RECORDS,  REGULAR(0440), NULL, pf_view_records,
                              .stream = pf_stream_records, .accepts = pf_is_record_name},
    [PF_KIND_ASK]          = {PF_KIND_CONTROL,  REGULAR(0660), "ask", pf_view_ask},
    [PF_KIND_METRICS]      = {PF_KIND_CONTROL,  REGULAR(0400), "metrics.prom", pf_view_metrics},
};
/* clang-format on */

const PfDraftType *const pf_draft_types[] = {
    [PF_DRAFT_RULE] = &pf_rule_draft,
    [PF_DRAFT_TEMP] = &pf_temp_draft,
    [PF_DRAFT_TURN] = &pf_turn_draft,
    [PF_DRAFT_RELOAD] = &pf_reload_draft,
};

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
    if (place.kind == PF_KIND_RULE && pf_tempfile_exists(&place))
        place.kind = PF_KIND_TEMP;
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
