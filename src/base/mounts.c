#include "base/mounts.h"

static const char *const local_types[] = {
    "bcachefs", "btrfs", "erofs",  "exfat",    "ext2",  "ext3", "ext4", "f2fs", "ntfs3",
    "overlay",  "ramfs", "rootfs", "squashfs", "tmpfs", "vfat", "xfs",  "zfs",  NULL,
};

static void mount_free(void *data)
{
    PfMount *mount = data;
    g_free(mount->device);
    g_free(mount->folder);
    g_free(mount->source);
    g_free(mount);
}

/* A line is "id parent device root folder options [tags] - type source options". */
static PfMount *parse_line(const char *line)
{
    const char *dash = strstr(line, " - ");
    if (!dash)
        return NULL;
    g_auto(GStrv) before = g_strsplit(line, " ", 6);
    g_auto(GStrv) after = g_strsplit(dash + 3, " ", 3);
    if (g_strv_length(before) < 6 || g_strv_length(after) < 3)
        return NULL;

    PfMount *mount = g_new(PfMount, 1);
    *mount = (PfMount){
        .id = g_ascii_strtoull(before[0], NULL, 10),
        .device = g_strdup(before[2]),
        .folder = g_strcompress(before[4]),
        .source = g_strcompress(after[1]),
        .ours = g_str_equal(after[0], "fuse." PF_MOUNT_SUBTYPE),
        .local = g_strv_contains(local_types, after[0]),
    };
    return mount;
}

GPtrArray *pf_mounts_read(void)
{
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    g_autofree char *table = NULL;
    if (!g_file_get_contents(PF_MOUNT_TABLE, &table, NULL, NULL))
        return mounts;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        PfMount *mount = parse_line(line);
        if (mount)
            g_ptr_array_add(mounts, mount);
    }
    return mounts;
}

const PfMount *pf_mounts_find_ours(const GPtrArray *mounts, const char *folder)
{
    const PfMount *top = NULL;
    PF_EACH (PfMount, mount, mounts)
        top = g_str_equal(mount->folder, folder) ? mount : top;
    return top && top->ours ? top : NULL;
}
