"""The two ways to install, each from a clone that is gone before the program runs."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ROOT
from machine import throwaway_machine

# The group keeps these tests on one worker, so that the package is built once.
pytestmark = [pytest.mark.once, pytest.mark.root, pytest.mark.slow,
              pytest.mark.xdist_group("install")]

BUILDER = 64000
PREFIX_NAME = "any prefix"
MAIN_JOB = """
    prismfacet init >&2
    prismfacet mount mnt >&2
    echo 'Made after the install.' > .config/prismfacet/prompts/new.md
    echo prompts/new.md > mnt/rules/role:developer
    (echo '#!/bin/sh'; echo 'echo key') > .config/prismfacet/routers/script
    chmod +x .config/prismfacet/routers/script
    prompt-rules add --router script --key key --file .config/prismfacet/prompts/on-call.md >&2
    cat mnt/ada/SYSTEM.md
    prismfacet status mnt >&2
    prismfacet unmount mnt >&2
"""


@pytest.fixture(scope="module")
def built():
    """A folder with a package and a prefix, both made by a user who can write nowhere else."""
    with tempfile.TemporaryDirectory(prefix="pf-") as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "-q", ROOT.as_uri(), folder / "clone"], check=True)
        subprocess.run(["chown", "-R", f"{BUILDER}:{BUILDER}", folder], check=True)
        subprocess.run(["bash", "-ec", f"""
            contrib/build-package ../package
            meson setup build --prefix "$HOME/{PREFIX_NAME}" -Doptimization=0
            meson install -C build
            cp build/meson-logs/install-log.txt ..
            """], cwd=folder / "clone", env={"PATH": os.defpath, "HOME": name}, check=True,
                       user=BUILDER, group=BUILDER, extra_groups=[], umask=0o022)
        shutil.rmtree(folder / "clone")
        yield folder


def check_main_job(machine, preamble=""):
    machine.add_user("gateway")
    prompt = machine.out(preamble + MAIN_JOB, "gateway")
    assert "Made after the install.\n" in prompt
    assert prompt.endswith((ROOT / "contrib/example/prompts/on-call.md").read_text())


def test_an_install_stays_inside_its_prefix_and_names_its_own_program(built):
    prefix = built / PREFIX_NAME
    log = (built / "install-log.txt").read_text().splitlines()
    paths = [Path(line) for line in log if not line.startswith("#")]
    assert paths and all(path.is_relative_to(prefix) for path in paths)
    units = list(prefix.rglob("*.service"))
    assert len(units) == 2
    for unit in units:
        assert f'ExecStart="{prefix}/bin/prismfacet" mount' in unit.read_text()


def test_a_clone_installs_and_serves_prompts_even_from_a_moved_prefix(built):
    with throwaway_machine() as machine:
        shutil.copytree(built / PREFIX_NAME, machine.root / "mnt/moved", symlinks=True)
        check_main_job(machine, "PATH=/mnt/moved/bin:$PATH")


def test_lintian_finds_nothing_in_the_package(built):
    [package] = (built / "package").iterdir()
    done = subprocess.run(["lintian", "--allow-root", "--display-info", "--pedantic", package],
                          capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_an_upgrade_restarts_each_mount_and_names_one_that_has_no_keeper(built):
    [package] = (built / "package").iterdir()
    install = "dpkg --force-unsafe-io -i /tmp/prismfacet.deb"
    with throwaway_machine() as machine:
        shutil.copy(package, machine.root / "tmp/prismfacet.deb")
        machine.sh(install)
        machine.add_user("gateway")
        machine.sh("""
            prismfacet init; prismfacet mount dead
            kill -9 $(ps -o ppid= $(cat dead/.prismfacet/pid))
            while stat -f dead; do :; done
            prismfacet mount live; echo Hello > live/ada/sessions/1/message
        """, "gateway")
        upgrade = machine.sh(install)
        assert "Restarted /home/gateway/live\n" in upgrade.stdout
        assert "/home/gateway/dead was not restarted: it has no keeper" in upgrade.stderr
        # The old program's file would show as deleted.
        assert machine.out("cat live/ada/sessions/1/message\n"
                           "readlink /proc/$(cat live/.prismfacet/pid)/exe",
                           "gateway") == "Hello\n/usr/bin/prismfacet\n"


def test_the_package_installs_serves_prompts_and_leaves_nothing_when_removed(built):
    [package] = (built / "package").iterdir()
    with throwaway_machine() as machine:
        shutil.copy(package, machine.root / "tmp/prismfacet.deb")
        machine.sh("dpkg --force-unsafe-io --path-include '*' -i /tmp/prismfacet.deb")
        check_main_job(machine)
        machine.sh("""
            mount -t fuse.prismfacet -o setuid=gateway ~gateway/.config/prismfacet \
                ~gateway/mnt
            umount ~gateway/mnt
            systemd-analyze verify prismfacet@gateway.service
            man -w prompt-rules; man -w 5 prismfacet
            zsh -fc 'autoload compinit; compinit -u -D; [[ $_comps[prompt-rules] = _prismfacet ]]'
            fish -c 'complete -C "prompt-rules imp"' | grep import
            printf '#include <prismfacet/router.h>' | cc -fsyntax-only -x c -
        """)
        files = machine.out("dpkg -L prismfacet").splitlines()
        prefix = built / PREFIX_NAME
        shipped = {f"/usr/{path.relative_to(prefix)}" for path in prefix.glob("lib/**/*")}
        assert shipped <= set(files)
        machine.sh("dpkg --purge prismfacet")
        assert [name for name in files
                if "prismfacet" in name and os.path.lexists(f"{machine.root}{name}")] == []
