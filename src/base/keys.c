#include "base/keys.h"

#include "base/strings.h"

#define MAX_KEYS 1000

bool pf_check_keys(char *const *keys, GError **error)
{
    if (g_strv_length((char **)keys) > MAX_KEYS)
        return pf_fail(error, PF_ERROR_INVALID, "a flooded answer: the limit is %d keys", MAX_KEYS);
    PF_EACH_STRING (key, keys)
        if (!pf_is_plain(key) || strlen(key) > PF_MAX_NAME)
            return pf_fail(error, PF_ERROR_INVALID,
                           "an invalid key: one has at most %d bytes of UTF-8 and no control "
                           "character",
                           PF_MAX_NAME);
    return true;
}
