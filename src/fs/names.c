/* The handlers for names and folders. */
#include "fs/request.h"
#include "fs/ruledir.h"
#include "fs/tickets.h"
#include "fs/views.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static void reply_entry(PfRequest *request, PfNode *node, const struct fuse_entry_param *entry)
{
    if (fuse_reply_entry(request->req, entry) < 0)
        pf_node_forget(request->fs->nodes, node, 1);
}

static void look_up(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    PfRequest request;
    pf_request_init(&request, req, parent);
    PfFs *fs = request.fs;
    PfPlace place = pf_place_child(&request.place, name);
    if (place.kind == PF_KIND_NONE || strlen(name) > PF_FILE_NAME_MAX) {
        fuse_reply_err(req, place.kind == PF_KIND_NONE ? ENOENT : ENAMETOOLONG);
        return;
    }
    const PfKindInfo *info = &pf_kinds[place.kind];
    g_autoptr(GError) error = NULL;
    pf_auto(PfVersion) version = info->read ? info->read(&place, &error) : NULL;
    bool missing = error && error->code == PF_ERROR_NOT_FOUND;
    if (missing && pf_node_has_writer(fs->nodes, request.node, name)) {
        version = pf_view_nothing(&place, NULL);
    } else if (error) {
        pf_reply(req, missing ? NULL : "read", &place, error);
        return;
    }

    struct fuse_entry_param entry;
    PfNode *node = pf_node_look_up(fs->nodes, request.node, &place, version, &entry);
    if (version)
        pf_ticket_issue(fs->tickets, &place, node, version);
    reply_entry(&request, node, &entry);
}

static void forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    PfFs *fs = fuse_req_userdata(req);
    pf_node_forget(fs->nodes, pf_node_from_id(fs->nodes, id), lookups);
    fuse_reply_none(req);
}

/* Builds no prompt. On failure, it replies. */
static GPtrArray *list_folder(const PfRequest *request)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *names = pf_place_list(&request->place, &error);
    if (!names) {
        pf_reply(request->req, "list", &request->place, error);
        return NULL;
    }
    g_ptr_array_insert(names, 0, g_strdup(".."));
    g_ptr_array_insert(names, 0, g_strdup("."));
    return names;
}

static void open_folder(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, id);
    GPtrArray *names = list_folder(&request);
    if (!names)
        return;
    pf_handle_open(request.fs, info, (PfHandle){.names = names});
    if (fuse_reply_open(req, info) < 0)
        pf_handle_close(request.fs, info);
}

static void read_folder(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                        struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, id);
    /* A read from the start may follow a rewinddir(), which must show the folder as it is now. */
    GPtrArray *names = offset ? pf_handle_of(info)->names : list_folder(&request);
    if (!names)
        return;
    if (!offset)
        pf_set(&pf_handle_of(info)->names, names, g_ptr_array_unref);
    g_autofree char *buffer = g_malloc(size);
    size_t used = 0;
    for (; offset >= 0 && offset < names->len; offset++) {
        const char *name = names->pdata[offset];
        PfKind kind = offset < 2 ? PF_KIND_ROOT : pf_place_child(&request.place, name).kind;
        if (kind == PF_KIND_NONE)
            continue;
        struct stat st = {.st_ino = pf_node_child_number(request.node, name),
                          .st_mode = pf_kinds[kind].mode};
        size_t needed = fuse_add_direntry(req, buffer + used, size - used, name, &st, offset + 1);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(req, buffer, used);
}

static void release_folder(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    pf_handle_close(fuse_req_userdata(req), info);
    fuse_reply_err(req, 0);
}

static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    PfRequest request;
    pf_request_init(&request, req, parent);
    PfPlace place = pf_place_child(&request.place, name);
    g_autoptr(GError) error = NULL;
    if (place.kind == PF_KIND_NONE || !pf_kinds[place.kind].remove)
        pf_error_set(&error, PF_ERROR_DENIED, "only rules and sessions can be removed");
    else if (pf_kinds[place.kind].remove(&place, &error)) {
        pf_node_unlink(request.fs->nodes, request.node, name);
        pf_handles_follow(request.fs, &place, NULL);
    }
    pf_reply(req, "remove", &place, error);
}

static void follow_rename(const PfRequest *request, const PfPlace *from, const PfPlace *to)
{
    bool copied = from->kind == PF_KIND_RULE && to->kind == PF_KIND_SCRATCH;
    pf_node_rename(request->fs->nodes, request->node, from->name, to);
    pf_handles_follow(request->fs, to, NULL);
    pf_handles_follow(request->fs, from, copied ? NULL : to);
}

static void rename_name(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                        const char *new_name, unsigned flags)
{
    PfRequest request;
    pf_request_init(&request, req, parent);
    PfPlace from = pf_place_child(&request.place, name);
    PfPlace to = pf_place_child(&request.place, new_name);
    g_autoptr(GError) error = NULL;
    /* The kernel has seen to RENAME_NOREPLACE, under the folder's lock. */
    if (request.place.kind != PF_KIND_RULES || new_parent != parent)
        pf_error_set(&error, PF_ERROR_DENIED, "files can be renamed only within rules/");
    else if (flags & ~RENAME_NOREPLACE)
        pf_error_set(&error, PF_ERROR_INVALID, "two rules cannot be exchanged");
    else if (pf_ruledir_rename(&from, &to, &error))
        follow_rename(&request, &from, &to);
    pf_reply(req, "rename to", &to, error);
}

static void make_folder(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    fuse_reply_err(req, EPERM);
}

void pf_add_name_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = look_up;
    ops->forget = forget;
    ops->opendir = open_folder;
    ops->readdir = read_folder;
    ops->releasedir = release_folder;
    ops->unlink = remove_name;
    ops->rmdir = remove_name;
    ops->rename = rename_name;
    ops->mkdir = make_folder;
}
