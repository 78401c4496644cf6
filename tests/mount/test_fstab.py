"""An fstab line whose home is a symlink."""

import pytest
from harness import PREFIX
from machine import throwaway_machine

pytestmark = [pytest.mark.once, pytest.mark.root]


def test_the_mount_follows_a_home_that_is_switched():
    with throwaway_machine() as machine:
        served = machine.out(rf"""
            ln -s {PREFIX.resolve()}/sbin/mount.fuse.prismfacet /sbin/
            mkdir /mnt/prismfacet; cd /tmp
            for release in one two; do
                mkdir $release; echo $release > $release/a.md
                echo '{{"always:always": "a.md"}}' > $release/rules.json
            done
            ln -s one 'the é home'
            echo '/tmp/the\040é\040home /mnt/prismfacet fuse.prismfacet defaults' > /etc/fstab
            mount -a; cat /mnt/prismfacet/ada/SYSTEM.md
            ln -sfn two 'the é home'
            mount -a; cat /mnt/prismfacet/ada/SYSTEM.md
            grep -c fuse.prismfacet /proc/mounts
            umount /mnt/prismfacet""")
    assert served == "one\ntwo\n1\n"
