/* The handlers for open files. */
#include "fs/ask.h"
#include "fs/draft.h"
#include "fs/events.h"
#include "fs/lookups.h"
#include "fs/metrics.h"
#include "fs/request.h"
#include "fs/retries.h"
#include "fs/rulefile.h"
#include "fs/views.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LARGEST_PUSH (PF_MIB / 4)

/*
 * Puts a new version in the page cache, so that its first reader needs no READ. This cannot wait
 * for a locked page, since nobody else has the node open yet.
 */
static void push_bytes(PfRequest *request, const PfText *text)
{
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(text->len);
    bytes.buf[0].mem = text->str;
    if (text->len && text->len <= LARGEST_PUSH)
        fuse_lowlevel_notify_store(request->fs->session, pf_node_id(request->node), 0, &bytes,
                                   FUSE_BUF_NO_SPLICE);
}

/*
 * The descriptor ends at the size that the kernel was told, leaving out any records since the
 * LOOKUP. If that is no longer the end of a line, records were erased, and it must look again.
 */
static void open_stream(fuse_req_t req, PfRequest *request, uint64_t size,
                        struct fuse_file_info *info)
{
    g_autoptr(GError) error = NULL;
    pf_auto(PfExport) stream = pf_kinds[request->place.kind].stream(&request->place, &error);
    if (!stream) {
        pf_reply(req, "read", &request->place, error);
        return;
    }
    if (size && pf_export_stat(stream).size != size) {
        pf_auto(PfText) last = pf_export_read(stream, size - 1, 1, NULL);
        if (!last || *last->str != '\n') {
            fuse_reply_err(req, ESTALE);
            return;
        }
    }
    /* The page cache would read ahead out of order, and keep what `forget` has erased. */
    info->direct_io = true;
    info->noflush = true;
    pf_reply_open(req, request, info, (PfContent){.stream = pf_ref(stream)});
}

static void serve(const PfPlace *place, const PfVersion *version)
{
    int64_t began = pf_now();
    pf_version_serve(version, place);
    pf_metrics_observe(PF_TIMED_OPEN, version->took + pf_now() - began);
}

static void open_to_read(fuse_req_t req, PfRequest *request, struct fuse_file_info *info)
{
    PfFs *fs = request->fs;
    uint64_t id = pf_node_id(request->node);
    const PfKindInfo *kind = &pf_kinds[request->place.kind];
    g_autoptr(GError) error = NULL;
    pf_auto(PfVersion) version = pf_lookups_take(fs->lookups, &request->place, id);
    if (!version)
        version = pf_retries_find(fs->retries, &request->place, id);
    bool checked = version || kind->open;
    if (!version && !(version = kind->read(&request->place, &error))) {
        pf_reply(req, NULL, NULL, error);
        return;
    }
    if (!checked && !pf_node_is_version(fs->nodes, request->node, version)) {
        pf_retries_expect(fs->retries, &request->place);
        fuse_reply_err(req, ESTALE);
        return;
    }
    if (kind->stream) {
        open_stream(req, request, version->size, info);
        return;
    }
    if (version->prompt)
        serve(&request->place, version);
    if (pf_node_first_open(request->node) && !kind->open)
        push_bytes(request, version->text);

    /* A node's bytes never change, so a warm read is served from the page cache. */
    info->keep_cache = !kind->open;
    info->direct_io = kind->open != NULL;
    info->noflush = true;
    pf_reply_open(req, request, info, (PfContent){.text = pf_ref(version->text)});
    pf_retries_end(fs->retries, &request->place);
}

/* Root ignores mode bits, so writing is refused here too. */
static PfDraft *open_draft(fuse_req_t req, const PfPlace *place, struct fuse_file_info *info)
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
        pf_draft_save(draft);
    else
        pf_reply(req, "write", place, error);
    return draft;
}

static void open_ask(fuse_req_t req, PfRequest *request, struct fuse_file_info *info)
{
    g_autoptr(GError) error = NULL;
    PfAsk *ask = pf_ask_open(&request->place, info->flags, &error);
    info->direct_io = true;
    info->noflush = true;
    if (ask)
        pf_reply_open(req, request, info, (PfContent){.ask = ask});
    else
        pf_reply(req, "open", &request->place, error);
}

static void open_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, NULL);
    if (request.place.kind == PF_KIND_ASK) {
        open_ask(req, &request, info);
        return;
    }
    if ((info->flags & O_ACCMODE) == O_RDONLY && !(info->flags & O_TRUNC)) {
        open_to_read(req, &request, info);
        return;
    }
    PfDraft *draft = open_draft(req, &request.place, info);
    if (!draft)
        return;
    pf_node_count_writer(request.fs->nodes, request.node, 1);
    if (info->flags & O_TRUNC)
        pf_node_set_size(request.fs->nodes, request.node, 0);
    if (!pf_reply_open(req, &request, info, (PfContent){.draft = draft}))
        pf_node_count_writer(request.fs->nodes, request.node, -1);
}

/* mkstemp() names follow no pattern, but nothing else opens a file this way. */
static bool is_mkstemp(int flags, mode_t mode)
{
    return (flags & (O_ACCMODE | O_EXCL)) == (O_RDWR | O_EXCL) && (mode & ALLPERMS) == 0600;
}

static void create_file(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                        struct fuse_file_info *info)
{
    PF_REQUEST(request, req, parent, NULL);
    PfFs *fs = request.fs;
    PfPlace place = pf_place_child(&request.place, name);
    if (place.kind == PF_KIND_RULE && is_mkstemp(info->flags, mode))
        place.kind = PF_KIND_TEMP;
    pf_auto(PfDraft) draft = open_draft(req, &place, info);
    if (!draft)
        return;

    /* Caching the name spares each further turn a LOOKUP. OPEN and GETATTR check all that it would.
     */
    struct fuse_entry_param entry = {.attr_timeout = PF_FOREVER,
                                     .entry_timeout = place.session ? PF_FOREVER : 0};
    pf_auto(PfVersion) empty = pf_view_nothing(&place, NULL);
    g_autoptr(GError) error = NULL;
    entry.ino = pf_node_look_up(fs->nodes, request.node, &place, empty, &entry.attr, &error);
    char own_name[PF_FILE_NAME_MAX + 1];
    pf_auto(PfNode) node = pf_node_get(fs->nodes, entry.ino, &(PfPlace){0}, own_name);
    pf_auto(PfHandle) handle =
        node ? pf_handle_new(&place, entry.ino, (PfContent){.draft = pf_ref(draft)}, &error) : NULL;
    if (!handle) {
        pf_node_forget(fs->nodes, entry.ino, 1);
        pf_reply(req, "write", &place, error);
        return;
    }
    pf_node_count_writer(fs->nodes, node, 1);
    info->fh = pf_handle_open(fs->handles, handle);
    if (fuse_reply_create(req, &entry, info) < 0) {
        pf_handle_close(fs->handles, info->fh);
        pf_node_count_writer(fs->nodes, node, -1);
        pf_node_forget(fs->nodes, entry.ino, 1);
    }
}

static void read_stream(fuse_req_t req, const PfRequest *request, off_t offset, size_t size)
{
    struct stat st;
    pf_node_stat(request->fs->nodes, request->node, &st);
    size = offset < st.st_size ? MIN(size, (size_t)(st.st_size - offset)) : 0;
    g_autoptr(GError) error = NULL;
    pf_auto(PfText) piece =
        pf_export_read(request->handle->content.stream, (uint64_t)offset, size, &error);
    if (piece)
        fuse_reply_buf(req, piece->str, piece->len);
    else
        pf_reply(req, "read", &request->place, error);
}

static void read_ask(fuse_req_t req, const PfRequest *request, size_t size)
{
    g_autoptr(GError) error = NULL;
    PfAnswerPiece piece = pf_ask_read(request->handle->content.ask, size, &error);
    if (error)
        pf_reply(req, "read", &request->place, error);
    else
        fuse_reply_buf(req, piece.bytes, piece.size);
    pf_unref(piece.line);
}

static void read_file(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                      struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, info);
    if (request.handle->content.ask) {
        read_ask(req, &request, size);
        return;
    }
    if (request.handle->content.draft) {
        pf_auto(PfText) piece = pf_draft_copy(request.handle->content.draft, (size_t)offset, size);
        fuse_reply_buf(req, piece->str, piece->len);
        return;
    }
    if (request.handle->content.stream) {
        read_stream(req, &request, offset, size);
        return;
    }
    const PfText *text = request.handle->content.text;
    size_t start = MIN((size_t)offset, text->len);
    fuse_reply_buf(req, text->str + start, MIN(size, text->len - start));
}

/* A refused draft repeats its refusal to every later call, and `errors` should list it once. */
static const char *verb_to_note(PfDraft *draft)
{
    return pf_draft_is_refused(draft) ? NULL : "write";
}

/*
 * The kernel holds the file's lock until the reply, against every other writer. So the build comes
 * after the reply, while the caller wakes up.
 */
static void write_ask(fuse_req_t req, const PfRequest *request, const char *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    if (!pf_ask_write(request->handle->content.ask, bytes, size, &error)) {
        pf_reply(req, "write", &request->place, error);
        return;
    }
    bool ends_request = memrchr(bytes, '\n', size);
    fuse_reply_write(req, size);
    int64_t began = pf_now();
    pf_ask_prepare(request->handle->content.ask);
    if (ends_request)
        pf_metrics_observe(PF_TIMED_ASK, pf_now() - began);
}

static void write_file(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                       struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, info);
    if (request.handle->content.ask) {
        write_ask(req, &request, bytes, size);
        return;
    }
    PfDraft *draft = request.handle->content.draft;
    if (!draft) {
        fuse_reply_err(req, EBADF);
        return;
    }
    const char *verb = verb_to_note(draft);
    g_autoptr(GError) error = NULL;
    if (!pf_draft_write(draft, bytes, size, info->flags & O_APPEND ? -1 : offset, &error)) {
        pf_reply(req, verb, &draft->place, error);
        return;
    }
    /* An appender's draft may hold only its own lines, and the offset is the old end. */
    pf_node_set_size(request.fs->nodes, request.node,
                     MAX(pf_draft_size(draft), (size_t)offset + size));
    fuse_reply_write(req, size);
}

static void close_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info, PfMoment moment)
{
    PF_REQUEST(request, req, id, info);
    PfDraft *draft = request.handle->content.draft;
    if (moment == PF_AT_RELEASE)
        pf_handle_close(request.fs->handles, info->fh);
    if (!draft) {
        fuse_reply_err(req, 0);
        return;
    }
    if (moment == PF_AT_RELEASE)
        pf_node_count_writer(request.fs->nodes, request.node, -1);
    const char *verb = verb_to_note(draft);
    g_autoptr(GError) error = NULL;
    pf_draft_close(draft, moment, request.place.pid, &error);
    pf_reply(req, verb, &draft->place, error);
}

static void flush_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    close_file(req, id, info, PF_AT_CLOSE);
}

static void sync_file(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    close_file(req, id, info, PF_AT_SYNC);
}

static void release_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    close_file(req, id, info, PF_AT_RELEASE);
}

/* The kernel caches the name of a turn's file, so it must not cache the attributes as well. */
static void get_attributes(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    PF_REQUEST(request, req, id, NULL);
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
    PF_REQUEST(request, req, id, info);
    if (pf_events_take_touch(req, &request, st))
        return;
    PfDraft *draft = info && (valid & FUSE_SET_ATTR_SIZE) ? request.handle->content.draft : NULL;
    g_autoptr(GError) error = NULL;
    if (request.place.kind == PF_KIND_RULES)
        pf_rulefile_check_writer(&request.place, &error);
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
