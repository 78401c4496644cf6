/* The handlers for open files. */
#include "fs/draft.h"
#include "fs/request.h"
#include "fs/ruledir.h"
#include "fs/tickets.h"
#include "fs/views.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LARGEST_PUSH (PF_MIB / 4)

static PfDraft *draft_of(const struct fuse_file_info *info)
{
    return info ? pf_handle_of(info)->draft : NULL;
}

/* Spares a new version's first reader its READ requests. Nobody else can hold a page yet. */
static void push_bytes(PfRequest *request, const PfText *text)
{
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(text->len);
    bytes.buf[0].mem = text->str;
    if (text->len && text->len <= LARGEST_PUSH)
        fuse_lowlevel_notify_store(request->fs->session, (fuse_ino_t)request->node, 0, &bytes,
                                   FUSE_BUF_NO_SPLICE);
}

static void open_to_read(PfRequest *request, struct fuse_file_info *info)
{
    PfFs *fs = request->fs;
    const PfKindInfo *kind = &pf_kinds[request->place.kind];
    g_autoptr(GError) error = NULL;
    pf_auto(PfVersion) version = pf_ticket_redeem(fs->tickets, &request->place, request->node);
    bool checked = version || kind->open;
    if (!version && !(version = kind->read(&request->place, &error))) {
        pf_reply(request->req, NULL, NULL, error);
        return;
    }
    if (!checked && !pf_node_is_version(fs->nodes, request->node, version)) {
        fuse_reply_err(request->req, ESTALE);
        return;
    }
    if (version->prompt)
        pf_service_serve(fs->service, version->prompt);
    if (pf_node_first_open(request->node) && !kind->open)
        push_bytes(request, version->text);

    /* A node's bytes never change, so a warm read is served from the page cache. */
    info->keep_cache = !kind->open;
    info->direct_io = kind->open != NULL;
    info->noflush = true;
    pf_handle_open(fs, info, (PfHandle){.version = pf_ref(version)});
    if (fuse_reply_open(request->req, info) < 0)
        pf_handle_close(fs, info);
}

/* Root ignores mode bits, so writing is refused here too. */
static bool open_draft(fuse_req_t req, const PfPlace *place, struct fuse_file_info *info)
{
    g_autoptr(GError) error = NULL;
    PfDraft *draft = NULL;
    if (place->kind == PF_KIND_NONE || !pf_kinds[place->kind].open)
        pf_error_set(&error, PF_ERROR_DENIED,
                     "only rules, message and turn.json can be written; explain.txt names the "
                     "files to edit");
    else
        draft = pf_kinds[place->kind].open(place, info->flags, &error);
    info->direct_io = true;
    if (draft)
        pf_handle_open(place->fs, info, (PfHandle){.draft = draft});
    else
        pf_reply(req, "write", place, error);
    return draft;
}

static void drop_draft(PfFs *fs, PfNode *node, const struct fuse_file_info *info)
{
    pf_node_count_writer(fs->nodes, node, -1);
    pf_handle_close(fs, info);
}

static void open_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, id);
    if ((info->flags & O_ACCMODE) == O_RDONLY && !(info->flags & O_TRUNC)) {
        open_to_read(&request, info);
        return;
    }
    if (!open_draft(req, &request.place, info))
        return;
    pf_node_count_writer(request.fs->nodes, request.node, 1);
    if (info->flags & O_TRUNC)
        pf_node_set_size(request.fs->nodes, request.node, 0);
    if (fuse_reply_open(req, info) < 0)
        drop_draft(request.fs, request.node, info);
}

/* mkstemp() names follow no pattern, but nothing else opens a file this way. */
static bool is_mkstemp(int flags, mode_t mode)
{
    return (flags & (O_ACCMODE | O_EXCL)) == (O_RDWR | O_EXCL) && (mode & ALLPERMS) == 0600;
}

static void create_file(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                        struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, parent);
    PfFs *fs = request.fs;
    PfPlace place = pf_place_child(&request.place, name);
    if (place.kind == PF_KIND_RULE && is_mkstemp(info->flags, mode))
        place.kind = PF_KIND_SCRATCH;
    if (!open_draft(req, &place, info))
        return;

    struct fuse_entry_param entry;
    pf_auto(PfVersion) empty = pf_view_nothing(&place, NULL);
    PfNode *node = pf_node_look_up(fs->nodes, request.node, &place, empty, &entry);
    pf_node_count_writer(fs->nodes, node, 1);
    /* This spares each further turn a LOOKUP. OPEN and GETATTR check all that it would. */
    if (place.session)
        entry.entry_timeout = PF_FOREVER;
    if (fuse_reply_create(req, &entry, info) < 0) {
        drop_draft(fs, node, info);
        pf_node_forget(fs->nodes, node, 1);
    }
}

static void read_file(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                      struct fuse_file_info *info)
{
    if (draft_of(info)) {
        pf_auto(PfText) piece = pf_draft_copy(draft_of(info), (size_t)offset, size);
        fuse_reply_buf(req, piece->str, piece->len);
        return;
    }
    /* The reader can wake and close while the reply is still being written. */
    pf_auto(PfText) text = pf_ref(pf_handle_of(info)->version->text);
    size_t start = MIN((size_t)offset, text->len);
    fuse_reply_buf(req, text->str + start, MIN(size, text->len - start));
}

/* A draft fails with its first refusal from then on, which is noted only once. */
static void reply_for_draft(fuse_req_t req, PfDraft *draft, bool was_refused, const GError *error)
{
    pf_reply(req, was_refused ? NULL : "write", &draft->place, error);
}

static void write_file(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                       struct fuse_file_info *info)
{
    PfFs *fs = fuse_req_userdata(req);
    PfDraft *draft = draft_of(info);
    bool was_refused = pf_draft_is_refused(draft);
    g_autoptr(GError) error = NULL;
    if (!pf_draft_write(draft, bytes, size, info->flags & O_APPEND ? -1 : offset, &error)) {
        reply_for_draft(req, draft, was_refused, error);
        return;
    }
    /* An appender's draft may hold only its own lines, and the offset is the old end. */
    pf_node_set_size(fs->nodes, pf_node_from_id(fs->nodes, id),
                     MAX(pf_draft_size(draft), (size_t)offset + size));
    fuse_reply_write(req, size);
}

static void close_draft(fuse_req_t req, PfDraft *draft, PfMoment moment)
{
    bool was_refused = pf_draft_is_refused(draft);
    g_autoptr(GError) error = NULL;
    pf_draft_close(draft, moment, fuse_req_ctx(req)->pid, &error);
    reply_for_draft(req, draft, was_refused, error);
}

static void store_draft(fuse_req_t req, const struct fuse_file_info *info, PfMoment moment)
{
    pf_auto(PfDraft) draft = pf_ref(draft_of(info));
    if (draft)
        close_draft(req, draft, moment);
    else
        fuse_reply_err(req, 0);
}

static void flush_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    store_draft(req, info, PF_AT_CLOSE);
}

static void sync_file(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    store_draft(req, info, PF_AT_SYNC);
}

static void release_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PfFs *fs = fuse_req_userdata(req);
    pf_auto(PfDraft) draft = pf_ref(draft_of(info));
    if (draft) {
        drop_draft(fs, pf_node_from_id(fs->nodes, id), info);
        close_draft(req, draft, PF_AT_RELEASE);
    } else {
        pf_handle_close(fs, info);
        fuse_reply_err(req, 0);
    }
}

/* Each write makes the kernel ask again, so a turn's file is fresh though its name is cached. */
static void get_attributes(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, id);
    const PfKindInfo *kind = &pf_kinds[request.place.kind];
    bool is_turn = request.place.session && kind->open;
    struct stat st;
    bool is_open = pf_node_stat(request.fs->nodes, request.node, &st);
    g_autoptr(GError) error = NULL;
    pf_auto(PfVersion) version = is_turn && !is_open ? kind->read(&request.place, &error) : NULL;
    st.st_size = version ? (off_t)version->text->len : st.st_size;
    if (error)
        fuse_reply_err(req, ESTALE); /* so that the kernel looks the name up again */
    else
        fuse_reply_attr(req, &st, is_turn ? 0 : PF_FOREVER);
}

/* Editors, rsync and tar set modes, owners and times, which are accepted and have no effect. */
static void set_attributes(fuse_req_t req, fuse_ino_t id, struct stat *st, int valid,
                           struct fuse_file_info *info)
{
    PfRequest request;
    pf_request_init(&request, req, id);
    PfDraft *draft = valid & FUSE_SET_ATTR_SIZE ? draft_of(info) : NULL;
    g_autoptr(GError) error = NULL;
    if (request.place.kind == PF_KIND_RULES)
        pf_ruledir_check_writer(&request.place, &error);
    else if (!pf_kinds[request.place.kind].open)
        pf_error_set(&error, PF_ERROR_DENIED, "it is computed, and cannot be changed");
    else if (draft && pf_draft_truncate(draft, (size_t)st->st_size, &error))
        pf_node_set_size(request.fs->nodes, request.node, (size_t)st->st_size);
    if (error)
        pf_reply(req, "change", &request.place, error);
    else
        get_attributes(req, id, info);
}

void pf_add_file_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->open = open_file;
    ops->create = create_file;
    ops->read = read_file;
    ops->write = write_file;
    ops->flush = flush_file;
    ops->fsync = sync_file;
    ops->release = release_file;
    ops->getattr = get_attributes;
    ops->setattr = set_attributes;
}
