/* Finding the records that hold a text, and erasing them. */
#include "history/private.h"

#include <inttypes.h>

/* What a turn needs to know of its prefix: the text less its last newline. */
typedef struct {
    bool found;
    size_t tail_len;
    char tail[]; /* its end, in which a match may start */
} Stem;

static Stem *stem_new(bool found, const char *text, size_t len, size_t reach)
{
    size_t tail_len = found ? 0 : MIN(len, reach);
    Stem *stem = g_malloc(sizeof *stem + tail_len);
    *stem = (Stem){found, tail_len};
    memcpy(stem->tail, text + len - tail_len, tail_len);
    return stem;
}

/* `stems` has those of the texts so far, by id. A prefix is always older than its turns. */
static bool search_text(sqlite3_stmt *row, const PfNeedle *needle, GHashTable *stems)
{
    int64_t id = sqlite3_column_int64(row, 0);
    const Stem *before = g_hash_table_lookup(stems, &(int64_t){sqlite3_column_int64(row, 1)});
    const char *text = sqlite3_column_blob(row, 3);
    size_t len = (size_t)sqlite3_column_bytes(row, 3);
    text = text ? text : "";
    g_autoptr(GString) joined =
        before ? g_string_new_len(before->tail, (gssize)before->tail_len) : NULL;
    if (joined) {
        text = g_string_append_len(joined, text, (gssize)len)->str;
        len = joined->len;
    }

    size_t reach = pf_needle_reach(needle);
    size_t stem_len = len - (len > 0);
    bool in_stem = (before && before->found) || pf_needle_in(needle, text, stem_len);
    if (sqlite3_column_int(row, 2))
        g_hash_table_insert(stems, g_memdup2(&id, sizeof id),
                            stem_new(in_stem, text, stem_len, reach));
    return in_stem || pf_needle_in(needle, text + len - MIN(len, reach), MIN(len, reach));
}

char *pf_search_texts(PfDb *db, const PfNeedle *needle)
{
    g_autoptr(GHashTable) stems =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    GString *ids = g_string_new("[0");
    sqlite3_stmt *row = pf_db_query(
        db,
        "SELECT id, prefix, EXISTS (SELECT 1 FROM texts AS turn WHERE turn.prefix = texts.id), body"
        " FROM texts ORDER BY id",
        "");
    while (pf_db_step(db, row))
        if (search_text(row, needle, stems))
            g_string_append_printf(ids, ",%" PRId64, (int64_t)sqlite3_column_int64(row, 0));
    return g_string_free(g_string_append_c(ids, ']'), false);
}

static void erase_records(PfDb *db, const PfNeedle *needle, PfErased *erased)
{
    g_autofree char *texts = pf_search_texts(db, needle);
    /* A base's last newline is no part of its turns, but they would keep the base on the disk. */
    pf_db_run(db,
              "WITH RECURSIVE found (id) AS (SELECT value FROM json_each(?2) UNION"
              "  SELECT texts.id FROM texts JOIN found ON prefix = found.id)"
              " DELETE FROM records WHERE text IN found OR sources IN found"
              "  OR holds(agent, ?1) OR holds(session, ?1) OR holds(details, ?1)",
              "ns", needle, texts);
    erased->records = pf_db_changed(db);
    pf_db_run(db, "DELETE FROM served WHERE hash NOT IN (SELECT hash FROM texts)", "");
}

bool pf_history_erase(PfHistory *history, const PfNeedle *needle, PfErased *erased, GError **error)
{
    PfDb *db = history->db;
    if (!pf_forgotten_add_text(history, pf_needle_text(needle), error) ||
        !pf_history_settle(history, error))
        return false;
    pf_db_begin(db, PF_DB_WRITE);
    erase_records(db, needle, erased);
    pf_db_run(db,
              "DELETE FROM versions WHERE holds(path, ?1) OR holds(real, ?1)"
              "  OR content IN (SELECT id FROM contents WHERE holds(body, ?1))",
              "n", needle);
    erased->versions = pf_db_changed(db);
    return pf_db_end(db, error) && pf_db_scrub(db, error) &&
           pf_conversations_erase(history, needle, error);
}
