/*
 * The whole interface of a PrismFacet router in C. It needs only libc.
 *
 * A router maps an agent to zero or more keys. Define `prismfacet_router`, build with
 *
 *     cc -shared -fPIC $(pkg-config --cflags prismfacet) -o routers/NAME.so NAME.c
 *
 * and rules named NAME:KEY apply from the next read. The module runs in a helper process, one call
 * at a time. What it prints is logging. Within one ABI version these structs only grow at the end.
 */
#ifndef PRISMFACET_ROUTER_H
#define PRISMFACET_ROUTER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PF_ROUTER_ABI 1

/* The answer depends only on the call and on call->read(), so it is reused until a file changes. */
#define PF_ROUTER_DECLARES_INPUTS 0x1U
/* Run for each turn, with the message, and not for the base prompt. */
#define PF_ROUTER_WANTS_TURN 0x2U

/* A text file. `text` is UTF-8 with no byte-order mark, ends in a NUL, and lasts for this call. */
struct pf_file {
    const char *text;
    size_t size;
    unsigned long long version; /* never 0, and the same only while the text is */
};

/* One question. The host owns all of it, and it lasts until the router returns. */
struct pf_call {
    const char *router;  /* the name that the module is running under */
    const char *agent;   /* the agent's id */
    const char *ego;     /* the path of the ego file */
    const char *message; /* the turn's message; NULL without PF_ROUTER_WANTS_TURN */
    const char *context; /* as JSON: {"agentId", "router"}, and "turn" with that flag */

    /* Adds a key, which is copied: up to 255 bytes of UTF-8 with no control character. */
    void (*key)(struct pf_call *call, const char *key);

    /* Says why the call fails, and returns -1. */
    int (*fail)(struct pf_call *call, const char *format, ...);

    /*
     * Reads a file; a relative path starts at the home. Returns 1 if it was read, 0 if it does not
     * exist, and -1 if it is unusable, in which case fail() has been called.
     */
    int (*read)(struct pf_call *call, const char *path, struct pf_file *file);
};

struct pf_router {
    unsigned abi; /* PF_ROUTER_ABI */
    unsigned flags;

    /* Returns 0 for an answer, which may hold no key, or -1 for a failure. */
    int (*resolve)(struct pf_call *call);

    /* Optional. Gives, through key(), the id of each agent that this router knows of. */
    int (*agents)(struct pf_call *call);
};

__attribute__((visibility("default"))) extern const struct pf_router prismfacet_router;

#ifdef __cplusplus
}
#endif

#endif
