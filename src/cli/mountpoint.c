/* Finding mounts, and taking them down. Nothing here can hang on a dead one. */
#include "base/mounts.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#define USUAL_MOUNTPOINT "/mnt/prismfacet"
#define BUSY_PATIENCE PF_SECOND
#define BUSY_PAUSE (10 * PF_MS)

char *pf_resolve_mountpoint(const char *path)
{
    char *absolute = g_canonicalize_filename(path, NULL);
    char *real = realpath(absolute, NULL);
    g_free(real ? absolute : NULL);
    return real ? real : absolute;
}

bool pf_is_mounted(const char *folder)
{
    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    return pf_mounts_find_ours(mounts, folder);
}

/* statfs() is never answered from a cache. */
bool pf_is_dead_mount(const char *folder)
{
    struct statfs ignored;
    return statfs(folder, &ignored) < 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

char *pf_default_mountpoint(void)
{
    bool exists = access(USUAL_MOUNTPOINT, F_OK) == 0 || errno != ENOENT;
    bool usable = pf_is_mounted(USUAL_MOUNTPOINT)
                      ? geteuid() == 0 || access(USUAL_MOUNTPOINT, R_OK) == 0 || errno == ENOTCONN
                      : access(exists ? USUAL_MOUNTPOINT : "/mnt", W_OK) == 0;
    if (usable)
        return g_strdup(USUAL_MOUNTPOINT);
    g_autofree char *runtime = pf_xdg_folder("XDG_RUNTIME_DIR", NULL);
    g_autofree char *cache = pf_xdg_folder("XDG_CACHE_HOME", ".cache");
    return g_build_filename(runtime ? runtime : cache, "prismfacet", NULL);
}

GPtrArray *pf_mounts_of_home(const PfCall *call)
{
    GPtrArray *folders = pf_strings_new();
    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    g_autofree char *home = pf_resolve_mountpoint(call->folders.home);
    PF_EACH (PfMount, mount, mounts) {
        g_autofree char *source = mount->ours ? pf_resolve_mountpoint(mount->source) : NULL;
        if (source && g_str_equal(source, home))
            pf_strings_add(folders, "%s", mount->folder);
    }
    return folders;
}

char *pf_find_mount(const PfCall *call, const char *given, GError **error)
{
    g_autoptr(GPtrArray) own = given ? pf_strings_new() : pf_mounts_of_home(call);
    if (own->len)
        return g_strdup(own->pdata[0]);
    /* With no home named, the usual place is meant, whichever home is served there. */
    bool named = pf_call_get(call, PF_OPT_HOME) || g_getenv("PRISMFACET_HOME");
    if (!given && named)
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "the home %s is not mounted",
                            call->folders.home);
    g_autofree char *usual = given ? NULL : pf_default_mountpoint();
    g_autofree char *folder = pf_resolve_mountpoint(given ? given : usual);
    if (!pf_is_mounted(folder))
        return pf_fail_null(error, PF_ERROR_NOT_FOUND, "PrismFacet is not mounted on %s", folder);
    return g_steal_pointer(&folder);
}

static bool fail_busy(const char *folder, GError **error)
{
    return pf_fail(error, PF_ERROR_BUSY,
                   "%s is busy: a program has a file or its current folder there", folder);
}

static bool try_unmount(const char *folder, bool lazily, GError **error)
{
    if (umount2(folder, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0)
        return true;
    if (errno == EBUSY)
        return fail_busy(folder, error);
    const char *argv[] = {"fusermount3", lazily ? "-uz" : "-u", "--", folder, NULL};
    g_autofree char *complaint = NULL;
    int status = -1;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
                 &status, NULL);
    /* fusermount3 sets no locale, so its words are always these. */
    if (status && complaint && strstr(complaint, "resource busy"))
        return fail_busy(folder, error);
    return status == 0 || pf_fail(error, PF_ERROR_FAILED, "cannot unmount %s: %s", folder,
                                  complaint ? g_strchomp(complaint) : "there is no fusermount3");
}

/* A gateway holds a file open for a moment on each turn, which is worth waiting for. */
bool pf_unmount(const char *folder, bool lazily, GError **error)
{
    for (int64_t give_up_at = pf_now() + BUSY_PATIENCE;; pf_sleep(BUSY_PAUSE)) {
        g_autoptr(GError) failure = NULL;
        if (try_unmount(folder, lazily, &failure))
            return true;
        if (failure->code != PF_ERROR_BUSY || pf_now() > give_up_at) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}
