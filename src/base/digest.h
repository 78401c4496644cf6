/* Digests of bytes. */
#pragma once

#include "base/base.h"

#include <nettle/sha2.h>

/* A SHA-256, in lower-case hex. */
typedef struct {
    char hex[65];
} PfDigest;

PfDigest pf_digest(const char *bytes, size_t len);

/* A digest under way. A copy goes on from the same point. */
typedef struct sha256_ctx PfHasher;
PfHasher pf_hasher_new(void);
void pf_hasher_add(PfHasher *hasher, const char *bytes, size_t len);
/* The digest of all that was added, and then `bytes`. */
PfDigest pf_hasher_end(PfHasher hasher, const char *bytes, size_t len);

/* Quick and no secret: for telling things apart where a clash would do little harm. */
uint64_t pf_quick_hash(uint64_t seed, const char *bytes, size_t len);
