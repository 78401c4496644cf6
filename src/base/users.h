/* Who owns this process, and what share of a limit each user gets. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Whether `uid` is the user that we run as, or root. */
bool pf_is_owner(uid_t uid);

/*
 * An account of something that users hold, such as bytes or sessions. The owner may hold the whole
 * limit, whatever others do. Each other user may hold an eighth of it, and all of them together as
 * much as the owner. A shared value, safe across threads.
 */
typedef struct PfShares PfShares;

PfShares *pf_shares_new(size_t limit);

/* Adds `amount` to what `uid` holds, unless that would be over their share. */
bool pf_shares_take(PfShares *shares, uid_t uid, size_t amount);
void pf_shares_give_back(PfShares *shares, uid_t uid, size_t amount);
/* The most that `uid` may hold, for the message that refuses more. */
size_t pf_shares_limit(const PfShares *shares, uid_t uid);
