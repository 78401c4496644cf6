/* What the files of history/ share. */
#pragma once

#include "base/lru.h"
#include "history/history.h"
#include "state/limits.h"
#include "state/spool.h"

#define PF_RECORD_FIELDS 9
#define PF_VERSION_FIELDS 5
#define PF_OWNER 0 /* in the column `member` */

struct PfHistory {
    PfDb *db;
    PfSpool *spool;
    PfSpool *old_spool; /* what 0.1 left, whose records lack the last field */
    PfSpool *version_spool;
    PfDb *conversations;
    char *conversations_path;
    _Atomic bool erased_conversations; /* this process may have */
    char *folder;
    char *forgotten;         /* the path of forgotten.c's list */
    _Atomic int64_t keep_ms; /* as the settings say; both are 0 until those have been read */
    _Atomic int64_t keep_bytes;
    _Atomic int64_t needed_mib; /* the keepMiB that the records in use need, or 0 if they fit */
    _Atomic uint64_t losses;    /* times that records of base prompts may have gone */

    pthread_mutex_t lock; /* guards the next */
    char *trouble;        /* why the last record could not be added */

    PfLru *recorded;    /* of PfText by agent: the base prompt that this process last added */
    PfLru *noted;       /* by path: which version of the file this process last noted */
    PfLru *begun_lines; /* by export: the line that its last read ended in */
    GHashTable *bases;  /* the hashes of those in the spool, whose lock guards this */

    /* Guarded by the database's transaction. */
    int64_t unchecked; /* bytes written since the limits were last applied */
    int64_t data_version;
    int64_t last_expired; /* the id up to which records were last expired */
    int64_t last_expired_version;
    int64_t excess; /* the bytes over the limit that were left then */
};

/*
 * SQL: whether a record with these details has a base without its workspace text. Such records and
 * those of the whole base are two series, and neither replaces the other.
 */
#define PF_IS_PARTIAL(details) "(instr(coalesce(" details ", ''), '\"partial\":true') > 0)"
#define PF_SAME_SERIES(a, b) PF_IS_PARTIAL(a) " = " PF_IS_PARTIAL(b)

/* query.c. A record without its text, borrowed from a row of these columns. */
#define PF_RECORD_COLUMNS "time, agent, session, texts.hash, digest.body, texts.size, text, details"
#define PF_RECORD_TABLES \
    " FROM records JOIN texts ON texts.id = text JOIN texts AS digest ON digest.id = sources"
#define PF_TEXT_SIZE 5 /* the numbers of two of the columns */
#define PF_TEXT_ID 6
#define PF_ANY_USER_SQL "4294967295"
PfRecord pf_record_from_row(sqlite3_stmt *row);
PfText *pf_history_load_text(PfDb *db, int64_t id);

/* search.c. The ids of the texts that hold it, as a JSON list. Each is searched once. */
char *pf_search_texts(PfDb *db, const PfNeedle *needle);

/* versions.c */
bool pf_versions_settle(PfHistory *history, GError **error);
/* Both need a transaction that writes. The second says whether it found any to erase. */
void pf_versions_expire(PfDb *db, PfLimits limits);
bool pf_versions_evict(PfDb *db, int64_t spared_bytes, int64_t count);

/* conversations.c: its share of making, forgetting, erasing and tidying. */
void pf_conversations_open(PfHistory *history);
void pf_conversations_close(PfHistory *history);
bool pf_conversations_forget(PfHistory *history, const char *agent, const char *session,
                             GError **error);
bool pf_conversations_erase(PfHistory *history, const PfNeedle *needle, GError **error);
void pf_conversations_tidy(PfHistory *history);

/* retention.c */
int64_t pf_retention_batch_bytes(const PfHistory *history); /* how much may wait in the spool */
void pf_retention_apply(PfHistory *history);                /* needs a transaction that writes */
void pf_retention_keep_up(PfHistory *history); /* the same, once enough has been written */
bool pf_retention_spool_is_full(const PfHistory *history, PfSpoolState state);
void pf_retention_notice_others(PfHistory *history); /* needs a transaction */
void pf_retention_tidy(PfHistory *history);

/* forgotten.c */
bool pf_forgotten_add_text(PfHistory *history, const char *text, GError **error);
bool pf_forgotten_add(PfHistory *history, const char *agent, const char *session, GError **error);
