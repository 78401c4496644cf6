/*
 * The protocol between PrismFacet and a router's helper process. It needs only libc, since the
 * helper links it too; host/runner.mjs speaks it as well.
 *
 * A frame is a 32-bit little-endian length, then that many bytes: a type, and fields that each end
 * in a NUL. The helper says HELLO, then READY or FAILED. After that it answers each ASK or AGENTS
 * with KEYS or FAILED, and may GET files on the way. Before READY, KEYS or FAILED, a script tells
 * of new IMPORTS, which get no answer.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* What a helper inherits. Its standard output and error are its log. */
enum {
    PF_WIRE_FD = 3,
    PF_LIFELINE_FD = 4, /* must stay open: see helper.c */
    PF_CODE_FD = 5,     /* a private copy of the router's file */
};

typedef enum {
    PF_WIRE_HELLO = 'H',   /* the helper runs, and starts on the router's own code */
    PF_WIRE_READY = 'R',   /* the PF_ROUTER_ flags, in decimal */
    PF_WIRE_ASK = 'A',     /* router, agent, ego, context, and the message if there is a turn */
    PF_WIRE_AGENTS = 'N',  /* the same */
    PF_WIRE_KEYS = 'K',    /* any number of keys */
    PF_WIRE_FAILED = 'F',  /* the reason */
    PF_WIRE_IMPORTS = 'I', /* for each file: its path, and its SHA-256 or "" if it is missing */
    PF_WIRE_GET = 'G',     /* path, and the version that the helper has, or 0 */
    PF_WIRE_FILE = 'V',    /* version, and the text unless the helper has it */
    PF_WIRE_MISSING = 'M', /* no such file */
} PfWireType;

/* A frame being built or received. Starts zeroed. */
typedef struct {
    char *data;
    size_t len;
    size_t room;
} PfFrame;

void pf_frame_clear(PfFrame *frame);

/* Building. The frame can be sent, as `data` and `len`, after any of these. */
void pf_frame_start(PfFrame *frame, PfWireType type);
void pf_frame_add(PfFrame *frame, const char *field);

/* Receiving: set `len` to 0, then read until the state is no longer PARTIAL. */
typedef enum {
    PF_FRAME_PARTIAL,
    PF_FRAME_WHOLE,
    PF_FRAME_TOO_BIG,
    PF_FRAME_MALFORMED,
} PfFrameState;
/* Appends what one read() gives, and returns as that does. */
ssize_t pf_frame_read(PfFrame *frame, int fd);
PfFrameState pf_frame_state(const PfFrame *frame, size_t limit);
/* Drops the first, whole frame and keeps what came after it. */
void pf_frame_shift(PfFrame *frame);

/* Of a whole frame. pf_frame_next() gives the first field for NULL, and NULL after the last. */
PfWireType pf_frame_type(const PfFrame *frame);
const char *pf_frame_next(const PfFrame *frame, const char *field);
