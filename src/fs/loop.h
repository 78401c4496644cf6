/*
 * Serves requests on one thread for as long as they are quick, because waking another costs more
 * than a warm read does. A second thread stands by. When a request takes over a millisecond, that
 * one takes over the reading, so no handler needs to say beforehand that it might block.
 */
#pragma once

#include "fs/dispatch.h"

typedef struct PfLoop PfLoop;

/*
 * Takes `left_over`, the PfRequestSlots to handle first. When the file system is unmounted, the
 * process gets a SIGTERM.
 */
PfLoop *pf_loop_start(const PfFs *fs, PfDispatcher *dispatcher, GPtrArray *left_over);
/* Whether it has read a request since the last call, or there is none to read. */
bool pf_loop_is_alive(PfLoop *loop);
/* After the first, the second says whether all that is still under way can be left. */
void pf_loop_stop_reading(PfLoop *loop);
bool pf_loop_can_hand_over(PfLoop *loop);
/* Waits for the requests under way and frees the loop; or returns false after `patience`. */
bool pf_loop_stop(PfLoop *loop, int64_t patience);
