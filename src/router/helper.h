/* One helper process, which one thread uses at a time. Private to router/. */
#pragma once

#include "base/text.h"
#include "router/wire.h"

typedef struct PfHelper PfHelper; /* a shared value; the last unref kills the process's group */

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfFrame, pf_frame_clear)

/* A read of the very prompt that is being built blocks in the kernel, where we cannot see it. */
#define PF_HELPER_TIMED_OUT "timed out: it hangs, or it reads the mount"

/* Starts `argv` in `folder`. `code` becomes its PF_CODE_FD, unless it is -1. */
PfHelper *pf_helper_start(char *const *argv, const char *folder, int code, GError **error);

/*
 * Both give up at `deadline`, on the monotonic clock, with PF_ERROR_BUSY. After any error the
 * helper is of no more use. The frame received is borrowed until the next call.
 */
bool pf_helper_send(PfHelper *helper, const PfFrame *frame, int64_t deadline, GError **error);
const PfFrame *pf_helper_receive(PfHelper *helper, size_t limit, int64_t deadline, GError **error);

/* The end of what it printed since the last call, or NULL. */
char *pf_helper_take_log(PfHelper *helper);

/* If `pid` is a helper or a child of one, makes that helper's answer fail and returns true. */
bool pf_helper_caught_on_mount(pid_t pid);
/* Collects helpers that were slow to die. */
void pf_helper_reap(void);
