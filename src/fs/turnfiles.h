/* The session folders, and the two files that a turn is written to. These fill rows of pf_kinds. */
#pragma once

#include "fs/draft.h"
#include "service/sessions.h"

PfSessionKey pf_session_key(const PfPlace *place);
/* What the session at `place` holds in its file of this `kind`. */
PfText *pf_turnfile_bytes(const PfPlace *place, PfKind kind, GError **error);

PfListFunc pf_list_sessions;
PfRemoveFunc pf_turnfile_remove;
PfReadFunc pf_turnfile_read;
PfOpenFunc pf_turnfile_open;

extern const PfDraftType pf_turn_draft;
