#include "fs/ask.h"

#include "service/ask.h"

#include <fcntl.h>

#define KEPT_OF_A_LINE (PF_MAX_REQUEST + 1) /* enough to show that it is too long */
#define SMALLEST_SPLIT_READ (PF_MIB / 16)

typedef enum {
    IDLE,
    BUSY,        /* it holds bytes that a crash would lose */
    HANDED_OVER, /* and they are in the cell */
} State;

/* An ask's cell. The bytes are those of the requests that wait, and then the answer's unread ones.
 */
typedef struct {
    _Atomic uint32_t state;
    PfProgramName program;
    uint64_t waiting;
    uint64_t unfinished;
    char bytes[];
} SavedAsk;

struct PfAsk {
    PfFs *fs;
    PfReader reader;       /* the opener */
    PfProgramName program; /* which `reader` borrows */
    uint64_t key;

    pthread_mutex_t lock; /* guards all below, and is not held during a build */
    pthread_cond_t built;
    SavedAsk *saved;
    bool is_cut_off; /* nobody knows any more which answer would belong to which request */
    bool building;
    GByteArray *input; /* or NULL */
    size_t consumed;   /* bytes at the start of `input` that have been answered */
    size_t unfinished; /* bytes at its end that no newline follows yet */
    PfText *answer;    /* or NULL */
    size_t sent;       /* bytes of it that have been read */
    size_t answer_share;
};

static size_t waiting(const PfAsk *ask)
{
    return ask->input ? ask->input->len - ask->consumed : 0;
}

static bool take_share(const PfAsk *ask, size_t bytes, GError **error)
{
    PfShares *shares = ask->fs->draft_bytes;
    uid_t uid = ask->reader.uid;
    return pf_shares_take(shares, uid, bytes) ||
           pf_fail(error, PF_ERROR_FULL,
                   "requests and unread answers hold this user's limit of %zu MiB%s",
                   pf_shares_limit(shares, uid) / PF_MIB, pf_group_note(uid));
}

static void give_back(const PfAsk *ask, size_t bytes)
{
    pf_shares_give_back(ask->fs->draft_bytes, ask->reader.uid, bytes);
}

static void ask_clear(void *data)
{
    PfAsk *ask = data;
    give_back(ask, waiting(ask) + ask->answer_share);
    g_clear_pointer(&ask->input, g_byte_array_unref);
    pf_unref(ask->answer);
    pf_cell_remove(ask->fs->vault, ask->saved);
}

/* Replaces the cell. */
static void save(PfAsk *ask, State state)
{
    size_t input = state == HANDED_OVER ? waiting(ask) : 0;
    size_t unread = state == HANDED_OVER && ask->answer ? ask->answer->len - ask->sent : 0;
    SavedAsk *saved = pf_cell_new(ask->fs->vault, sizeof *saved + input + unread);
    *saved = (SavedAsk){state, ask->program, input, ask->unfinished};
    if (input)
        memcpy(saved->bytes, ask->input->data + ask->consumed, input);
    if (unread)
        memcpy(saved->bytes + input, ask->answer->str + ask->sent, unread);
    pf_cell_commit(ask->fs->vault, saved, PF_CELL_ASK, ask->key);
    pf_cell_remove(ask->fs->vault, ask->saved);
    ask->saved = saved;
}

static PfAsk *allocate(const PfPlace *place, PfProgramName program, uint64_t key)
{
    PfAsk *ask = pf_new(PfAsk, ask_clear);
    ask->fs = place->fs;
    ask->program = program;
    ask->reader = (PfReader){place->uid, "ask", .program = ask->program.text};
    ask->key = key;
    return ask;
}

PfAsk *pf_ask_open(const PfPlace *place, int flags, GError **error)
{
    if (!pf_service_check_reader(place->pid, error))
        return NULL;
    if ((flags & O_ACCMODE) == O_WRONLY)
        return pf_fail_null(error, PF_ERROR_INVALID,
                            "the answer comes on the same descriptor, so open it for reading too, "
                            "as with exec 3<>");
    PfReader opener = {place->uid, "ask", .pid = place->pid};
    PfAsk *ask = allocate(place, pf_reader_program(&opener), pf_vault_new_key());
    save(ask, IDLE);
    return ask;
}

uint64_t pf_ask_key(const PfAsk *ask)
{
    return ask->key;
}

void pf_ask_hand_over(PfAsk *ask)
{
    PF_LOCK(&ask->lock);
    if (ask->saved->state == BUSY && !ask->building && !ask->is_cut_off)
        save(ask, HANDED_OVER);
}

PfAsk *pf_ask_recover(const PfPlace *place, uint64_t key)
{
    SavedAsk *saved = pf_vault_claim(place->fs->vault, PF_CELL_ASK, key);
    if (!saved)
        return NULL;
    PfAsk *ask = allocate(place, saved->program, key);
    ask->saved = saved;
    size_t size = pf_cell_size(saved) - sizeof *saved;
    if (saved->state != HANDED_OVER || !take_share(ask, size, NULL)) {
        ask->is_cut_off = saved->state != IDLE;
        return ask;
    }
    ask->input =
        g_byte_array_append(g_byte_array_new(), (guint8 *)saved->bytes, (guint)saved->waiting);
    ask->unfinished = saved->unfinished;
    ask->answer_share = size - saved->waiting;
    if (ask->answer_share)
        ask->answer = pf_text_new(saved->bytes + saved->waiting, ask->answer_share);
    save(ask, BUSY);
    return ask;
}

void pf_ask_cut_off(PfAsk *ask)
{
    PF_LOCK(&ask->lock);
    ask->saved->state = BUSY;
    ask->is_cut_off = true;
}

static bool check_whole(const PfAsk *ask, GError **error)
{
    return !ask->is_cut_off ||
           pf_fail(error, PF_ERROR_FAILED,
                   "the daemon crashed during a request on this descriptor; open the file again");
}

bool pf_ask_write(PfAsk *ask, const char *bytes, size_t size, GError **error)
{
    PF_LOCK(&ask->lock);
    if (!check_whole(ask, error) || !take_share(ask, size, error))
        return false;
    ask->saved->state = BUSY;
    if (!ask->input)
        ask->input = g_byte_array_new();
    const char *newline = memchr(bytes, '\n', size);
    size_t head = newline ? (size_t)(newline - bytes) : size;
    size_t kept = MIN(head, KEPT_OF_A_LINE - MIN(ask->unfinished, KEPT_OF_A_LINE));
    g_byte_array_append(ask->input, (const guint8 *)bytes, (guint)kept);
    g_byte_array_append(ask->input, (const guint8 *)bytes + head, (guint)(size - head));
    if (kept < head)
        give_back(ask, head - kept);
    ask->unfinished = newline ? (size_t)(bytes + size - 1 - (char *)memrchr(bytes, '\n', size))
                              : ask->unfinished + kept;
    return true;
}

/* Frees the consumed bytes once they are the greater part, so that each is moved about once. */
static void consume(PfAsk *ask, size_t size)
{
    ask->consumed += size;
    give_back(ask, size);
    size_t left = waiting(ask);
    if (left > ask->consumed)
        return;
    GByteArray *rest = left ? g_byte_array_new() : NULL;
    if (rest)
        g_byte_array_append(rest, ask->input->data + ask->consumed, (guint)left);
    pf_set(&ask->input, rest, g_byte_array_unref);
    ask->consumed = 0;
}

/* The next line that is not blank, with its newline; or NULL. */
static PfText *take_line(PfAsk *ask, bool even_unfinished)
{
    while (waiting(ask) > (even_unfinished ? 0 : ask->unfinished)) {
        const char *start = (const char *)ask->input->data + ask->consumed;
        const char *newline = memchr(start, '\n', waiting(ask));
        pf_auto(PfText) line =
            pf_text_new(start, newline ? (size_t)(newline + 1 - start) : waiting(ask));
        consume(ask, line->len);
        if (!newline)
            ask->unfinished = 0;
        if (line->len > PF_MAX_REQUEST || strspn(line->str, " \t\r\n") < line->len)
            return g_steal_pointer(&line);
    }
    return NULL;
}

/* Call with the lock held, which it lets go of meanwhile. */
static void answer_next(PfAsk *ask, bool even_unfinished)
{
    pf_auto(PfText) request = ask->answer || ask->building ? NULL : take_line(ask, even_unfinished);
    if (!request)
        return;
    ask->building = true;
    pthread_mutex_unlock(&ask->lock);

    g_autoptr(GError) error = NULL;
    PfText *answer = pf_service_ask(ask->fs->service, &ask->reader, request, &error);
    size_t share = answer && take_share(ask, answer->len, &error) ? answer->len : 0;
    if (error) /* short enough for what any open file is charged */
        pf_set(&answer, pf_service_refuse_ask(ask->fs->service, &ask->reader, error), pf_unref);

    pthread_mutex_lock(&ask->lock);
    ask->answer = answer;
    ask->answer_share = share;
    ask->building = false;
    pthread_cond_broadcast(&ask->built);
}

static void note_if_idle(PfAsk *ask)
{
    if (!ask->building && !ask->answer && !waiting(ask))
        ask->saved->state = IDLE;
}

void pf_ask_prepare(PfAsk *ask)
{
    PF_LOCK(&ask->lock);
    answer_next(ask, false);
    note_if_idle(ask);
}

PfAnswerPiece pf_ask_read(PfAsk *ask, size_t size, GError **error)
{
    PF_LOCK(&ask->lock);
    if (!check_whole(ask, error))
        return (PfAnswerPiece){0};
    while (ask->building)
        pthread_cond_wait(&ask->built, &ask->lock);
    answer_next(ask, true);
    if (!ask->answer)
        return (PfAnswerPiece){0};

    size_t left = ask->answer->len - ask->sent;
    /* The kernel splits a large read(), and after a full piece would run on into the next line. */
    if (size == left && size > SMALLEST_SPLIT_READ)
        size--;
    PfAnswerPiece piece = {pf_ref(ask->answer), ask->answer->str + ask->sent, MIN(size, left)};
    ask->sent += piece.size;
    if (piece.size == left) {
        give_back(ask, ask->answer_share);
        pf_replace(&ask->answer, NULL);
        ask->sent = ask->answer_share = 0;
        note_if_idle(ask);
    }
    return piece;
}
