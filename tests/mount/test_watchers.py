"""Programs that watch an agent's folder or prompt hear when its bytes change."""

import select
import subprocess
from contextlib import contextmanager

import pytest
from harness import ROOT, is_mounted
from smallhome import furnish

WATCHERS = {
    "chokidar": "require('chokidar').watch(path).on('change', f => say(f)).on('ready', ready)",
    "inotify": "fs.watch(path, (event, name) => say(name)); ready()",
}


@contextmanager
def watching(site, watcher, path):
    """Gives a function that returns the next event, or None after some seconds."""
    script = ("const path = process.argv[1], say = console.log, ready = () => say('ready');"
              + WATCHERS[watcher])
    with subprocess.Popen(["node", "-e", script, site.mnt / path], cwd=ROOT / "tests",
                          stdout=subprocess.PIPE, bufsize=0) as node:
        def hear(seconds=10):
            if select.select([node.stdout], [], [], seconds)[0]:
                return node.stdout.readline().decode().strip()
            return None
        try:
            assert hear() == "ready"
            yield hear
        finally:
            node.kill()


@pytest.fixture(autouse=True)
def home(site):
    furnish(site)
    site.rules({"role:developer": "prompts/a.md"})
    site.may_restart = True


@pytest.mark.parametrize("path", ["ada", "ada/SYSTEM.md"])
@pytest.mark.parametrize("watcher", WATCHERS)
def test_each_change_of_the_bytes_is_heard_and_nothing_else(site, watcher, path):
    site.mount("--read-only")
    site.read("ada")
    edits = [lambda: site.write("prompts/a.md", "One"),
             lambda: site.rules({"role:developer": ["prompts/c.md", "prompts/b.md"]}),
             lambda: site.write("prompts/c.md", "Three"),
             lambda: site.settings(ego="ego.json", separator=" and ")]
    with watching(site, watcher, path) as hear:
        for edit in edits:
            edit()
            assert hear().endswith("SYSTEM.md")
            (site.mnt / "ada/SYSTEM.md").stat()
            assert hear(0.1) is None
        before = (site.mnt / "ada/SYSTEM.md").stat().st_mtime_ns
        site.write("prompts/c.md", "Three")
        assert hear(0.5) is None
        assert (site.mnt / "ada/SYSTEM.md").stat().st_mtime_ns == before > 10**18
    assert len(site.json("log", "ada")["records"]) == 1
    assert not site.errors()


@pytest.mark.parametrize("path", ["ada", "ada/SYSTEM.md"])
def test_a_watch_lasts_through_a_crash_and_a_restart(site, path):
    site.mount()
    site.read("ada")
    with watching(site, "inotify", path) as hear:
        for number, replace in enumerate([site.crash, lambda: site.run("restart"), site.crash]):
            replace()
            assert hear(0.3) is None
            site.write("prompts/a.md", f"Edit {number}")
            assert hear() == "SYSTEM.md"
            assert site.read("ada") == f"Edit {number}\n"
            assert hear(0.1) is None


def test_unmount_works_while_a_fleet_is_being_told(site):
    agents = {f"agent-{n}": {"role": "developer"} for n in range(500)}
    site.ego(**agents)
    site.mount()
    for agent in agents:
        (site.mnt / agent / "SYSTEM.md").stat()
    with watching(site, "inotify", "agent-7") as hear:
        site.write("prompts/a.md", "New")
        assert hear() == "SYSTEM.md"
        site.run("unmount")
    assert not is_mounted(site.mnt)
    keeper, site.keeper = site.keeper, None
    assert keeper.wait(30) == 0


@pytest.mark.root
def test_what_covers_the_mount_is_not_touched(site):
    site.mount()
    site.read("ada")
    with watching(site, "inotify", "ada") as hear:
        site.command(["mount", "-t", "tmpfs", "cover", site.mnt])
        try:
            cover = site.mnt / "ada/SYSTEM.md"
            cover.parent.mkdir()
            cover.write_text("Not ours")
            before = cover.stat()
            site.write("prompts/a.md", "One")
            assert hear(0.5) is None
            assert cover.stat().st_mtime_ns == before.st_mtime_ns
        finally:
            site.command(["umount", site.mnt])
        site.write("prompts/a.md", "Two")
        assert hear() == "SYSTEM.md"
