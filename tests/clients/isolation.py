"""Cuts this process and its children off, since the real programs call home by default."""

import ctypes
import os
import socket
import subprocess
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000


def run(*argv, **options):
    subprocess.run(argv, check=True, timeout=30, **options,
                   env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


def unshare():
    uid, gid = os.geteuid(), os.getegid()
    flags = CLONE_NEWNS | CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), "cannot make namespaces; run this suite as root")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {uid} 1")
        Path("/proc/self/gid_map").write_text(f"0 {gid} 1")


def isolate(*needed):
    """Leaves only loopback, and an empty /tmp but for those `needed` folders that lie in it."""
    unshare()
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")
    held = {folder: os.open(folder, os.O_PATH) for folder in needed
            if folder.is_relative_to("/tmp")}
    run("mount", "-t", "tmpfs", "none", "/tmp")
    for folder, fd in held.items():
        folder.mkdir(parents=True, exist_ok=True)
        run("mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{fd}", folder, pass_fds=[fd])
        os.close(fd)

    # Some kernels give each namespace tunnel devices, which are down and have no route.
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    assert not routes, f"more than loopback is left: {socket.if_nameindex()}"
