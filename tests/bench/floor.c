/* floor DIR: a FUSE server that does no work, cached as PrismFacet is. It serves ada/SYSTEM.md. */
#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>
#include <stdio.h>
#include <string.h>

enum {
    FOLDER = 2,
    PROMPT = 3,
    FOREVER = 86400,
};

static char text[12288];

static struct stat stat_of(fuse_ino_t id)
{
    return (struct stat){.st_ino = id,
                         .st_mode = id == PROMPT ? S_IFREG | 0444 : S_IFDIR | 0555,
                         .st_nlink = 1,
                         .st_size = sizeof text};
}

static void negotiate(void *data, struct fuse_conn_info *connection)
{
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
}

static void look_up(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    fuse_ino_t id = parent == FUSE_ROOT_ID ? FOLDER : PROMPT;
    fuse_reply_entry(req, &(struct fuse_entry_param){.ino = id,
                                                     .attr = stat_of(id),
                                                     .attr_timeout = FOREVER,
                                                     .entry_timeout = id == PROMPT ? 0 : FOREVER});
}

static void get_attributes(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    struct stat st = stat_of(id);
    fuse_reply_attr(req, &st, FOREVER);
}

static void open_file(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *info)
{
    info->keep_cache = info->noflush = 1;
    fuse_reply_open(req, info);
}

static void read_file(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                      struct fuse_file_info *info)
{
    size_t left = (size_t)offset < sizeof text ? sizeof text - (size_t)offset : 0;
    fuse_reply_buf(req, text, size < left ? size : left);
}

int main(int argc, char **argv)
{
    const struct fuse_lowlevel_ops ops = {.init = negotiate,
                                          .lookup = look_up,
                                          .getattr = get_attributes,
                                          .open = open_file,
                                          .read = read_file};
    struct fuse_args args = FUSE_ARGS_INIT(1, argv);
    struct fuse_session *session = fuse_session_new(&args, &ops, sizeof ops, NULL);
    if (argc != 2 || !session || fuse_set_signal_handlers(session) != 0 ||
        fuse_session_mount(session, argv[1]) != 0)
        return 1;
    memset(text, 'x', sizeof text);
    puts("ready");
    fflush(stdout);
    fuse_session_loop(session);
    fuse_session_unmount(session);
    fuse_session_destroy(session);
    return 0;
}
