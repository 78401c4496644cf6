/*
 * Reads records as a .jsonl file without building it.
 *
 * 1. Opening adds up the stored lengths of the lines, and notes where each block of them starts.
 * 2. A read finds the block that has its offset, and loads the places of that block's lines.
 * 3. It prints the lines that it needs. A line that it takes only part of waits for the next read,
 *    in a cache that all exports share.
 */
#include "history/line.h"
#include "history/private.h"

#define BLOCK_LINES 256

#define SELECTED " WHERE agent = ?1 AND session = ?2 AND ?3 IN (uid, " PF_ANY_USER_SQL ")"
#define SELECTION(export) (export)->agent, (export)->session, (int64_t)(export)->uid
#define LINES_FROM "SELECT id, time, line_bytes FROM records" SELECTED " AND id >= ?4 ORDER BY id"

/* One line or a block of them, from offset `start` up to `end`. */
typedef struct {
    int64_t id;     /* of the first record */
    uint64_t times; /* added up, to tell these records from later ones that reuse their ids */
    uint64_t start, end;
} Span;

typedef struct {
    int64_t id; /* of its record */
    PfText *text;
} BegunLine;

struct PfExport {
    PfDb *db;
    char *agent;
    char *session;
    uid_t uid;
    PfExportStat stat;
    GArray *blocks; /* of Span */
    PfLru *begun_lines;
    char *key; /* of its own BegunLine */

    /* Guarded by the database's transaction. */
    GArray *lines; /* of Span: those of the block that was last read */
};

bool pf_history_export_stat(PfHistory *history, PfSelection selection, PfExportStat *stat,
                            GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return false;
    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, "SELECT sum(line_bytes), max(time) FROM records" SELECTED,
                                    "ssi", SELECTION(&selection));
    if (pf_db_step(db, row))
        *stat = (PfExportStat){(uint64_t)sqlite3_column_int64(row, 0),
                               sqlite3_column_int64(row, 1) * PF_MS};
    return pf_db_end(db, error);
}

static void export_clear(void *data)
{
    PfExport *export = data;
    pf_unref(export->db);
    g_free(export->agent);
    g_free(export->session);
    g_array_unref(export->blocks);
    g_array_unref(export->lines);
    pf_lru_remove(export->begun_lines, export->key);
    pf_unref(export->begun_lines);
    g_free(export->key);
}

/* From a row of LINES_FROM. */
static Span line_at(sqlite3_stmt *row, uint64_t start)
{
    return (Span){sqlite3_column_int64(row, 0), (uint64_t)sqlite3_column_int64(row, 1), start,
                  start + (uint64_t)sqlite3_column_int64(row, 2)};
}

PfExport *pf_history_export_open(PfHistory *history, PfSelection selection, GError **error)
{
    PfDb *db = history->db;
    if (!pf_history_settle(history, error))
        return NULL;
    pf_auto(PfExport) export = pf_new(PfExport, export_clear);
    *export = (PfExport){pf_ref(db), g_strdup(selection.agent), g_strdup(selection.session),
                         selection.uid};
    export->begun_lines = pf_ref(history->begun_lines);
    export->key = g_strdup_printf("%" G_GUINT64_FORMAT, pf_serial());
    export->blocks = g_array_new(false, false, sizeof(Span));
    export->lines = g_array_new(false, false, sizeof(Span));

    pf_db_begin(db, PF_DB_READ);
    sqlite3_stmt *row = pf_db_query(db, LINES_FROM, "ssii", SELECTION(export), INT64_C(0));
    for (size_t count = 0; pf_db_step(db, row); count++) {
        Span line = line_at(row, export->stat.size);
        if (count % BLOCK_LINES == 0)
            g_array_append_vals(export->blocks, &(Span){line.id, .start = line.start}, 1);
        Span *block = &g_array_index(export->blocks, Span, count / BLOCK_LINES);
        block->times += line.times;
        block->end = export->stat.size = line.end;
        export->stat.changed = MAX(export->stat.changed, (int64_t)line.times * PF_MS);
    }
    return pf_db_end(db, error) ? g_steal_pointer(&export) : NULL;
}

PfExportStat pf_export_stat(const PfExport *export)
{
    return export->stat;
}

static int compare_offset(const void *key, const void *member)
{
    uint64_t offset = *(const uint64_t *)key;
    const Span *span = member;
    return (offset >= span->end) - (offset < span->start);
}

static const Span *find(const GArray *spans, uint64_t offset)
{
    return spans->len ? bsearch(&offset, spans->data, spans->len, sizeof(Span), compare_offset)
                      : NULL;
}

/* Loads no lines unless all of the block's records are still there. */
static void load_block(PfExport *export, const Span *block)
{
    Span found = {.end = block->start};
    g_array_set_size(export->lines, 0);
    sqlite3_stmt *row = pf_db_query(export->db, LINES_FROM, "ssii", SELECTION(export), block->id);
    while (found.end < block->end && pf_db_step(export->db, row)) {
        Span line = line_at(row, found.end);
        g_array_append_val(export->lines, line);
        found.times += line.times;
        found.end = line.end;
    }
    if (found.end != block->end || found.times != block->times)
        g_array_set_size(export->lines, 0);
}

static PfText *print_line(PfExport *export, const Span *span)
{
    sqlite3_stmt *row = pf_db_query(export->db,
                                    "SELECT " PF_RECORD_COLUMNS PF_RECORD_TABLES SELECTED
                                    " AND records.id = ?4 AND time = ?5",
                                    "ssiii", SELECTION(export), span->id, (int64_t)span->times);
    if (!pf_db_step(export->db, row))
        return NULL;
    PfRecord record = pf_record_from_row(row);
    pf_auto(PfText) text = pf_history_load_text(export->db, sqlite3_column_int64(row, PF_TEXT_ID));
    record.text = text->str;
    /* The line may wait in the cache. A copy of its exact size leaves no gaps in the heap there. */
    pf_auto(PfText) line = pf_record_line(&record);
    return pf_text_new(line->str, line->len);
}

static void begun_line_clear(void *data)
{
    pf_unref(((BegunLine *)data)->text);
}

static void keep_line(PfExport *export, const Span *span, PfText *text)
{
    pf_auto(BegunLine) begun = pf_new(BegunLine, begun_line_clear);
    *begun = (BegunLine){span->id, pf_ref(text)};
    pf_lru_put(export->begun_lines, export->key, begun, text->len);
}

/* Appends up to `size` bytes of the line that has `offset`. */
static bool read_line(PfExport *export, uint64_t offset, size_t size, GString *out)
{
    if (!find(export->lines, offset))
        load_block(export, find(export->blocks, offset));
    const Span *span = find(export->lines, offset);
    if (!span)
        return false;
    pf_auto(BegunLine) begun = pf_lru_get(export->begun_lines, export->key);
    pf_auto(PfText) line =
        begun && begun->id == span->id ? pf_ref(begun->text) : print_line(export, span);
    if (!line || line->len != span->end - span->start)
        return false;
    size_t left = span->end - offset;
    g_string_append_len(out, line->str + line->len - left, (gssize)MIN(size, left));
    if (size < left)
        keep_line(export, span, line);
    else if (begun)
        pf_lru_remove(export->begun_lines, export->key);
    return true;
}

PfText *pf_export_read(PfExport *export, uint64_t offset, size_t size, GError **error)
{
    size = offset < export->stat.size ? MIN(size, export->stat.size - offset) : 0;
    g_autoptr(GString) out = g_string_sized_new(size);
    bool whole = pf_db_begin(export->db, PF_DB_READ);
    while (whole && out->len < size)
        whole = read_line(export, offset + out->len, size - out->len, out);
    if (!pf_db_end(export->db, error))
        return NULL;
    if (!whole)
        return pf_fail_null(error, PF_ERROR_FAILED,
                            "records of %s were erased or damaged while they were being read; "
                            "open the file again",
                            export->agent);
    return pf_text_take(g_steal_pointer(&out));
}
