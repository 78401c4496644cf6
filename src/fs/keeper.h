/*
 * The keeper: the process that holds a mount, and runs one daemon after another to serve it. It
 * must never fail, so it reads no file of the user's and knows nothing of prompts.
 *
 * A daemon is started with the descriptors and variables below, and speaks over its channel, one
 * letter a message. All of this has PF_KEEPER_VERSION, since a keeper outlives upgrades.
 *
 *     daemon: READY     it has loaded the home; or FAILED, with the reason
 *     keeper: GO        no other daemon is left, so the device and the vault are its own
 *     daemon: SERVING   and from then on ALIVE, every second
 *     keeper: HAND_OVER it exits, leaving all as it is for the next
 *
 * A daemon that exits with 0 at any other time has been told to stop, and the mount ends.
 */
#pragma once

#include "base/vault.h"

#include <sys/types.h>

enum {
    PF_CHANNEL_FD = 3,
    PF_DEVICE_FD = 4,
    PF_VAULT_FD = 5,
};

#define PF_KEEPER_VARIABLE "PRISMFACET_KEEPER"     /* the keeper's PF_KEEPER_VERSION */
#define PF_RESTARTS_VARIABLE "PRISMFACET_RESTARTS" /* how many daemons served before this one */
#define PF_CAUSE_VARIABLE "PRISMFACET_CAUSE"       /* why the last of them ended */

typedef enum {
    PF_SAY_READY = 'R',
    PF_SAY_FAILED = 'F',
    PF_SAY_GO = 'G',
    PF_SAY_SERVING = 'S',
    PF_SAY_ALIVE = 'A',
    PF_SAY_HAND_OVER = 'H',
} PfSaying;

/* `text` may be NULL. */
void pf_say(int channel, PfSaying what, const char *text);

/* All is borrowed. */
typedef struct {
    const char *folder;
    const char *home;
    bool shared;               /* with a group */
    char **command;            /* starts a daemon: an absolute path, and its arguments */
    void (*ready)(void *data); /* called once reads work */
    void *data;
} PfKeeperOptions;

/* Mounts, and keeps the mount served until it is unmounted or we are signalled. */
bool pf_keeper_run(const PfKeeperOptions *options, GError **error);
