/* A build as it is handed out, and its place on the record. */
#pragma once

#include "compose/build.h"
#include "history/history.h"
#include "service/conversation.h"
#include "service/reader.h"

#define PF_STAMP_READS 8 /* which is also the most records that one turn makes */

/* What lasts for as long as a prompt's bytes do, though it is built again. A shared value. */
typedef struct {
    PfDigest hash;
    int64_t changed;
    _Atomic uint64_t forget_mark;              /* that of a session's turn, or 0 */
    _Atomic uint64_t recorded[PF_STAMP_READS]; /* a key for each of the latest reads on record */
    pthread_mutex_t recording; /* so that two first reads make one record; guards the next */
    unsigned records;
} PfStamp;

PfStamp *pf_stamp_new(const PfDigest *hash, int64_t changed);

/* A shared, immutable value. */
typedef struct {
    PfBuild *build;
    int64_t changed; /* when the bytes last changed, in microseconds since the epoch */
    char *session;   /* NULL outside a turn */
    uid_t uid;       /* whose turn it is */

    /* Private to service/. */
    int64_t base_changed;
    PfStamp *stamp;
    PfPast *past;        /* NULL unless it is a turn of a conversation that remembers */
    uint64_t trials_key; /* a hash of the names of its trials */
    _Atomic(PfText *) json;
} PfPrompt;

/* `base` is the agent's current one, or NULL outside a turn. */
PfPrompt *pf_prompt_new(PfBuild *build, PfStamp *stamp, const char *session, uid_t uid,
                        const PfPrompt *base);

/* build.json: as a tree that borrows from `prompt`, and as text. */
cJSON *pf_prompt_to_json(const PfPrompt *prompt);
PfText *pf_prompt_json_text(PfPrompt *prompt);

/* Puts it on record, unless it is there already for this reader. Returns whether it is there now.
 */
bool pf_prompt_record(PfPrompt *prompt, const PfReader *reader, PfHistory *history);
/* Looks for a record that an earlier daemon made of this turn, after which it gets no other. */
void pf_prompt_find_record(PfPrompt *prompt, int64_t since_ms, PfHistory *history);
