/* An agent's computed files, and those of the control folder. These fill rows of pf_kinds. */
#pragma once

#include "fs/draft.h"

PfReadFunc pf_view_prompt, pf_view_explain, pf_view_build, pf_view_records;
PfStreamFunc pf_stream_records;
PfListFunc pf_list_agents, pf_list_records;
bool pf_is_record_name(const char *name);

PfReadFunc pf_view_status, pf_view_metrics, pf_view_errors, pf_view_pid, pf_view_ask,
    pf_view_nothing;
PfOpenFunc pf_reload_open;

extern const PfDraftType pf_reload_draft;
