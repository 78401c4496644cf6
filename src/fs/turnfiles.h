/* The session folders, and the two files that a turn is written to. These fill rows of pf_kinds. */
#pragma once

#include "engine/sessions.h"
#include "fs/draft.h"

PfSessionKey pf_session_key(const PfPlace *place);

GPtrArray *pf_sessions_list(const PfPlace *place, GError **error);
GPtrArray *pf_session_files(const PfPlace *place, GError **error);
bool pf_session_end(const PfPlace *place, GError **error);

PfVersion *pf_turn_read(const PfPlace *place, GError **error);
PfDraft *pf_turn_open(const PfPlace *place, int flags, GError **error);
