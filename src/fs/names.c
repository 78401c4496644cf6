/* The handlers for names and folders. */
#include "fs/events.h"
#include "fs/lookups.h"
#include "fs/request.h"
#include "fs/retries.h"
#include "fs/ruledir.h"
#include "fs/views.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define DOTS ".\0.." /* how every listing starts */

static void look_up(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    PF_REQUEST(request, req, parent, NULL);
    PfFs *fs = request.fs;
    if (pf_events_look_up(req, &request, name))
        return;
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

    /* A folder is always there. A file is looked up again on every use, which keeps it fresh. */
    struct fuse_entry_param entry = {.attr_timeout = PF_FOREVER,
                                     .entry_timeout = version ? 0 : PF_FOREVER};
    g_clear_error(&error);
    entry.ino = pf_node_look_up(fs->nodes, request.node, &place, version, &entry.attr, &error);
    if (!entry.ino) {
        pf_reply(req, "find", &place, error);
        return;
    }
    if (version)
        pf_lookups_remember(fs->lookups, &place, entry.ino, version);
    /* The daemon that gets the OPEN may have only the bytes. */
    if (version && pf_retries_note(fs->retries, &place, entry.ino, version))
        pf_version_serve(version, &place);
    if (fuse_reply_entry(req, &entry) < 0)
        pf_node_forget(fs->nodes, entry.ino, 1);
}

static void forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    PfFs *fs = fuse_req_userdata(req);
    pf_node_forget(fs->nodes, id, lookups);
    fuse_reply_none(req);
}

/* The names in a folder, each followed by a NUL. It builds no prompt. */
static PfText *list_folder(const PfPlace *place, GError **error)
{
    g_autoptr(GPtrArray) names = pf_place_list(place, error);
    if (!names)
        return NULL;
    GString *listing = g_string_new_len(DOTS, sizeof DOTS);
    PF_EACH (char, name, names)
        g_string_append_c(g_string_append(listing, name), '\0');
    return pf_text_take(listing);
}

static void open_folder(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, NULL);
    g_autoptr(GError) error = NULL;
    PfText *listing = list_folder(&request.place, &error);
    if (listing)
        pf_reply_open(req, &request, info, (PfContent){.text = listing});
    else
        pf_reply(req, "list", &request.place, error);
}

static bool list_again(PfRequest *request, uint64_t handle_id, GError **error)
{
    PfContent content = {.text = list_folder(&request->place, error)};
    PfHandle *handle =
        content.text ? pf_handle_new(&request->place, request->handle->node, content, error) : NULL;
    if (!handle)
        return false;
    pf_handle_replace(request->fs->handles, handle_id, handle);
    pf_set(&request->handle, handle, pf_unref);
    return true;
}

/* An offset counts bytes of the listing. */
static void read_folder(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                        struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, info);
    g_autoptr(GError) error = NULL;
    /* A read from the start may follow a rewinddir(), which must show the folder as it is now. */
    if (!offset && !atomic_exchange(&request.handle->keeps_listing, false) &&
        !list_again(&request, info->fh, &error)) {
        pf_reply(req, "list", &request.place, error);
        return;
    }
    const PfText *listing = request.handle->content.text;
    g_autofree char *buffer = g_malloc(size);
    size_t used = 0;
    for (size_t at = (size_t)offset; at < listing->len;) {
        const char *name = listing->str + at;
        at += strlen(name) + 1;
        bool is_dots = at <= sizeof DOTS;
        PfKind kind = is_dots ? PF_KIND_ROOT : pf_place_child(&request.place, name).kind;
        if (kind == PF_KIND_NONE)
            continue;
        struct stat st = {.st_ino = pf_node_child_number(request.node, name),
                          .st_mode = pf_kinds[kind].mode};
        size_t needed = fuse_add_direntry(req, buffer + used, size - used, name, &st, (off_t)at);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(req, buffer, used);
}

static void release_folder(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, info);
    pf_handle_close(request.fs->handles, info->fh);
    fuse_reply_err(req, 0);
}

static void remove_name(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    PF_REQUEST(request, req, parent, NULL);
    PfPlace place = pf_place_child(&request.place, name);
    g_autoptr(GError) error = NULL;
    if (place.kind == PF_KIND_NONE || !pf_kinds[place.kind].remove)
        pf_error_set(&error, PF_ERROR_DENIED, "only rules and sessions can be removed");
    else if (pf_kinds[place.kind].remove(&place, &error)) {
        pf_node_unlink(request.fs->nodes, request.node, name);
        pf_handles_follow(request.fs->handles, &place, NULL);
    }
    pf_reply(req, "remove", &place, error);
}

static void follow_rename(const PfRequest *request, const PfPlace *from, const PfPlace *to)
{
    bool copied = from->kind == PF_KIND_RULE && to->kind == PF_KIND_TEMP;
    pf_node_rename(request->fs->nodes, request->node, from->name, to);
    pf_handles_follow(request->fs->handles, to, NULL);
    pf_handles_follow(request->fs->handles, from, copied ? NULL : to);
}

static void rename_name(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                        const char *new_name, unsigned flags)
{
    PF_REQUEST(request, req, parent, NULL);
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
