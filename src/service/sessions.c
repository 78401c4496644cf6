#include "service/sessions.h"

#include "base/ids.h"
#include "base/report.h"
#include "base/users.h"
#include "history/conversations.h"

#define TURN_CACHE (16 * PF_MIB)

typedef struct {
    uid_t owner;
    int64_t used;
    PfTurnForm form;
    PfText *bytes;  /* as written, or NULL while there is no turn */
    uint64_t turn;  /* the serial of this writing */
    PfStamp *stamp; /* outlives the slot, which is only a cache */
    PfTally *tally; /* likewise */
    uint64_t forget_mark;
} Session;

struct PfSessions {
    PfCache *cache;
    PfHistory *history;
    PfLru *slots; /* of the latest turns, by name */
    PfShares *counts;
    PfShares *bytes;

    pthread_mutex_t lock; /* guards all below, and each Session */
    GHashTable *by_name;  /* "agent/id" */
};

static void session_clear(void *data)
{
    Session *session = data;
    pf_unref(session->bytes);
    pf_unref(session->stamp);
    pf_unref(session->tally);
}

static void sessions_clear(void *data)
{
    PfSessions *sessions = data;
    g_hash_table_unref(sessions->by_name);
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
    return session->owner == uid || pf_is_owner(uid);
}

static Session *find(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    Session *session = g_hash_table_lookup(sessions->by_name, name);
    if (!session)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "there is no such session");
    if (!may_read(session, uid))
        return pf_fail_null(error, PF_ERROR_DENIED, "the session belongs to another user");
    session->used = pf_now();
    return session;
}

static void clear_turn(PfSessions *sessions, const char *name, Session *session)
{
    pf_shares_give_back(sessions->bytes, session->owner, session->bytes ? session->bytes->len : 0);
    pf_replace(&session->bytes, NULL);
    session->turn = pf_serial();
    pf_lru_remove(sessions->slots, name);
}

/* Gives back all that the session holds. The caller takes it out of the table. */
static void end(PfSessions *sessions, const char *name, Session *session)
{
    clear_turn(sessions, name, session);
    pf_shares_give_back(sessions->counts, session->owner, 1);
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
    if (session && pf_is_owner(uid) && !pf_is_owner(session->owner))
        end(sessions, name, g_steal_pointer(&session));
    if (!session && !pf_shares_take(sessions->counts, uid, 1)) {
        g_hash_table_remove(sessions->by_name, name);
        return pf_fail_null(error, PF_ERROR_FULL,
                            "the limit of %s sessions is reached; remove some with rm -r",
                            pf_word_count((int64_t)pf_shares_limit(sessions->counts, uid)).text);
    }
    if (!session) {
        session = pf_new(Session, session_clear);
        session->owner = uid;
        g_hash_table_insert(sessions->by_name, g_strdup(name), session);
    }
    session->used = pf_now();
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

/* A copy that holds its own references, for use outside the lock. */
static Session *copy_of(const Session *session)
{
    Session *copy = pf_new(Session, session_clear);
    *copy = *session;
    pf_retain(copy->bytes);
    pf_retain(copy->stamp);
    pf_retain(copy->tally);
    return copy;
}

static bool drop_turn(PfSessions *sessions, const char *name, uid_t uid, GError **error)
{
    PF_LOCK(&sessions->lock);
    Session *session = claim(sessions, name, uid, error);
    if (session)
        clear_turn(sessions, name, session);
    return session;
}

/* Returns a copy of the session with its new turn, and sets `slot` to that turn's. */
static Session *store_turn(PfSessions *sessions, PfSessionKey key, PfTurnForm form, PfText *bytes,
                           PfTurn *turn, PfSlot **slot, GError **error)
{
    g_autofree char *name = name_of(key);
    PF_LOCK(&sessions->lock);
    Session *session = claim(sessions, name, key.uid, error);
    if (!session)
        return NULL;
    clear_turn(sessions, name, session);
    if (!pf_shares_take(sessions->bytes, key.uid, bytes->len))
        return pf_fail_null(error, PF_ERROR_FULL,
                            "the limit of %zu MiB of sessions is reached; remove some with rm -r",
                            pf_shares_limit(sessions->bytes, key.uid) / PF_MIB);
    session->bytes = pf_ref(bytes);
    session->form = form;
    pf_set(&session->tally, pf_new(PfTally, NULL), pf_unref);
    session->forget_mark = pf_history_forget_mark(sessions->history);
    /* A new turn is a new record, even when its prompt has the same bytes and so the same time. */
    if (session->stamp)
        pf_set(&session->stamp, pf_stamp_new(&session->stamp->hash, session->stamp->changed),
               pf_unref);
    *slot = pf_slot_new(key.agent, key.id, key.uid, turn, session->tally, session->stamp);
    pf_lru_put(sessions->slots, name, *slot, 4 * bytes->len + 4096);
    return copy_of(session);
}

bool pf_session_write(PfSessions *sessions, PfSessionKey key, PfTurnForm form, PfText *bytes,
                      GError **error)
{
    g_autofree char *name = name_of(key);
    pf_auto(PfTurn) turn = bytes ? parse(key.uid, form, bytes, error) : NULL;
    if (!turn)
        return drop_turn(sessions, name, key.uid, bytes ? NULL : error) && !bytes;
    pf_auto(PfSlot) slot = NULL;
    pf_auto(Session) stored = store_turn(sessions, key, form, bytes, turn, &slot, error);
    return stored;
}

static Session *copy_session(PfSessions *sessions, const char *name, uid_t uid, PfSlot **slot,
                             GError **error)
{
    PF_LOCK(&sessions->lock);
    const Session *session = find(sessions, name, uid, error);
    if (session && !session->bytes)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the session has no turn");
    if (!session)
        return NULL;
    *slot = pf_lru_get(sessions->slots, name);
    return copy_of(session);
}

PfText *pf_session_bytes(PfSessions *sessions, PfSessionKey key, PfTurnForm form, GError **error)
{
    g_autofree char *name = name_of(key);
    pf_auto(PfSlot) slot = NULL;
    pf_auto(Session) session = copy_session(sessions, name, key.uid, &slot, error);
    if (session && session->form != form)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the turn is in the other file");
    return session ? pf_ref(session->bytes) : NULL;
}

/* The prompt of the turn that the session had `then`, which it keeps if it still has that turn. */
static PfPrompt *prompt_of(PfSessions *sessions, const char *name, const Session *then,
                           PfSlot *slot, GError **error)
{
    PfPrompt *prompt = pf_cache_refresh(sessions->cache, slot, PF_RUN_ALL, error);
    if (!prompt)
        return NULL;
    prompt->stamp->forget_mark = then->forget_mark;

    PF_LOCK(&sessions->lock);
    Session *now = g_hash_table_lookup(sessions->by_name, name);
    if (now && now->turn == then->turn) {
        pf_replace(&now->stamp, prompt->stamp);
        pf_lru_put(sessions->slots, name, slot, 4 * then->bytes->len + pf_slot_weight(slot));
    }
    return prompt;
}

PfPrompt *pf_session_prompt(PfSessions *sessions, PfSessionKey key, GError **error)
{
    g_autofree char *name = name_of(key);
    pf_auto(PfSlot) slot = NULL;
    pf_auto(Session) then = copy_session(sessions, name, key.uid, &slot, error);
    pf_auto(PfTurn) turn =
        then && !slot ? parse(then->owner, then->form, then->bytes, error) : NULL;
    if (turn)
        slot = pf_slot_new(key.agent, key.id, then->owner, turn, then->tally, then->stamp);
    return slot ? prompt_of(sessions, name, then, slot, error) : NULL;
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
    pf_auto(PfSlot) slot = NULL;
    pf_auto(Session) then = store_turn(sessions, key, PF_TURN_JSON, bytes, turn, &slot, error);
    return then ? prompt_of(sessions, name, then, slot, error) : NULL;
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
    *owner = session->owner;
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
        if (now - ((Session *)session)->used > PF_SESSION_LIFE) {
            end(sessions, name, session);
            g_hash_table_iter_remove(&iter);
        }
    }
}
