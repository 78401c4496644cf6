/* The session folders, and the two files that a turn is written to. These fill rows of pf_kinds. */
#pragma once

#include "fs/draft.h"
#include "service/sessions.h"

PfSessionKey pf_session_key(const PfPlace *place);

PfListFunc pf_list_sessions, pf_list_turnfiles;
PfRemoveFunc pf_turnfile_remove;
PfReadFunc pf_turnfile_read;
PfOpenFunc pf_turnfile_open;
