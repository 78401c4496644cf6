#include "fs/turnfiles.h"

#include <fcntl.h>

PfSessionKey pf_session_key(const PfPlace *place)
{
    return (PfSessionKey){place->agent, place->session, place->uid};
}

static PfTurnForm form_of(PfKind kind)
{
    return kind == PF_KIND_TURN_JSON ? PF_TURN_JSON : PF_TURN_MESSAGE;
}

static PfText *bytes_at(const PfPlace *place, PfKind kind, GError **error)
{
    return pf_session_bytes(place->fs->service, pf_session_key(place), form_of(kind), error);
}

GPtrArray *pf_list_sessions(const PfPlace *place, GError **error)
{
    return pf_session_list(place->fs->service, pf_session_key(place));
}

/* The turn's own file comes last, so that `rm -r` finds the others still there. */
GPtrArray *pf_list_turnfiles(const PfPlace *place, GError **error)
{
    g_autoptr(GPtrArray) names = pf_strings_new();
    for (PfKind written = PF_KIND_MESSAGE; written <= PF_KIND_TURN_JSON; written++) {
        g_autoptr(GError) failure = NULL;
        pf_auto(PfText) bytes = bytes_at(place, written, &failure);
        if (failure && failure->code == PF_ERROR_DENIED)
            return pf_fail_null(error, PF_ERROR_DENIED, "%s", failure->message);
        for (PfKind view = PF_KIND_TURN_PROMPT; bytes && view <= PF_KIND_TURN_BUILD; view++)
            pf_strings_add(names, "%s", pf_kinds[view].name);
        if (bytes)
            pf_strings_add(names, "%s", pf_kinds[written].name);
    }
    return g_steal_pointer(&names);
}

bool pf_turnfile_remove(const PfPlace *place, GError **error)
{
    return pf_session_remove(place->fs->service, pf_session_key(place), error);
}

PfVersion *pf_turnfile_read(const PfPlace *place, GError **error)
{
    return pf_version_new(bytes_at(place, place->kind, error));
}

static bool write_turn(const PfPlace *place, PfText *bytes, GError **error)
{
    return pf_session_write(place->fs->service, pf_session_key(place), form_of(place->kind), bytes,
                            error);
}

static bool store(PfDraft *draft, PfMoment moment, GError **error)
{
    if (moment == PF_AT_WRITE)
        return true;
    pf_auto(PfText) bytes = pf_text_new(draft->bytes->str, draft->bytes->len);
    return write_turn(&draft->place, bytes, error);
}

/* The previous turn's prompt must not be served in place of a refused one's. */
static void retract(PfDraft *draft)
{
    write_turn(&draft->place, NULL, NULL);
}

PfDraft *pf_turnfile_open(const PfPlace *place, int flags, GError **error)
{
    static const PfDraftType type = {.limit = PF_MAX_SOURCE, .store = store, .retract = retract};
    if (!pf_session_claim(place->fs->service, pf_session_key(place), error))
        return NULL;
    pf_auto(PfText) start = flags & O_TRUNC ? NULL : bytes_at(place, place->kind, NULL);
    PfDraft *draft = pf_draft_new(&type, place, start);
    draft->emptied = !start;
    return draft;
}
