#include "base/diff.h"

#define CONTEXT 3
#define MAX_MOVES 2000 /* the search takes the square of this; past it, all lines have changed */

typedef struct {
    const char *start;
    size_t len; /* with its newline */
    guint id;   /* the same for equal lines */
    bool changed;
} Line;

/* The lines of one text, less the start and the end that both have and that no hunk shows. */
typedef struct {
    PfText *text;
    Line *lines;
    int count;
} Side;

struct PfDiff {
    Side old, new;
    size_t start; /* the bytes before the first line, on either side */
};

static void diff_clear(void *data)
{
    PfDiff *diff = data;
    pf_unref(diff->old.text);
    pf_unref(diff->new.text);
    g_free(diff->old.lines);
    g_free(diff->new.lines);
}

static size_t common_start(const PfText *a, const PfText *b)
{
    size_t most = MIN(a->len, b->len);
    size_t same = 0;
    while (same + 64 <= most && memcmp(a->str + same, b->str + same, 64) == 0)
        same += 64;
    while (same < most && a->str[same] == b->str[same])
        same++;
    return same;
}

static size_t common_end(const PfText *a, const PfText *b, size_t most)
{
    const char *a_end = a->str + a->len;
    const char *b_end = b->str + b->len;
    size_t same = 0;
    while (same + 64 <= most && memcmp(a_end - same - 64, b_end - same - 64, 64) == 0)
        same += 64;
    while (same < most && *(a_end - same - 1) == *(b_end - same - 1))
        same++;
    return same;
}

static Side split(const PfText *text, size_t start, size_t tail)
{
    const char *at = text->str + start;
    const char *end = text->str + text->len - tail;
    Side side = {pf_ref((PfText *)text),
                 g_new(Line, pf_count_byte(at, (size_t)(end - at), '\n') + 1)};
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const char *next = newline ? newline + 1 : end;
        side.lines[side.count++] = (Line){at, (size_t)(next - at)};
        at = next;
    }
    return side;
}

static guint line_hash(const void *data)
{
    const Line *line = data;
    guint hash = 0;
    for (size_t i = 0; i < line->len; i++)
        hash = hash * 31 + (uint8_t)line->start[i];
    return hash;
}

static gboolean line_equal(const void *left, const void *right)
{
    const Line *a = left;
    const Line *b = right;
    return a->len == b->len && memcmp(a->start, b->start, a->len) == 0;
}

/* Whether the best way onto diagonal `k` with `d` edits adds a line. `row` is that of d - 1. */
static bool comes_by_adding(const int *row, int d, int k)
{
    return k == -d || (k != d && row[k - 1] < row[k + 1]);
}

/*
 * Myers's search for the fewest edits. For each number of edits d and each diagonal k = x - y, the
 * table has how far x gets. Row d has 2d + 1 cells, so its middle is at d * d + d.
 */
static void match(Line **a, int n, Line **b, int m)
{
    g_autofree int *table = NULL;
    int d = 0;
    for (bool done = false; !done; d += !done) {
        if (d > MAX_MOVES)
            return;
        table = g_renew(int, table, (size_t)(d + 1) * (size_t)(d + 1));
        int *row = &table[d * d + d];
        const int *above = &table[d * d - d];
        for (int k = -d; k <= d && !done; k += 2) {
            int x = !d ? 0 : comes_by_adding(above, d, k) ? above[k + 1] : above[k - 1] + 1;
            while (x < n && x - k < m && a[x]->id == b[x - k]->id)
                x++;
            row[k] = x;
            done = k == n - m && x >= n;
        }
    }
    for (int x = n, k = n - m; d >= 0; d--) {
        const int *above = &table[d * d - d];
        bool added = d && comes_by_adding(above, d, k);
        for (int from = !d ? 0 : added ? above[k + 1] : above[k - 1] + 1; x > from; x--)
            a[x - 1]->changed = b[x - k - 1]->changed = false;
        k += added ? 1 : -1;
        x -= !added;
    }
}

/* A line that only one side has is changed for sure, and leaving it out keeps the search short. */
static void mark_changes(PfDiff *diff)
{
    Side *sides[] = {&diff->old, &diff->new};
    g_autoptr(GHashTable) first = g_hash_table_new(line_hash, line_equal);
    g_autofree uint8_t *seen_on = g_malloc0((size_t)diff->old.count + (size_t)diff->new.count + 1);
    for (int s = 0; s < 2; s++) {
        for (Line *line = sides[s]->lines; line < sides[s]->lines + sides[s]->count; line++) {
            const Line *known = g_hash_table_lookup(first, line);
            line->id = known ? known->id : g_hash_table_size(first);
            line->changed = true;
            seen_on[line->id] |= (uint8_t)(1 << s);
            if (!known)
                g_hash_table_add(first, line);
        }
    }
    g_autoptr(GPtrArray) a = g_ptr_array_new();
    g_autoptr(GPtrArray) b = g_ptr_array_new();
    for (int s = 0; s < 2; s++)
        for (Line *line = sides[s]->lines; line < sides[s]->lines + sides[s]->count; line++)
            if (seen_on[line->id] == 3)
                g_ptr_array_add(s ? b : a, line);
    match((Line **)a->pdata, (int)a->len, (Line **)b->pdata, (int)b->len);
}

PfDiff *pf_diff_new(const PfText *old, const PfText *new)
{
    size_t start = common_start(old, new);
    size_t tail = common_end(old, new, MIN(old->len, new->len) - start);
    /* Both give back the rest of their line, and the context. */
    for (int lines = 0; start; start--)
        if (old->str[start - 1] == '\n' && lines++ == CONTEXT)
            break;
    for (int lines = 0; tail && lines <= CONTEXT; tail--)
        lines += old->str[old->len - tail] == '\n';

    PfDiff *diff = pf_new(PfDiff, diff_clear);
    *diff = (PfDiff){split(old, start, tail), split(new, start, tail), start};
    mark_changes(diff);
    return diff;
}

/* One line of the unified form, and how many lines of each side come before it. */
typedef struct {
    char sign;
    const Line *line;
    size_t old, new;
} Row;

static GArray *rows_of(const PfDiff *diff)
{
    GArray *rows = g_array_new(false, false, sizeof(Row));
    size_t skipped = pf_count_byte(diff->old.text->str, diff->start, '\n');
    for (int x = 0, y = 0; x < diff->old.count || y < diff->new.count;) {
        Row row = {' ', diff->old.lines + x, skipped + (size_t)x, skipped + (size_t)y};
        if (x < diff->old.count && diff->old.lines[x].changed) {
            row.sign = '-';
        } else if (diff->new.lines[y].changed) {
            row.sign = '+';
            row.line = diff->new.lines + y;
        }
        x += row.sign != '+';
        y += row.sign != '-';
        g_array_append_val(rows, row);
    }
    return rows;
}

static void put_range(GString *out, char sign, size_t before, size_t count)
{
    g_string_append_printf(out, " %c%zu", sign, before + (count > 0));
    if (count != 1)
        g_string_append_printf(out, ",%zu", count);
}

static void put_hunk(GString *out, const Row *first, const Row *last)
{
    g_string_append(out, "@@");
    put_range(out, '-', first->old, last->old - first->old + (last->sign != '+'));
    put_range(out, '+', first->new, last->new - first->new + (last->sign != '-'));
    g_string_append(out, " @@\n");
    for (const Row *row = first; row <= last; row++) {
        g_string_append_c(out, row->sign);
        g_string_append_len(out, row->line->start, (gssize)row->line->len);
        if (out->str[out->len - 1] != '\n')
            g_string_append(out, "\n\\ No newline at end of file\n");
    }
}

char *pf_diff_unified(const PfDiff *diff, const char *old_label, const char *new_label)
{
    g_autoptr(GArray) array = rows_of(diff);
    const Row *rows = (Row *)(void *)array->data;
    int count = (int)array->len;
    GString *out = g_string_new(NULL);
    for (int first = 0; first < count; first++) {
        if (rows[first].sign == ' ')
            continue;
        int last = first;
        for (int i = first; i < count && i <= last + 2 * CONTEXT + 1; i++)
            last = rows[i].sign == ' ' ? last : i;
        if (!out->len)
            g_string_printf(out, "--- %s\n+++ %s\n", old_label, new_label);
        put_hunk(out, rows + MAX(first - CONTEXT, 0), rows + MIN(last + CONTEXT, count - 1));
        first = last;
    }
    return g_string_free(out, false);
}

PfDigest pf_diff_digest(const PfDiff *diff)
{
    const Side *sides[] = {&diff->old, &diff->new};
    g_autoptr(GString) filled = g_string_new(NULL);
    g_autoptr(GString) empty = g_string_new(NULL);
    for (int s = 0; s < 2; s++) {
        for (const Line *line = sides[s]->lines; line < sides[s]->lines + sides[s]->count; line++) {
            GString *out = *line->start == '\n' ? empty : filled;
            if (line->changed)
                g_string_append_len(g_string_append_c(out, s ? '+' : '-'), line->start,
                                    (gssize)line->len);
        }
    }
    const GString *changed = filled->len ? filled : empty;
    return pf_digest(changed->str, changed->len);
}
