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

PfText *pf_turnfile_bytes(const PfPlace *place, PfKind kind, GError **error)
{
    return pf_session_bytes(pf_service_sessions(place->fs->service), pf_session_key(place),
                            form_of(kind), error);
}

GPtrArray *pf_list_sessions(const PfPlace *place, GError **error)
{
    return pf_session_list(pf_service_sessions(place->fs->service), pf_session_key(place));
}

bool pf_turnfile_remove(const PfPlace *place, GError **error)
{
    PfSessions *sessions = pf_service_sessions(place->fs->service);
    return place->kind == PF_KIND_SESSION
               ? pf_session_remove(sessions, pf_session_key(place), error)
               : pf_session_remove_turn(sessions, pf_session_key(place), error);
}

PfVersion *pf_turnfile_read(const PfPlace *place, GError **error)
{
    return pf_version_new(pf_turnfile_bytes(place, place->kind, error));
}

static bool write_turn(const PfPlace *place, PfText *bytes, GError **error)
{
    return pf_session_write(pf_service_sessions(place->fs->service), pf_session_key(place),
                            form_of(place->kind), bytes, error);
}

static bool store(PfDraft *draft, PfMoment moment, GError **error)
{
    if (moment == PF_AT_WRITE)
        return true;
    pf_auto(PfText) bytes = pf_text_new(draft->bytes.str, draft->bytes.len);
    return write_turn(&draft->place, bytes, error);
}

/* The previous turn's prompt must not be served in place of a refused one's. */
static void retract(PfDraft *draft)
{
    write_turn(&draft->place, NULL, NULL);
}

const PfDraftType pf_turn_draft = {
    .id = PF_DRAFT_TURN, .limit = PF_MAX_SOURCE, .store = store, .retract = retract};

PfDraft *pf_turnfile_open(const PfPlace *place, int flags, GError **error)
{
    if (!pf_session_claim(pf_service_sessions(place->fs->service), pf_session_key(place), error))
        return NULL;
    pf_auto(PfText) start = flags & O_TRUNC ? NULL : pf_turnfile_bytes(place, place->kind, NULL);
    PfDraft *draft = pf_draft_new(&pf_turn_draft, place, start, error);
    if (draft)
        draft->emptied = !start;
    return draft;
}
