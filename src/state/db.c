#include "state/db.h"

#include "base/io.h"
#include "base/strings.h"
#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* How long to wait for a lock. After a failed write we do not wait, until one succeeds. */
#define SQLITE_PATIENCE (250 * PF_MS) /* for SQLite's own, which any program may hold */
#define WRITER_PATIENCE PF_SECOND     /* for the lock file, which covers checkpoints too */

struct PfDb {
    char *folder;
    char *name;
    char *path;
    char *lock_path;
    const PfSchema *schema;
    _Atomic uint64_t times_opened;
    _Atomic int64_t wanted_log_limit;

    pthread_mutex_t lock; /* guards all below */
    sqlite3 *handle;
    int writer_lock; /* a descriptor while it is held, or -1 */
    GHashTable *statements;
    GPtrArray *active; /* statements to reset */
    PfDbMode mode;
    int64_t give_up_at;
    int64_t log_limit;
    GError *failure; /* the first since pf_db_begin() */
    char *trouble;   /* why the last write failed */
};

static void close_file(PfDb *db)
{
    g_hash_table_remove_all(db->statements);
    sqlite3_close(g_steal_pointer(&db->handle));
    db->log_limit = 0;
}

static void db_clear(void *data)
{
    PfDb *db = data;
    close_file(db);
    g_hash_table_unref(db->statements);
    g_ptr_array_unref(db->active);
    g_free(db->folder);
    g_free(db->name);
    g_free(db->path);
    g_free(db->lock_path);
    g_free(db->trouble);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void reset(void *statement)
{
    sqlite3_reset(statement);
}

PfDb *pf_db_new(const char *folder, const char *name, const PfSchema *schema)
{
    PfDb *db = pf_new(PfDb, db_clear);
    db->folder = g_strdup(folder);
    db->name = g_strdup(name);
    db->path = g_build_filename(folder, name, NULL);
    db->lock_path = g_strconcat(db->path, ".lock", NULL);
    db->writer_lock = -1;
    db->schema = schema;
    db->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    db->active = g_ptr_array_new_with_free_func(reset);
    return db;
}

static bool check(PfDb *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || db->failure)
        return !db->failure;
    PfError kind = code == SQLITE_BUSY                               ? PF_ERROR_BUSY
                   : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? PF_ERROR_INVALID
                                                                     : PF_ERROR_FAILED;
    return pf_fail(&db->failure, kind, "%s: %s", db->path, sqlite3_errstr(code));
}

sqlite3_stmt *pf_db_query(PfDb *db, const char *sql, const char *types, ...)
{
    if (db->failure)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement) {
        if (!check(db, sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(db->statements, (char *)sql, statement);
    }
    sqlite3_reset(statement);
    if (!g_ptr_array_find(db->active, statement, NULL))
        g_ptr_array_add(db->active, statement);

    va_list args;
    va_start(args, types);
    for (int i = 1; types[i - 1]; i++) {
        if (types[i - 1] == 'i') {
            sqlite3_bind_int64(statement, i, va_arg(args, int64_t));
        } else if (types[i - 1] == 's') {
            sqlite3_bind_text(statement, i, va_arg(args, const char *), -1, SQLITE_STATIC);
        } else if (types[i - 1] == 'n') {
            sqlite3_bind_pointer(statement, i, va_arg(args, PfNeedle *), "PfNeedle", NULL);
        } else {
            const void *bytes = va_arg(args, const void *);
            sqlite3_bind_blob64(statement, i, bytes, va_arg(args, size_t), SQLITE_STATIC);
        }
    }
    va_end(args);
    return statement;
}

bool pf_db_step(PfDb *db, sqlite3_stmt *statement)
{
    int code = db->failure ? SQLITE_DONE : sqlite3_step(statement);
    return check(db, code) && code == SQLITE_ROW;
}

int64_t pf_db_finish(PfDb *db, sqlite3_stmt *statement)
{
    bool row = pf_db_step(db, statement);
    int64_t first = row ? sqlite3_column_int64(statement, 0) : 0;
    while (row)
        row = pf_db_step(db, statement);
    return first;
}

int64_t pf_db_changed(PfDb *db)
{
    return db->failure ? 0 : sqlite3_changes64(db->handle);
}

int64_t pf_db_inserted(PfDb *db)
{
    return db->failure ? 0 : sqlite3_last_insert_rowid(db->handle);
}

static bool execute(PfDb *db, const char *sql)
{
    return !db->failure && check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static int wait_for_writer(void *data, int attempts)
{
    PfDb *db = data;
    if (attempts == 0)
        db->give_up_at = pf_now() + SQLITE_PATIENCE;
    if (db->trouble || pf_now() > db->give_up_at)
        return 0;
    pf_sleep(200);
    return 1;
}

static int64_t read_version(PfDb *db)
{
    return pf_db_run(db, "PRAGMA user_version", "");
}

static unsigned latest_version(const PfDb *db)
{
    return g_strv_length((char **)db->schema->steps);
}

/*
 * SQLite up to 3.51.2 can lose a commit that restarts the write-ahead log just as another
 * connection begins a checkpoint (sqlite.org/wal.html#walresetbug). Its own write lock ends before
 * the checkpoint that follows a commit, so this one covers both, until pf_db_end(). The checkpoint
 * on closing needs none, as it runs only when there is no other connection.
 */
static bool lock_out_writers(PfDb *db)
{
    if (db->failure || db->writer_lock >= 0)
        return !db->failure;
    if (!pf_state_prepare(db->folder, db->lock_path, &db->failure))
        return false;
    db->writer_lock = open(db->lock_path, O_RDWR | O_CLOEXEC);
    if (db->writer_lock >= 0 && pf_io_lock(db->writer_lock, db->trouble ? 0 : WRITER_PATIENCE))
        return true;
    if (errno == EWOULDBLOCK)
        return check(db, SQLITE_BUSY);
    return pf_fail(&db->failure, PF_ERROR_FAILED, "%s: %s", db->lock_path, g_strerror(errno));
}

/* All the steps are one transaction, so a crash leaves the file as it was. */
static void migrate(PfDb *db)
{
    /* SQLite does not wait for a lock while it changes the journal mode. */
    int code;
    for (int attempts = 0; (code = sqlite3_exec(db->handle, "PRAGMA journal_mode = WAL", NULL, NULL,
                                                NULL)) == SQLITE_BUSY;)
        if (!wait_for_writer(db, attempts++))
            break;
    check(db, code);
    execute(db, "BEGIN IMMEDIATE");
    for (int64_t version = MAX(read_version(db), 0); version < latest_version(db); version++) {
        g_autofree char *mark = g_strdup_printf("PRAGMA user_version = %" PRId64, version + 1);
        execute(db, db->schema->steps[version]);
        execute(db, mark);
    }
    execute(db, "COMMIT");
}

static void holds(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const PfNeedle *needle = sqlite3_value_pointer(arguments[1], "PfNeedle");
    const char *bytes = sqlite3_value_blob(arguments[0]);
    size_t len = (size_t)sqlite3_value_bytes(arguments[0]);
    sqlite3_result_int(context, needle && pf_needle_in(needle, bytes, len));
}

static void open_file(PfDb *db)
{
    if (!pf_state_prepare(db->folder, db->path, &db->failure) ||
        !check(db, sqlite3_open_v2(db->path, &db->handle,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
        return;
    sqlite3_create_function(db->handle, "holds", 2, SQLITE_UTF8, NULL, holds, NULL, NULL);
    sqlite3_busy_handler(db->handle, wait_for_writer, db);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int64_t version = read_version(db);
    if (version > latest_version(db)) {
        pf_error_set(&db->failure, PF_ERROR_FAILED,
                     "%s is from a newer PrismFacet (schema %" PRId64 ", ours is %u) and is left "
                     "untouched; upgrade, or use another state folder",
                     db->path, version, latest_version(db));
        return;
    }
    /* Without a sync on each commit, a record survives kill -9, though maybe not a power cut. */
    execute(db, "PRAGMA synchronous = NORMAL; PRAGMA recursive_triggers = ON; "
                "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST; PRAGMA cache_size = 256");
    if (db->schema->overwrites)
        execute(db, "PRAGMA secure_delete = ON");
    if (version < latest_version(db) && lock_out_writers(db))
        migrate(db);
    if (!db->failure)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    db->times_opened++;
}

static bool is_corrupt(const PfDb *db)
{
    return db->failure && db->failure->code == PF_ERROR_INVALID;
}

static void set_aside(PfDb *db)
{
    int64_t now = pf_wall_time() / PF_MS;
    g_ptr_array_set_size(db->active, 0);
    if (db->handle)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    close_file(db);
    PF_EACH_STRING (ending, ((const char *[]){"-shm", "-wal", "", NULL})) {
        g_autofree char *from = g_strconcat(db->path, ending, NULL);
        g_autofree char *to =
            g_strdup_printf("%s" PF_DB_SET_ASIDE "%" PRId64 "%s", db->path, now, ending);
        rename(from, to);
    }
}

static bool has_moved(PfDb *db)
{
    int moved = 0;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static void apply_log_limit(PfDb *db)
{
    int64_t bytes = db->wanted_log_limit;
    if (bytes == db->log_limit)
        return;
    g_autofree char *sql = g_strdup_printf("PRAGMA wal_autocheckpoint = %" PRId64
                                           "; PRAGMA journal_size_limit = %" PRId64,
                                           bytes / PF_DB_PAGE, bytes + bytes / 4);
    db->log_limit = execute(db, sql) ? bytes : 0;
}

bool pf_db_begin(PfDb *db, PfDbMode mode)
{
    pthread_mutex_lock(&db->lock);
    db->mode = mode;
    if (db->handle && has_moved(db))
        close_file(db);
    if (!db->handle)
        open_file(db);
    if (is_corrupt(db)) {
        set_aside(db);
        g_clear_error(&db->failure);
        open_file(db);
    }
    if (db->failure) {
        g_ptr_array_set_size(db->active, 0);
        close_file(db);
    }
    if (mode != PF_DB_READ)
        lock_out_writers(db);
    if (mode == PF_DB_WRITE)
        apply_log_limit(db);
    if (mode != PF_DB_BARE)
        pf_db_run(db, mode == PF_DB_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", "");
    return !db->failure;
}

bool pf_db_end(PfDb *db, GError **error)
{
    g_ptr_array_set_size(db->active, 0);
    if (db->mode != PF_DB_BARE)
        pf_db_run(db, "COMMIT", "");
    g_ptr_array_set_size(db->active, 0);

    if (is_corrupt(db))
        set_aside(db);
    else if (db->failure && db->failure->code != PF_ERROR_BUSY)
        close_file(db); /* which rolls back */
    else if (db->failure && db->handle && !sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    if (db->writer_lock >= 0)
        pf_io_unlock(db->writer_lock); /* closing is not enough while a fork holds a copy */
    pf_close(&db->writer_lock);

    GError *failure = g_steal_pointer(&db->failure);
    if (failure || db->mode == PF_DB_WRITE)
        pf_set(&db->trouble, failure ? g_strdup(failure->message) : NULL, g_free);
    pthread_mutex_unlock(&db->lock);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

GPtrArray *pf_db_end_with_strings(PfDb *db, sqlite3_stmt *statement, GError **error)
{
    g_autoptr(GPtrArray) strings = pf_strings_new();
    while (pf_db_step(db, statement))
        g_ptr_array_add(strings, g_strdup(pf_db_string(statement, 0)));
    return pf_db_end(db, error) ? g_steal_pointer(&strings) : NULL;
}

bool pf_db_is_writing(const PfDb *db)
{
    return db->mode == PF_DB_WRITE;
}

PfText *pf_db_bytes(sqlite3_stmt *statement, int column)
{
    const char *bytes = sqlite3_column_blob(statement, column);
    return pf_text_new(bytes ? bytes : "", (size_t)sqlite3_column_bytes(statement, column));
}

/* A commit is in the log, or else in the file, which a checkpoint has synced. */
bool pf_db_sync(PfDb *db, GError **error)
{
    g_autofree char *log = g_strconcat(db->path, "-wal", NULL);
    pf_autofd int fd = open(log, O_RDONLY | O_CLOEXEC);
    return (fd < 0 ? errno == ENOENT : fsync(fd) == 0) || pf_fail_errno(error, "%s", log);
}

/* VACUUM works through a copy. That must not fill the memory, nor take private text to /tmp. */
bool pf_db_vacuum(PfDb *db, GError **error)
{
    char *sql = sqlite3_mprintf("PRAGMA temp_store = FILE; PRAGMA temp_store_directory = %Q;"
                                "VACUUM; PRAGMA temp_store = MEMORY",
                                db->folder);
    pf_db_begin(db, PF_DB_BARE);
    execute(db, sql);
    sqlite3_free(sql);
    return pf_db_end(db, error);
}

bool pf_db_empty_log(PfDb *db, int attempts, GError **error)
{
    bool blocked = true;
    pf_db_begin(db, PF_DB_BARE);
    while (blocked && attempts--)
        blocked = pf_db_run(db, "PRAGMA wal_checkpoint(TRUNCATE)", "");
    return pf_db_end(db, error) &&
           (!blocked || pf_fail(error, PF_ERROR_BUSY,
                                "another program holds the history open, so its log still has "
                                "the text; close that program and try again"));
}

bool pf_db_scrub(PfDb *db, GError **error)
{
    return pf_db_vacuum(db, error) && pf_db_empty_log(db, PF_DB_MANY_ATTEMPTS, error);
}

void pf_db_limit_log(PfDb *db, int64_t bytes)
{
    db->wanted_log_limit = bytes;
}

void pf_db_free_cache(PfDb *db)
{
    PF_LOCK(&db->lock);
    if (db->handle)
        sqlite3_db_release_memory(db->handle);
}

uint64_t pf_db_times_opened(PfDb *db)
{
    return db->times_opened;
}

GPtrArray *pf_db_set_aside(PfDb *db)
{
    GPtrArray *paths = pf_strings_new();
    g_autofree char *prefix = g_strconcat(db->name, PF_DB_SET_ASIDE, NULL);
    g_autoptr(GDir) folder = g_dir_open(db->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, prefix) && !strchr(name + strlen(prefix), '-'))
            pf_strings_add(paths, "%s/%s", db->folder, name);
    return paths;
}

/* Two connections to one file would otherwise each report what is wrong with it. */
static void add_once(GPtrArray *problems, char *problem)
{
    if (!g_ptr_array_find_with_equal_func(problems, problem, g_str_equal, NULL))
        pf_strings_add(problems, "%s", problem);
    g_free(problem);
}

void pf_db_problems(PfDb *db, GPtrArray *problems)
{
    g_autoptr(GPtrArray) paths = pf_db_set_aside(db);
    PF_EACH (char, path, paths)
        add_once(problems,
                 g_strdup_printf("a corrupt history was set aside; move or delete %s*", path));
    PF_LOCK(&db->lock);
    if (db->trouble)
        add_once(problems, g_strconcat(PF_UNWRITABLE, db->trouble, NULL));
}
