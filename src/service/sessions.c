#include "service/sessions.h"

#include "base/ids.h"
#include "base/report.h"
#include "base/users.h"
#include "history/conversations.h"

#define TURN_CACHE (16 * PF_MIB)

typedef struct {
    PfKept *kept;
    uint64_t turn;  /* the serial of this writing */
    PfStamp *stamp; /* outlives the slot, which is only a cache */
    PfTally *tally; /* likewise */
    bool in_doubt;  /* a daemon died while it put the turn on record */
} Session;

/* A session's turn, for use outside the lock. */
typedef struct {
    uint64_t serial;
    size_t size;
    uint64_t forget_mark;
    PfSlot *slot;
} Held;

static void held_clear(Held *held)
{
    pf_unref(held->slot);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Held, held_clear)

struct PfSessions {
    PfCache *cache;
    PfHistory *history;
    PfLru *slots; /* of the latest turns, by name */
    PfShares *counts;
    PfShares *bytes;
    PfVault *vault; /* or NULL */

    pthread_mutex_t lock; /* guards all below, and each Session */
    GHashTable *by_name;  /* "agent/id" */
};

static void session_clear(void *data)
{
    Session *session = data;
    pf_unref(session->stamp);
    pf_unref(session->tally);
}

static void sessions_clear(void *data)
{
    PfSessions *sessions = data;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, sessions->by_name);
    for (Session *session; g_hash_table_iter_next(&iter, NULL, (void **)&session);)
        pf_cell_remove(sessions->vault, session->kept);
    g_hash_table_unref(sessions->by_name);
    pf_unref(sessions->vault);
    pf_unref(sessions->slots);
    pf_unref(sessions->counts);
    pf_unref(sessions->bytes);
    pf_unref(sessions->cache);
    pf_unref(sessions->history);
}

PfSessions *pf_sessions_new(PfCache *cache, PfHistory *history)
{
    PfSessions *sessions = pf_new(PfSessions, sessions_clear);
    *sessions = (PfSessions){pf_ref(cache),
                             pf_ref(history),
                             pf_lru_new(TURN_CACHE),
                             pf_shares_new(PF_MAX_SESSIONS),
                             pf_shares_new(PF_MAX_SESSION_BYTES),
                             .by_name = pf_table_new(pf_unref)};
    return sessions;
}

static void recover(PfSessions *sessions, PfKept *kept)
{
    Session *session = pf_new(Session, session_clear);
    *session = (Session){kept, pf_serial(), .tally = pf_new(PfTally, NULL),
                         .in_doubt = kept->progress == PF_SERVING};
    session->tally->counted = kept->counted;
    if (kept->progress != PF_UNSERVED) {
        session->stamp = pf_stamp_new(&kept->hash, kept->changed);
        session->stamp->records = session->in_doubt ? 0 : PF_STAMP_READS;
    }
    /* They had room in the last daemon. */
    pf_shares_take(sessions->counts, kept->owner, 1);
    pf_shares_take(sessions->bytes, kept->owner, kept->turn_size);
    g_hash_table_insert(sessions->by_name, g_strdup(pf_kept_name(kept)), session);
}

void pf_sessions_use_vault(PfSessions *sessions, PfVault *vault)
{
    g_autoptr(GPtrArray) cells = pf_vault_claim_all(vault, PF_CELL_SESSION);
    PF_LOCK(&sessions->lock);
    sessions->vault = pf_ref(vault);
    PF_EACH (PfKept, kept, cells)
        recover(sessions, kept);
}

void pf_sessions_collect(PfSessions *sessions, GPtrArray *slots)
{
    pf_lru_collect(sessions->slots, slots);
}

size_t pf_sessions_count(PfSessions *sessions)
{
    PF_LOCK(&sessions->lock);
    return g_hash_table_size(sessions->by_name);
}

static char *name_of(PfSessionKey key)
{
    return g_strconcat(key.agent, "/", key.id, NULL);
}

static bool may_read(const Session *session, uid_t uid)
{
    return session->kept->owner == uid || pf_is_owner(uid);
}

static Session *find(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    Session *session = g_hash_table_lookup(sessions->by_name, name);
    if (!session)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "there is no such session");
    if (!may_read(session, uid))
        return pf_fail_null(error, PF_ERROR_DENIED, "the session belongs to another user");
    session->kept->used = pf_now();
    return session;
}

/* Gives back the share of the session's turn, which the caller then replaces. */
static void release_turn(PfSessions *sessions, const char *name, Session *session)
{
    pf_shares_give_back(sessions->bytes, session->kept->owner, session->kept->turn_size);
    session->turn = pf_serial();
    session->in_doubt = false;
    pf_lru_remove(sessions->slots, name);
}

static void keep_no_turn(PfSessions *sessions, const char *name, Session *session, uid_t owner)
{
    PfKept head = {owner, PF_TURN_NONE, pf_now()};
    session->kept = pf_kept_new(sessions->vault, session->kept, &head, name, "");
}

/* Gives back all that the session holds. The caller takes it out of the table. */
static void end(PfSessions *sessions, const char *name, Session *session)
{
    release_turn(sessions, name, session);
    pf_shares_give_back(sessions->counts, session->kept->owner, 1);
    pf_cell_remove(sessions->vault, g_steal_pointer(&session->kept));
}

/*
 * A member cannot keep an id from the owner: the owner's write ends the member's session. It does
 * not go into that session, since the member could then read the turn.
 */
static Session *claim(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    Session *session = g_hash_table_lookup(sessions->by_name, name);
    if (session && !may_read(session, uid))
        return pf_fail_null(error, PF_ERROR_DENIED, "the session belongs to another user");
    if (session && pf_is_owner(uid) && !pf_is_owner(session->kept->owner))
        end(sessions, name, g_steal_pointer(&session));
    if (!session && !pf_shares_take(sessions->counts, uid, 1)) {
        g_hash_table_remove(sessions->by_name, name);
        return pf_fail_null(error, PF_ERROR_FULL,
                            "the limit of %s sessions is reached; remove some with rm -r",
                            pf_word_count((int64_t)pf_shares_limit(sessions->counts, uid)).text);
    }
    if (!session) {
        session = pf_new(Session, session_clear);
        keep_no_turn(sessions, name, session, uid);
        g_hash_table_insert(sessions->by_name, g_strdup(name), session);
    }
    session->kept->used = pf_now();
    return session;
}

bool pf_session_claim(PfSessions *sessions, PfSessionKey key, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    return claim(sessions, name, key.uid, error);
}

static bool check_rights(const PfTurn *turn, uid_t uid, GError **error)
{
    return !turn->workspace || pf_is_owner(uid) ||
           pf_fail(error, PF_ERROR_DENIED, "only the owner names a workspace in a turn");
}

static PfTurn *parse(uid_t uid, PfTurnForm form, PfText *bytes, GError **error)
{
    pf_auto(PfTurn) turn = form == PF_TURN_JSON ? pf_turn_parse("turn.json", bytes, error)
                                                : pf_turn_from_message("message", bytes, error);
    return turn && check_rights(turn, uid, error) ? g_steal_pointer(&turn) : NULL;
}

/* Call with the lock held. Fails if `session` is NULL. */
static bool empty(PfSessions *sessions, const char *name, Session *session)
{
    if (!session)
        return false;
    release_turn(sessions, name, session);
    keep_no_turn(sessions, name, session, session->kept->owner);
    return true;
}

static bool drop_turn(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    PF_LOCK(&sessions->lock);
    return empty(sessions, name, claim(sessions, name, uid, error));
}

bool pf_session_remove_turn(PfSessions *sessions, PfSessionKey key, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    return empty(sessions, name, find(sessions, name, key.uid, error));
}

static Held hold(const Session *session, PfSlot *slot)
{
    return (Held){session->turn, session->kept->turn_size, session->kept->forget_mark, slot};
}

/* The result has no slot if this fails. */
static Held store_turn(PfSessions *sessions, PfSessionKey key, PfTurnForm form, PfText *bytes,
                       PfTurn *turn, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    Session *session = claim(sessions, name, key.uid, error);
    if (!session)
        return (Held){0};
    uid_t owner = session->kept->owner;
    release_turn(sessions, name, session);
    if (!pf_shares_take(sessions->bytes, owner, bytes->len)) {
        keep_no_turn(sessions, name, session, owner);
        pf_error_set(error, PF_ERROR_FULL,
                     "the limit of %zu MiB of sessions is reached; remove some with rm -r",
                     pf_shares_limit(sessions->bytes, owner) / PF_MIB);
        return (Held){0};
    }
    PfKept head = {owner, form, pf_now(), pf_history_forget_mark(sessions->history), bytes->len};
    session->kept = pf_kept_new(sessions->vault, session->kept, &head, name, bytes->str);
    pf_set(&session->tally, pf_new(PfTally, NULL), pf_unref);
    /* A new turn is a new record, even when its prompt has the same bytes and so the same time. */
    if (session->stamp)
        pf_set(&session->stamp, pf_stamp_new(&session->stamp->hash, session->stamp->changed),
               pf_unref);
    PfSlot *slot = pf_slot_new(key.agent, key.id, key.uid, turn, session->tally, session->stamp);
    pf_lru_put(sessions->slots, name, slot, 4 * bytes->len + 4096);
    return hold(session, slot);
}

bool pf_session_write(PfSessions *sessions, PfSessionKey key, PfTurnForm form, PfText *bytes,
                      GError **error)
{
    g_autofree char *name = name_of(key);
    pf_auto(PfTurn) turn = bytes ? parse(key.uid, form, bytes, error) : NULL;
    if (!turn)
        return drop_turn(sessions, name, key.uid, bytes ? NULL : error) && !bytes;
    g_auto(Held) stored = store_turn(sessions, key, form, bytes, turn, error);
    return stored.slot;
}

/* Call with the lock held. */
static Session *find_turn(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    Session *session = find(sessions, name, uid, error);
    if (session && session->kept->form == PF_TURN_NONE)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the session has no turn");
    return session;
}

PfText *pf_session_bytes(PfSessions *sessions, PfSessionKey key, PfTurnForm form, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    const Session *session = find_turn(sessions, name, key.uid, error);
    if (session && session->kept->form != form)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the turn is in the other file");
    return session ? pf_text_new(session->kept->bytes, session->kept->turn_size) : NULL;
}

/* The prompt of the turn that the session had `then`, which it keeps if it still has that turn. */
static PfPrompt *prompt_of(PfSessions *sessions, const char *name, const Held *then, GError **error)
{
    PfPrompt *prompt =
        then->slot ? pf_cache_refresh(sessions->cache, then->slot, PF_RUN_ALL, error) : NULL;
    if (!prompt)
        return NULL;
    prompt->stamp->forget_mark = then->forget_mark;

    PF_LOCK(&sessions->lock);
    Session *now = g_hash_table_lookup(sessions->by_name, name);
    if (now && now->turn == then->serial) {
        pf_replace(&now->stamp, prompt->stamp);
        pf_lru_put(sessions->slots, name, then->slot, 4 * then->size + pf_slot_weight(then->slot));
    }
    return prompt;
}

/* A turn whose slot is gone is parsed again, outside the lock. The result has none on failure. */
static Held hold_turn(PfSessions *sessions, const char *name, PfSessionKey key, GError **error)
{
    Held held;
    PfKept head;
    pf_auto(PfText) bytes = NULL;
    pf_auto(PfStamp) stamp = NULL;
    pf_auto(PfTally) tally = NULL;
    {
        PF_LOCK(&sessions->lock);
        const Session *session = find_turn(sessions, name, key.uid, error);
        held = session ? hold(session, pf_lru_get(sessions->slots, name)) : (Held){0};
        if (!session || held.slot)
            return held;
        head = *session->kept;
        bytes = pf_text_new(session->kept->bytes, held.size);
        stamp = pf_retain(session->stamp);
        tally = pf_retain(session->tally);
    }
    pf_auto(PfTurn) turn = parse(head.owner, head.form, bytes, error);
    if (turn)
        held.slot = pf_slot_new(key.agent, key.id, head.owner, turn, tally, stamp);
    return held;
}

PfPrompt *pf_session_prompt(PfSessions *sessions, PfSessionKey key, GError **error)
{
    g_autofree char *name = name_of(key);
    g_auto(Held) then = hold_turn(sessions, name, key, error);
    return prompt_of(sessions, name, &then, error);
}

PfPrompt *pf_session_ask(PfSessions *sessions, PfSessionKey key, PfTurn *turn, GError **error)
{
    if (!pf_check_id("agent", key.agent, error) || !pf_check_id("session", key.id, error))
        return NULL;
    g_autofree char *name = name_of(key);
    if (!check_rights(turn, key.uid, error)) {
        drop_turn(sessions, name, key.uid, NULL);
        return NULL;
    }
    pf_auto(PfText) bytes = pf_json_print(turn->root, false);
    g_auto(Held) then = store_turn(sessions, key, PF_TURN_JSON, bytes, turn, error);
    return prompt_of(sessions, name, &then, error);
}

/* Returns since when the prompt may be on record without our knowing, or 0. */
static int64_t note_progress(PfSessions *sessions, const PfPrompt *prompt, PfProgress progress)
{
    g_autofree char *name = name_of((PfSessionKey){prompt->build->agent, prompt->session});
    PF_LOCK(&sessions->lock);
    Session *session = g_hash_table_lookup(sessions->by_name, name);
    if (!session || session->stamp != prompt->stamp)
        return 0;
    PfKept *kept = session->kept;
    kept->counted = session->tally->counted;
    if (kept->progress == PF_UNSERVED || !g_str_equal(kept->hash.hex, prompt->stamp->hash.hex)) {
        kept->progress = PF_UNSERVED;
        kept->hash = prompt->stamp->hash;
        kept->changed = prompt->stamp->changed;
        kept->serving_since_ms = pf_wall_time() / PF_MS;
        session->in_doubt = false;
    }
    kept->progress = MAX(kept->progress, progress);
    session->in_doubt = session->in_doubt && progress != PF_SERVED;
    return session->in_doubt ? kept->serving_since_ms : 0;
}

void pf_session_begin_serving(PfSessions *sessions, PfPrompt *prompt)
{
    int64_t since_ms = note_progress(sessions, prompt, PF_SERVING);
    if (since_ms)
        pf_prompt_find_record(prompt, since_ms, sessions->history);
}

void pf_session_end_serving(PfSessions *sessions, const PfPrompt *prompt)
{
    note_progress(sessions, prompt, PF_SERVED);
}

/* Sets `owner` to the session's, if there is one. */
static bool remove_session(PfSessions *sessions, PfSessionKey key, uid_t *owner, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    if (!g_hash_table_contains(sessions->by_name, name))
        return true;
    Session *session = find(sessions, name, key.uid, error);
    if (!session)
        return false;
    *owner = session->kept->owner;
    end(sessions, name, session);
    return g_hash_table_remove(sessions->by_name, name);
}

/* A conversation outlives its session, so there may be one to end even with no session. */
bool pf_session_remove(PfSessions *sessions, PfSessionKey key, GError **error)
{
    PfSelection conversation = {key.agent, key.id, key.uid};
    return remove_session(sessions, key, &conversation.uid, error) &&
           pf_conversation_end(sessions->history, conversation, error);
}

GPtrArray *pf_session_list(PfSessions *sessions, PfSessionKey key)
{
    GPtrArray *ids = pf_strings_new();
    g_autofree char *prefix = g_strconcat(key.agent, "/", NULL);
    GHashTableIter iter;
    PF_LOCK(&sessions->lock);
    g_hash_table_iter_init(&iter, sessions->by_name);
    for (void *name, *session; g_hash_table_iter_next(&iter, &name, &session);)
        if (g_str_has_prefix(name, prefix) && may_read(session, key.uid))
            g_ptr_array_add(ids, g_strdup((char *)name + strlen(prefix)));
    pf_strings_sort_unique(ids);
    return ids;
}

void pf_sessions_expire(PfSessions *sessions)
{
    int64_t now = pf_now();
    GHashTableIter iter;
    PF_LOCK(&sessions->lock);
    g_hash_table_iter_init(&iter, sessions->by_name);
    for (void *name, *session; g_hash_table_iter_next(&iter, &name, &session);) {
        if (now - ((Session *)session)->kept->used > PF_SESSION_LIFE) {
            end(sessions, name, session);
            g_hash_table_iter_remove(&iter);
        }
    }
}
