/* Closes descriptors on a thread of its own, since the last close of a deleted file frees it. */
#pragma once

/* Takes `fd`, which may be -1. If the thread is behind, the caller closes the one before. */
void pf_close_aside(int fd);
