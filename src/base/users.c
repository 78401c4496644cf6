#include "base/users.h"

#include <unistd.h>

#define MEMBER_FRACTION 8

struct PfShares {
    size_t limit;

    pthread_mutex_t lock; /* guards all below */
    size_t by_owner;
    size_t by_members;
    GHashTable *by_member; /* amounts by uid */
};

bool pf_is_owner(uid_t uid)
{
    static _Atomic uid_t own; /* geteuid() is a system call, and we never change users */
    if (uid && !own)
        own = geteuid();
    return uid == 0 || uid == own;
}

static void shares_clear(void *data)
{
    g_hash_table_unref(((PfShares *)data)->by_member);
}

PfShares *pf_shares_new(size_t limit)
{
    PfShares *shares = pf_new(PfShares, shares_clear);
    shares->limit = limit;
    shares->by_member = g_hash_table_new(NULL, NULL);
    return shares;
}

size_t pf_shares_limit(const PfShares *shares, uid_t uid)
{
    return pf_is_owner(uid) ? shares->limit : shares->limit / MEMBER_FRACTION;
}

static size_t held_by(const PfShares *shares, uid_t uid)
{
    return pf_is_owner(uid)
               ? shares->by_owner
               : GPOINTER_TO_SIZE(g_hash_table_lookup(shares->by_member, GUINT_TO_POINTER(uid)));
}

static void set_held(PfShares *shares, uid_t uid, size_t amount)
{
    if (pf_is_owner(uid)) {
        shares->by_owner = amount;
        return;
    }
    shares->by_members += amount - held_by(shares, uid);
    if (amount)
        g_hash_table_insert(shares->by_member, GUINT_TO_POINTER(uid), GSIZE_TO_POINTER(amount));
    else
        g_hash_table_remove(shares->by_member, GUINT_TO_POINTER(uid));
}

bool pf_shares_take(PfShares *shares, uid_t uid, size_t amount)
{
    PF_LOCK(&shares->lock);
    size_t held = held_by(shares, uid);
    if (amount > pf_shares_limit(shares, uid) - held ||
        (!pf_is_owner(uid) && amount > shares->limit - shares->by_members))
        return false;
    set_held(shares, uid, held + amount);
    return true;
}

void pf_shares_give_back(PfShares *shares, uid_t uid, size_t amount)
{
    PF_LOCK(&shares->lock);
    set_held(shares, uid, held_by(shares, uid) - amount);
}
