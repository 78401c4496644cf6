#include "state/journaldb.h"

#include "base/strings.h"
#include "state/limits.h"

#define LOG_BYTES (INT64_C(256) * 1024)

/* A rule's value is its paths, one a line, or NULL for no rule. */
static const char version_1[] =
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, who TEXT,"
    "  via TEXT NOT NULL, batch INTEGER NOT NULL, resumes INTEGER);"
    "CREATE TABLE deltas (change INTEGER, name TEXT, before TEXT, after TEXT,"
    "  PRIMARY KEY (change, name)) WITHOUT ROWID;"
    "CREATE TABLE rules (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE seen (id INTEGER PRIMARY KEY CHECK (id = 1), fingerprint INTEGER NOT NULL);"
    "CREATE TABLE kept (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value BLOB NOT NULL);";
static const char version_2[] = PF_LIMITS_SCHEMA("changes");

static const PfSchema schema = {
    .steps = (const char *const[]){version_1, version_2, NULL},
    .overwrites = true,
};

PfDb *pf_journal_db_new(const char *folder)
{
    PfDb *db = pf_db_new(folder, "journal.db", &schema);
    pf_db_limit_log(db, LOG_BYTES);
    return db;
}

void pf_journal_db_problems(PfDb *db, GPtrArray *problems)
{
    g_autoptr(GPtrArray) before = pf_strings_new();
    pf_db_problems(db, before);
    if (!before->len)
        return;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "REPLACE INTO seen SELECT * FROM seen", "");
    pf_db_end(db, NULL);
    pf_db_problems(db, problems);
}
