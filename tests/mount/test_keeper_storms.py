"""Many crashes, and many restarts, under readers and writers who check all that they get."""

import collections
import itertools
import json
import os
import random
import re
import shutil
import time
from pathlib import Path

import pytest
from harness import PREFIX, SANITIZED, descendants, scale, wait_until
from stress import busy, edition, editions, point, save_by_rename, write_rule

pytestmark = pytest.mark.slow


class Load:
    """Readers, an editor, turns and rule writes. Only with `may_fail` can a write fail."""

    def __init__(self, site, may_fail):
        self.site = site
        self.failures = (OSError,) if may_fail else ()
        self.saved = 0
        self.numbers = itertools.count()
        self.appended, self.tried, self.turns = [], [], []
        site.may_restart = True
        site.write("prompts/a.md", edition("a", 0))
        site.write("prompts/x.md", "X")
        site.write("chat.json", {"base": [{"section": "rules"}], "turn": [{"section": "input"}]})
        site.settings(layout="chat.json")
        site.rules({"always:always": "prompts/a.md"})

    def read(self):
        least = self.saved
        assert editions(self.site.read("ada"))["a"] >= least, "stale"

    def edit(self):
        save_by_rename(self.site.home / "prompts/a.md", edition("a", self.saved + 1))
        self.saved += 1
        time.sleep(0.01)

    def turn(self):
        """Each turn has a session of its own, so that its records can be counted."""
        number = next(self.numbers)
        folder = self.site.mnt / f"bob/sessions/s{number}"
        try:
            (folder / "message").write_text(f"turn {number}.")
        except self.failures:
            return
        assert f"turn {number}." in (folder / "SYSTEM.md").read_text()
        self.turns.append(f"s{number}")
        time.sleep(0.01)

    def ask(self):
        number = next(self.numbers)
        request = {"agent": "bob", "session": "asked", "message": f"ask {number}."}
        with open(self.site.mnt / ".prismfacet/ask", "r+b", buffering=0) as ask:
            try:
                ask.write(json.dumps(request).encode() + b"\n")
                answer = json.loads(ask.read(1 << 20))
            except self.failures:
                return
        assert (self.failures and "error" in answer) or f"ask {number}." in answer["turn"]
        time.sleep(0.002)

    def append(self):
        number = next(self.numbers)
        entry = f"prompts/x.md if agent-id:n{number}"
        self.tried.append(entry)
        try:
            write_rule(self.site, f"role:r{number // 200}", entry, append=True)
        except self.failures:
            return
        self.appended.append(entry)
        time.sleep(0.01)

    def running(self):
        return busy(*[self.read] * 8, self.edit, self.turn, self.ask, self.append)

    def check_nothing_lost_or_doubled(self):
        stored = collections.Counter(
            entry for name, entries in self.site.stored_rules().items() if name != "always:always"
            for entry in ([entries] if isinstance(entries, str) else entries))
        assert set(self.appended) <= set(stored) <= set(self.tried)
        assert set(stored.values()) == {1}
        # An edit between a crash and the second try makes another text, with a record of its own.
        records = collections.Counter(
            (record["session"], record["promptHash"])
            for record in self.site.json("log", "bob")["records"] if record["session"] != "asked")
        assert set(records.values()) == {1}
        assert set(self.turns) <= {session for session, _ in records}
        assert set(self.turns) <= set(os.listdir(self.site.mnt / "bob/sessions"))


def test_no_read_fails_across_many_crashes(site):
    load = Load(site, may_fail=True)
    site.mount()
    rng = random.Random(15)
    with load.running() as running:
        for _ in range(scale(40, 1000)):
            site.read(".prismfacet", "pid")
            if running.last_for(rng.uniform(0, 0.03)):
                break
            site.crash()
    load.check_nothing_lost_or_doubled()


def second_build(site):
    """The build in $PF_OTHER_PREFIX, or else this one under another version number."""
    other = site.folder / "other"
    shutil.copytree(os.environ.get("PF_OTHER_PREFIX", PREFIX), other, symlinks=True)
    version = site.run("--version").stdout.split()[1].encode()
    program = other / "bin/prismfacet"
    program.write_bytes(program.read_bytes().replace(version + b"\0",
                                                     re.sub(rb"\d", b"9", version) + b"\0"))
    return other


def test_nothing_fails_or_grows_across_many_restarts_between_two_builds(site):
    load = Load(site, may_fail=False)
    builds = [PREFIX, second_build(site)]
    installed = site.folder / "installed"
    point(installed, builds[0])
    site.mount(program=installed / "bin/prismfacet")

    def restart(count):
        with load.running():
            for number in range(1, count + 1):
                point(installed, builds[number % 2])
                site.run("restart")
                assert site.status()["version"].startswith("9") == bool(number % 2)

    def descriptors():
        site.read("ada")
        return [len(os.listdir(f"/proc/{pid}/fd")) for pid in (site.keeper.pid, site.pid)]

    def lasting_kib():
        """What outlives a daemon: the keeper's own memory, and the vault."""
        keeper = Path(f"/proc/{site.keeper.pid}")
        vault, = [fd for fd in (keeper / "fd").iterdir() if "memfd:" in os.readlink(fd)]
        own = re.search(r"RssAnon:\s*(\d+)", (keeper / "status").read_text())[1]
        return int(own) + vault.stat().st_blocks // 2

    restart(2)
    memory, before = lasting_kib(), descriptors()
    restart(scale(20, 200))
    load.check_nothing_lost_or_doubled()
    # A daemon opens a few files of the state only once it needs them.
    wait_until(lambda: all(now <= then + 4 for now, then in zip(descriptors(), before)),
               what=f"the descriptors to be about {before}")
    wait_until(lambda: descendants(site.keeper.pid) == [site.pid])
    allowed = memory + 1024 + len(load.turns)  # each session stays, with its names
    wait_until(lambda: SANITIZED or lasting_kib() < allowed, what=f"less than {allowed} KiB")
