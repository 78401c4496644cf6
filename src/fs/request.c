#include "fs/request.h"

#include <errno.h>

static const int error_numbers[] = {
    [PF_ERROR_FAILED] = EIO,    [PF_ERROR_INVALID] = EINVAL, [PF_ERROR_NOT_FOUND] = ENOENT,
    [PF_ERROR_EXISTS] = EEXIST, [PF_ERROR_DENIED] = EACCES,  [PF_ERROR_READ_ONLY] = EROFS,
    [PF_ERROR_TOO_BIG] = EFBIG, [PF_ERROR_FULL] = ENOSPC,    [PF_ERROR_BUSY] = EBUSY,
    [PF_ERROR_USAGE] = EINVAL,
};

void pf_request_init(PfRequest *request, fuse_req_t req, fuse_ino_t id)
{
    request->req = req;
    request->fs = fuse_req_userdata(req);
    request->node = pf_node_from_id(request->fs->nodes, id);
    request->place = pf_node_place(request->fs->nodes, request->node, request->name);
    request->place.uid = fuse_req_ctx(req)->uid;
    request->place.pid = fuse_req_ctx(req)->pid;
}

void pf_reply(fuse_req_t req, const char *verb, const PfPlace *place, const GError *error)
{
    if (error && verb) {
        g_autofree char *path = place->kind == PF_KIND_NONE ? NULL : pf_place_path(place);
        g_autofree char *what = g_strconcat(verb, " ", path ? path : place->name, NULL);
        pf_service_note_refusal(place->fs->service, place->uid, what, error);
    }
    fuse_reply_err(req, error ? error_numbers[error->code] : 0);
}
