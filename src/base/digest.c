#include "base/digest.h"

#include <nettle/base16.h>

PfHasher pf_hasher_new(void)
{
    PfHasher hasher;
    sha256_init(&hasher);
    return hasher;
}

void pf_hasher_add(PfHasher *hasher, const char *bytes, size_t len)
{
    sha256_update(hasher, len, (const uint8_t *)bytes);
}

PfDigest pf_hasher_end(PfHasher hasher, const char *bytes, size_t len)
{
    uint8_t raw[SHA256_DIGEST_SIZE];
    PfDigest digest = {0};
    pf_hasher_add(&hasher, bytes, len);
    sha256_digest(&hasher, sizeof raw, raw);
    base16_encode_update(digest.hex, sizeof raw, raw);
    return digest;
}

PfDigest pf_digest(const char *bytes, size_t len)
{
    return pf_hasher_end(pf_hasher_new(), bytes, len);
}

/* FNV-1a, folded so that sums of hashes stay distinct. */
uint64_t pf_quick_hash(uint64_t seed, const char *bytes, size_t len)
{
    uint64_t hash = seed ^ 0xcbf29ce484222325;
    for (size_t i = 0; i < len; i++) {
        hash = (hash ^ (uint8_t)bytes[i]) * 0x100000001b3;
        hash ^= hash >> 29;
    }
    return hash;
}
