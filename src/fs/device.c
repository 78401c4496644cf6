#include "fs/device.h"

#include "base/mounts.h"

#define FUSE_USE_VERSION 312
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <unistd.h>

struct PfDevice {
    struct fuse_session *session; /* it serves nothing, and only mounts and unmounts */
    char *number;
};

static void device_clear(void *data)
{
    PfDevice *device = data;
    if (device->number)
        fuse_session_unmount(device->session);
    g_clear_pointer(&device->session, fuse_session_destroy);
    g_free(device->number);
}

static struct fuse_session *new_session(const char *home, bool shared)
{
    g_autofree char *source = g_strconcat("fsname=", home, NULL);
    g_autofree char *options = NULL;
    fuse_opt_add_opt(&options, "default_permissions,subtype=" PF_MOUNT_SUBTYPE);
    fuse_opt_add_opt_escaped(&options, source);
    if (shared)
        fuse_opt_add_opt(&options, "allow_other");
    char *argv[] = {"prismfacet", "-o", options};
    struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(argv), argv);
    const struct fuse_lowlevel_ops none = {0};
    struct fuse_session *session = fuse_session_new(&args, &none, sizeof none, NULL);
    fuse_opt_free_args(&args);
    return session;
}

static const char *advise(bool shared)
{
    g_autofree char *fusermount = g_find_program_in_path("fusermount3");
    if (access("/dev/fuse", F_OK) < 0)
        return "there is no /dev/fuse: run modprobe fuse, or start the container with "
               "--device /dev/fuse --cap-add SYS_ADMIN";
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        return "we may not use /dev/fuse: its mode should be 0666";
    if (!fusermount && geteuid() != 0)
        return "there is no fusermount3: install the package fuse3";
    if (shared && geteuid() != 0)
        return "--allow-group needs the line user_allow_other in /etc/fuse.conf";
    return "see the message above";
}

PfDevice *pf_device_mount(const char *folder, const char *home, bool shared, GError **error)
{
    pf_auto(PfDevice) device = pf_new(PfDevice, device_clear);
    device->session = new_session(home, shared);
    if (!device->session || fuse_session_mount(device->session, folder) < 0)
        return pf_fail_null(
            error, PF_ERROR_FAILED,
            "cannot mount on %s: %s. Without FUSE, prismfacet render gives the same prompts",
            folder, advise(shared));
    fcntl(pf_device_fd(device), F_SETFL, O_NONBLOCK);
    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    const PfMount *mount = pf_mounts_find_ours(mounts, folder);
    device->number = g_strdup(mount ? mount->device : "");
    return g_steal_pointer(&device);
}

int pf_device_fd(const PfDevice *device)
{
    return fuse_session_fd(device->session);
}

const char *pf_device_number(const PfDevice *device)
{
    return device->number;
}

sigset_t pf_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}
