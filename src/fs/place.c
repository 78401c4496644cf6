#include "fs/place.h"

static void version_clear(void *data)
{
    PfVersion *version = data;
    pf_unref(version->text);
    pf_unref(version->prompt);
}

PfVersion *pf_version_take(PfVersion content)
{
    PfVersion *version = pf_new(PfVersion, version_clear);
    *version = content;
    version->size = content.text ? content.text->len : content.size;
    return version;
}

PfVersion *pf_version_new(PfText *text)
{
    return text ? pf_version_take((PfVersion){text, .digest = pf_digest(text->str, text->len)})
                : NULL;
}

void pf_version_serve(const PfVersion *version, const PfPlace *place)
{
    if (version->prompt)
        pf_service_serve(place->fs->service, version->prompt,
                         (PfReader){place->uid, "mount", .pid = place->pid});
}

const char *pf_group_note(uid_t uid)
{
    return pf_is_owner(uid) ? "" : ", or the group has used up its own";
}
