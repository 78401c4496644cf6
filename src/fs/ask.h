/*
 * One open descriptor of .prismfacet/ask: lines of requests go in, and a line comes out for each.
 * It holds one answer at a time, and later requests wait as bytes. Nothing here calls FUSE.
 */
#pragma once

#include "fs/place.h"

/* A shared value, safe across threads. All that it holds counts against the opener's share. */
PfAsk *pf_ask_open(const PfPlace *place, int flags, GError **error);

/* Takes all of the bytes or none. It never waits for a build. */
bool pf_ask_write(PfAsk *ask, const char *bytes, size_t size, GError **error);
/* Builds the next answer, if one is due and no other thread is building it. */
void pf_ask_prepare(PfAsk *ask);

typedef struct {
    PfText *line; /* a new reference, or NULL if nothing was asked */
    const char *bytes;
    size_t size;
} PfAnswerPiece;

/* The next `size` bytes of the answer, or the rest of it. It waits for the build. */
PfAnswerPiece pf_ask_read(PfAsk *ask, size_t size, GError **error);

/*
 * An idle descriptor outlives a crash, and any outlives a hand-over. One that a crash finds in the
 * middle of a request fails from then on, so that no answer is ever taken for another request's.
 */
uint64_t pf_ask_key(const PfAsk *ask);
void pf_ask_hand_over(PfAsk *ask);
PfAsk *pf_ask_recover(const PfPlace *place, uint64_t key); /* or NULL */
void pf_ask_cut_off(PfAsk *ask);
