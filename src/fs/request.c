#include "fs/request.h"

#include <errno.h>

static const int error_numbers[] = {
    [PF_ERROR_FAILED] = EIO,    [PF_ERROR_INVALID] = EINVAL, [PF_ERROR_NOT_FOUND] = ENOENT,
    [PF_ERROR_EXISTS] = EEXIST, [PF_ERROR_DENIED] = EACCES,  [PF_ERROR_READ_ONLY] = EROFS,
    [PF_ERROR_TOO_BIG] = EFBIG, [PF_ERROR_FULL] = ENOSPC,    [PF_ERROR_BUSY] = EBUSY,
    [PF_ERROR_USAGE] = EINVAL,
};

bool pf_request_init(PfRequest *request, fuse_req_t req, fuse_ino_t id,
                     const struct fuse_file_info *info)
{
    PfFs *fs = request->fs = fuse_req_userdata(req);
    request->node = pf_node_get(fs->nodes, id, &request->place, request->name);
    request->handle = info ? pf_handle_get(fs->handles, info->fh) : NULL;
    if (!request->node || (info && (!request->handle || request->handle->node != id))) {
        fuse_reply_err(req, request->node ? EBADF : ESTALE);
        return false;
    }
    request->place.fs = fs;
    request->place.uid = fuse_req_ctx(req)->uid;
    request->place.pid = fuse_req_ctx(req)->pid;
    return true;
}

void pf_request_clear(PfRequest *request)
{
    pf_unref(request->handle);
    pf_unref(request->node);
}

bool pf_reply_open(fuse_req_t req, const PfRequest *request, struct fuse_file_info *info,
                   PfContent content)
{
    PfFs *fs = request->fs;
    g_autoptr(GError) error = NULL;
    pf_auto(PfHandle) handle =
        pf_handle_new(&request->place, pf_node_id(request->node), content, &error);
    if (!handle) {
        pf_reply(req, "open", &request->place, error);
        return false;
    }
    info->fh = pf_handle_open(fs->handles, handle);
    bool delivered = fuse_reply_open(req, info) == 0;
    if (!delivered)
        pf_handle_close(fs->handles, info->fh);
    return delivered;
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
