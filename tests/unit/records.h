/* Makes and looks up prompt records for the tests of the history. */
#pragma once

#include "unit.h"

#include "history/history.h"

#define HOUR (3600 * PF_SECOND)
#define DAY (24 * HOUR)

static inline PfHistory *open_history(const char *folder, int64_t days, int64_t mib)
{
    PfHistory *history = pf_history_new(folder);
    pf_history_set_limits(history, days, mib);
    return history;
}

static inline void add_as(PfHistory *history, PfSelection who, const char *text)
{
    PfDigest hash = pf_digest(text, strlen(text));
    PfRecord record = {
        .agent = who.agent,
        .session = who.session,
        .uid = who.uid,
        .time_ms = pf_wall_time() / PF_MS,
        .hash = hash.hex,
        .text = text,
        .sources = "[]",
        .base_hash = hash.hex,
        .base_len = strlen(text),
    };
    assert_true(pf_history_add(history, &record));
}

static inline void add(PfHistory *history, const char *session, const char *text)
{
    add_as(history, (PfSelection){"ada", session, 0}, text);
}

static inline bool has(PfHistory *history, const char *text)
{
    pf_auto(PfText) found = pf_history_text(history, pf_digest(text, strlen(text)).hex, NULL);
    return found;
}

/* How many of ada's records a user has. */
static inline int count_of(PfHistory *history, uid_t uid)
{
    g_autoptr(cJSON) records = pf_history_list(history, (PfSelection){"ada", NULL, uid}, 0, NULL);
    return cJSON_GetArraySize(records);
}
