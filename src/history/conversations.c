#include "history/conversations.h"

#include "base/users.h"
#include "history/private.h"

#include <sys/stat.h>
#include <unistd.h>

#define HOUR_MS 3600000
#define LOG_BYTES ((int64_t)(4 * PF_MIB))
#define LOG_BYTES_LEFT (PF_MIB / 8) /* the next command reads all of it */
/* The limits are applied after this much growth, in which a new conversation counts as 16 KiB. */
#define GROWTH_BETWEEN_TRIMS ((int64_t)(4 * PF_MIB))
#define NEW_CONVERSATION_BYTES 16384
#define FEW_TOPICS_BYTES 1024

/* `topics` and `account` are JSON. A base's key is the digest of its account, which has its hash.
 */
static const char version_1[] =
    "CREATE TABLE conversations (agent TEXT NOT NULL, session TEXT NOT NULL,"
    "  member INTEGER NOT NULL, used INTEGER NOT NULL, topics TEXT NOT NULL, base TEXT,"
    "  PRIMARY KEY (agent, session, member)) WITHOUT ROWID;"
    "CREATE TABLE bases (key TEXT PRIMARY KEY, hash TEXT NOT NULL, size INTEGER NOT NULL,"
    "  account TEXT NOT NULL, body BLOB NOT NULL);"
    "CREATE TABLE upkeep (trimmed INTEGER NOT NULL, growth INTEGER NOT NULL);"
    "INSERT INTO upkeep VALUES (0, 0);";

static const PfSchema schema = {.steps = (const char *const[]){version_1, NULL},
                                .overwrites = true};

#define WHICH " WHERE agent = ?1 AND session = ?2 AND member = ?3"
#define WHICH_VALUES(which) \
    (which).agent, (which).session, (int64_t)(pf_is_owner((which).uid) ? PF_OWNER : (which).uid)

void pf_conversations_open(PfHistory *history)
{
    history->conversations = pf_db_new(history->folder, "conversations.db", &schema);
    history->conversations_path = g_build_filename(history->folder, "conversations.db", NULL);
    pf_db_limit_log(history->conversations, LOG_BYTES);
}

static bool has_file(const PfHistory *history)
{
    return access(history->conversations_path, F_OK) == 0;
}

/*
 * SQLite ends by moving its log into the file, which takes syncs that double a hook's time. A short
 * log is as safe where it is, so it stays, unless something was erased that must leave the disk.
 */
void pf_conversations_close(PfHistory *history)
{
    PfDb *db = history->conversations;
    g_autofree char *log = g_strconcat(history->conversations_path, "-wal", NULL);
    struct stat st;
    if (pf_db_times_opened(db) && !history->erased_conversations && stat(log, &st) == 0 &&
        (size_t)st.st_size < LOG_BYTES_LEFT) {
        pf_db_begin(db, PF_DB_READ);
        sqlite3_stmt *any = pf_db_query(db, "SELECT 1", "");
        if (any)
            sqlite3_db_config(sqlite3_db_handle(any), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        pf_db_end(db, NULL);
    }
    pf_unref(db);
}

void pf_conversation_clear(PfConversation *conversation)
{
    cJSON_Delete(conversation->topics);
}

/* Returns when it was last used, to within an hour, or 0. */
static int64_t read_row(PfDb *db, PfSelection which, PfConversation *into)
{
    sqlite3_stmt *row = pf_db_query(
        db, "SELECT used, topics, key, hash FROM conversations LEFT JOIN bases ON key = base" WHICH,
        "ssi", WHICH_VALUES(which));
    if (!pf_db_step(db, row))
        return 0;
    into->topics = cJSON_Parse(pf_db_string(row, 1));
    if (!cJSON_IsObject(into->topics))
        g_clear_pointer(&into->topics, cJSON_Delete);
    if (pf_db_string(row, 2)) {
        g_strlcpy(into->base_key.hex, pf_db_string(row, 2), sizeof into->base_key.hex);
        g_strlcpy(into->base_hash.hex, pf_db_string(row, 3), sizeof into->base_hash.hex);
    }
    return sqlite3_column_int64(row, 0);
}

bool pf_conversation_read(PfHistory *history, PfSelection which, PfConversation *conversation,
                          GError **error)
{
    if (!has_file(history))
        return true;
    pf_db_begin(history->conversations, PF_DB_READ);
    read_row(history->conversations, which, conversation);
    return pf_db_end(history->conversations, error);
}

PfText *pf_conversation_base(PfHistory *history, const char *key, char **account, GError **error)
{
    PfDb *db = history->conversations;
    pf_auto(PfText) text = NULL;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT account, body FROM bases WHERE key = ?", "s", key);
    if (pf_db_step(db, row)) {
        *account = g_strdup(pf_db_string(row, 0));
        text = pf_db_bytes(row, 1);
    }
    if (pf_db_end(db, error) && !text)
        pf_error_set(error, PF_ERROR_NOT_FOUND, "its base has just been erased");
    return g_steal_pointer(&text);
}

static void drop_unused_bases(PfDb *db)
{
    pf_db_run(
        db,
        "DELETE FROM bases WHERE key NOT IN (SELECT base FROM conversations WHERE base NOT NULL)",
        "");
}

static bool needs_trim(PfDb *db)
{
    return pf_db_run(db, "SELECT growth > ? OR abs(? - trimmed) > ? FROM upkeep", "iii",
                     GROWTH_BETWEEN_TRIMS, pf_wall_time() / PF_MS, (int64_t)HOUR_MS);
}

/* Each user loses those that are idle for too long, and then the oldest past their limits. */
static void trim(PfHistory *history)
{
    PfDb *db = history->conversations;
    int64_t now = pf_wall_time() / PF_MS;
    pf_db_run(
        db,
        "WITH sized AS (SELECT agent, session, member, used, length(topics) + iif("
        "   row_number() OVER (PARTITION BY member, base ORDER BY used DESC) = 1,"
        "   coalesce(size, 0), 0) AS bytes FROM conversations LEFT JOIN bases ON key = base),"
        " summed AS (SELECT *, iif(member, 8, 1) AS weight, count(*) OVER newer AS place,"
        "   sum(bytes) OVER newer AS total FROM sized"
        "   WINDOW newer AS (PARTITION BY member ORDER BY used DESC ROWS UNBOUNDED PRECEDING))"
        " DELETE FROM conversations WHERE (agent, session, member) IN ("
        "  SELECT agent, session, member FROM summed"
        "  WHERE used < ? OR place * weight > ? OR total * weight > ?)",
        "iii", history->keep_ms ? now - history->keep_ms - HOUR_MS : 0,
        (int64_t)PF_MAX_CONVERSATIONS, (int64_t)PF_MAX_CONVERSATION_BYTES);
    history->erased_conversations = true;
    drop_unused_bases(db);
    pf_db_run(db, "UPDATE upkeep SET trimmed = ?, growth = 0", "i", now);
}

/* The topics after one more turn, the latest first. */
static char *next_topics(const cJSON *before, const PfStep *step)
{
    g_autoptr(cJSON) after = cJSON_CreateObject();
    int room = PF_MAX_TOPICS;
    for (guint i = 0; step->said && i < MIN(step->said->len, PF_MAX_TOPICS); i++) {
        if (!pf_json_get(after, step->said->pdata[i])) {
            pf_json_put_int(after, step->said->pdata[i], 0);
            room--;
        }
    }
    const cJSON *topic;
    cJSON_ArrayForEach (topic, before)
        if (topic->valueint < step->sticky_turns && !pf_json_get(after, topic->string) &&
            room-- > 0)
            pf_json_put_int(after, topic->string, topic->valueint + 1);
    return cJSON_PrintUnformatted(after);
}

/* Sets `key`, and returns how many bytes it added. */
static int64_t store_base(PfDb *db, const PfStep *step, PfDigest *key)
{
    int64_t size = (int64_t)(strlen(step->account) + step->text->len);
    *key = pf_digest(step->account, strlen(step->account));
    pf_db_run(db, "INSERT OR IGNORE INTO bases VALUES (?, ?, ?, ?, ?)", "ssisb", key->hex,
              step->hash, size, step->account, step->text->str, step->text->len);
    return pf_db_changed(db) * size;
}

bool pf_conversation_advance(PfHistory *history, PfSelection which, const PfStep *step)
{
    PfDb *db = history->conversations;
    g_auto(PfConversation) before = {0};
    int64_t now = pf_wall_time() / PF_MS;
    pf_db_begin(db, PF_DB_WRITE);
    int64_t growth = read_row(db, which, &before) ? 0 : NEW_CONVERSATION_BYTES;
    g_autofree char *topics = next_topics(before.topics, step);
    growth += strlen(topics) > FEW_TOPICS_BYTES ? (int64_t)strlen(topics) : 0;
    PfDigest key = step->drops_base ? (PfDigest){0} : before.base_key;
    if (step->account && !*key.hex)
        growth += store_base(db, step, &key);

    /* A turn that changes nothing writes nothing, except once an hour. */
    if (*key.hex || !g_str_equal(topics, "{}"))
        pf_db_run(db,
                  "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5, nullif(?6, ''))"
                  " ON CONFLICT DO UPDATE SET used = ?4, topics = ?5, base = excluded.base"
                  " WHERE used < ?4 - ?7 OR topics != ?5 OR base IS NOT excluded.base",
                  "ssiissi", WHICH_VALUES(which), now, topics, key.hex, (int64_t)HOUR_MS);
    else
        pf_db_run(db, "DELETE FROM conversations" WHICH, "ssi", WHICH_VALUES(which));
    if (growth)
        pf_db_run(db, "UPDATE upkeep SET growth = growth + ?", "i", growth);
    if (needs_trim(db))
        trim(history);
    return pf_db_end(db, NULL);
}

bool pf_conversation_end(PfHistory *history, PfSelection which, GError **error)
{
    PfDb *db = history->conversations;
    g_auto(PfConversation) before = {0};
    if (!has_file(history))
        return true;
    pf_db_begin(db, PF_DB_WRITE);
    read_row(db, which, &before);
    history->erased_conversations = true;
    pf_db_run(db, "DELETE FROM conversations" WHICH, "ssi", WHICH_VALUES(which));
    if (*before.base_key.hex)
        pf_db_run(db,
                  "DELETE FROM bases WHERE key = ?1"
                  " AND NOT EXISTS (SELECT 1 FROM conversations WHERE base = ?1)",
                  "s", before.base_key.hex);
    return pf_db_end(db, error);
}

bool pf_conversations_forget(PfHistory *history, const char *agent, const char *session,
                             GError **error)
{
    PfDb *db = history->conversations;
    if (!has_file(history))
        return true;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db, "DELETE FROM conversations WHERE agent = ? AND session = ?", "ss", agent,
              session);
    drop_unused_bases(db);
    return pf_db_end(db, error) && pf_db_scrub(db, error);
}

/* A conversation that loses only its base takes the current one at its next turn. */
bool pf_conversations_erase(PfHistory *history, const PfNeedle *needle, GError **error)
{
    PfDb *db = history->conversations;
    if (!has_file(history))
        return true;
    pf_db_begin(db, PF_DB_WRITE);
    pf_db_run(db,
              "DELETE FROM conversations"
              " WHERE holds(agent, ?1) OR holds(session, ?1) OR holds(topics, ?1)",
              "n", needle);
    pf_db_run(db, "DELETE FROM bases WHERE holds(body, ?1) OR holds(account, ?1)", "n", needle);
    pf_db_run(db, "UPDATE conversations SET base = NULL WHERE base NOT IN (SELECT key FROM bases)",
              "");
    drop_unused_bases(db);
    return pf_db_end(db, error) && pf_db_scrub(db, error);
}

void pf_conversations_tidy(PfHistory *history)
{
    PfDb *db = history->conversations;
    if (!has_file(history))
        return;
    pf_db_begin(db, PF_DB_READ);
    bool needed = needs_trim(db);
    if (!pf_db_end(db, NULL) || !needed)
        return;
    pf_db_begin(db, PF_DB_WRITE);
    trim(history);
    pf_db_end(db, NULL);
}
