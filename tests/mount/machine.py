"""A throwaway copy of this machine, for tests that add packages, accounts or fstab lines."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import PREFIX

# An overlay on the real root, in mount and process namespaces that end when the input does.
BOOT = """
mount -t tmpfs none "$1"
cd "$1"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root
mount -t proc none root/proc
for folder in dev home mnt run tmp; do mount -t tmpfs -o mode=755 none root/$folder; done
chmod 1777 root/tmp
cp -a /dev/null /dev/zero /dev/urandom root/dev
mknod -m 666 root/dev/fuse c 10 229
mkdir -p "root$2"
mount --bind -o ro "$2" "root$2"
folder=$2
while folder=${folder%/*} && [ "$folder" ]; do chmod o+x "root$folder"; done
cd root
pivot_root . mnt
umount -l /mnt
cd /
echo ready
read -r || true
"""


class Machine:
    def __init__(self, namespaces):
        self.namespaces = namespaces
        self.root = Path(f"/proc/{namespaces}/root")

    def sh(self, script, user="root", status=0):
        """Runs a bash script in the user's home. A `status` of None accepts every exit status."""
        done = subprocess.run(
            ["nsenter", f"--mount=/proc/{self.namespaces}/ns/mnt",
             f"--pid=/proc/{self.namespaces}/ns/pid_for_children",
             "setpriv", "--reuid", user, "--regid", user, "--init-groups", "--reset-env",
             "bash", "-ec", f"cd; {script}"],
            stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=60)
        assert status in (None, done.returncode), f"{script}: {done.returncode}: {done.stderr}"
        return done

    def out(self, script, user="root"):
        return self.sh(script, user).stdout

    def add_user(self, name, group=None):
        joining = f"groupadd -f {group}; usermod -aG {group} {name}" if group else ""
        self.sh(f"useradd --create-home --user-group {name}; {joining}")


@contextmanager
def throwaway_machine():
    """The program under test is there too, at its own path, where every user can reach it."""
    with tempfile.TemporaryDirectory(prefix="pf-") as folder, subprocess.Popen(
            ["unshare", "--mount", "--propagation", "private", "--pid", "--fork", "--kill-child",
             "bash", "-ec", BOOT, "boot", folder, PREFIX.resolve()],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as namespaces:
        assert namespaces.stdout.readline() == b"ready\n"
        yield Machine(namespaces.pid)
