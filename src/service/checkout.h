/*
 * A git revision of a home, in a temporary folder, as it would be if it were checked out in place.
 * Private to service/.
 *
 * The repository is copied to its own path below `root`. Each folder above it has symlinks to its
 * real neighbours, so relative paths lead where they did. Absolute paths into the repository are
 * made to lead into the copy. What git does not carry is lent from the work tree.
 */
#pragma once

#include "base/base.h"

/* A shared, immutable value. The folder goes when the value does, or the process. */
typedef struct {
    char *root;
    char *home; /* below `root` */

    /* Private. */
    GPid remover;
    int lifeline;
} PfCheckout;

PfCheckout *pf_checkout_new(const char *home, const char *revision, GError **error);
