"""Crashes and failing disks lose no acknowledged rule, and never leave rules.json broken."""

import contextlib
import errno
import itertools
import os
import random
import re
import resource
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PROGRAM, scale, wait_until
from stress import Namespace, busy, preload, write_rule

FILES = [f"prompts/{letter}.md" for letter in "abcd"]
EACH_FAILURE = pytest.mark.parametrize(
    "error", [errno.EIO, errno.ENOSPC, 0], ids=["EIO", "ENOSPC", "crash"])


@pytest.fixture(autouse=True)
def prompts(site):
    for name in FILES:
        site.write(name, f"Text of {name}")
    site.rules({"always:always": FILES[0]})


def rules_of(site):
    return {name: [paths] if isinstance(paths, str) else paths
            for name, paths in site.stored_rules().items()}


def add_command(key, path):
    return [PROGRAM, "rules", "add", "--router", "agent-id", "--key", key, "--file", path]


def leftovers(home):
    return [name for name in os.listdir(home) if name.startswith(".")]


class Writer:
    """Changes its own rules until the mount dies, and knows what each may be afterwards."""

    def __init__(self, site, name):
        self.site = site
        self.random = random.Random(name)
        self.acknowledged = {f"agent-id:{name}-{i}": None for i in range(4)}
        self.unanswered = {}
        self.count = 0

    def change(self):
        name = self.random.choice(list(self.acknowledged))
        old, path = self.acknowledged[name], self.random.choice(FILES)
        new = self.random.choice([[path], [*old, path], None]) if old else [path]
        self.unanswered = {name: new}
        if new:
            write_rule(self.site, name, path, append=len(new) > 1)
        else:
            (self.site.mnt / "rules" / name).unlink()
        self.acknowledged[name] = new
        self.count += 1

    def run(self):
        with pytest.raises(OSError) as end:
            while True:
                self.change()
        assert end.value.errno in (errno.ENOTCONN, errno.ECONNABORTED), end.value

    def check(self, stored):
        for name, paths in self.acknowledged.items():
            assert stored.get(name) in (paths, self.unanswered.get(name, paths)), name
            self.acknowledged[name] = stored.get(name)


def test_no_acknowledged_rule_is_lost_to_kill_9(site):
    chance = random.Random(1)
    writers = [Writer(site, name) for name in ("ada", "bob", "cy")]
    with ThreadPoolExecutor(len(writers)) as pool:
        for _ in range(scale(30, 1000)):
            site.mount()
            assert sorted(os.listdir(site.mnt / "rules")) == sorted(site.stored_rules())
            goal = writers[0].count + chance.randint(1, 4)
            runs = [pool.submit(writer.run) for writer in writers]
            try:
                wait_until(lambda: writers[0].count >= goal or runs[0].done(), 60)
            finally:
                site.kill()
            for writer, run in zip(writers, runs):
                run.result(30)
                writer.check(rules_of(site))

    site.mount()
    write_rule(site, "agent-id:last", FILES[1])
    assert leftovers(site.home) == []
    assert site.status()["problems"] == []
    site.run("rules", "undo", "--to", "0")
    assert rules_of(site) == {"always:always": [FILES[0]]}


def test_writers_in_several_processes_lose_none_of_each_others_rules(site):
    site.mount()
    numbers = itertools.count()
    acknowledged = ["always:always"]

    def by_mount():
        name = f"agent-id:m{next(numbers)}"
        write_rule(site, name, FILES[1])
        acknowledged.append(name)

    def by_command():
        key = f"c{next(numbers)}"
        site.command(add_command(key, site.home / FILES[2]))
        acknowledged.append(f"agent-id:{key}")

    with busy(by_mount, by_mount, by_command, by_command) as load:
        load.last_for(scale(1, 20))
    assert sorted(site.stored_rules()) == sorted(acknowledged)
    assert "outside edit" not in site.run("rules", "log", "--limit", "0").stdout


class Saboteur:
    """Drives fail_calls.c in the programs that `wrapper` starts, for calls under `folder`."""

    def __init__(self, site, folder):
        self.orders = site.folder / "orders"
        self.orders.touch()
        self.arm(0, 0)
        self.wrapper = [*preload(site, "fail_calls.c"), f"FAIL_UNDER={folder}",
                        f"FAIL_ORDERS={self.orders}"]

    def arm(self, countdown, error):
        with open(self.orders, "r+b") as file:
            file.write(struct.pack("ii512s", countdown, error, b""))

    def disarm(self):
        """Returns the call that failed, as "rename /rules.json", or "" if none did."""
        with open(self.orders, "r+b") as file:
            file.write(struct.pack("i", 0))
        return self.orders.read_bytes()[8:].rstrip(b"\0").decode()


def add_by_mount(site, saboteur, key):
    try:
        write_rule(site, f"agent-id:{key}", FILES[1])
    except OSError:
        return False
    return True


def add_by_command(site, saboteur, key):
    argv = [*saboteur.wrapper, *add_command(key, site.home / FILES[1])]
    return site.command(argv, status=None).returncode == 0


def fail_each_step(site, folder, add, error):
    """Adds one rule for each call under `folder` that can fail, and then one with no failure.
    Yields the call, whether the rule was acknowledged, and whether it was stored."""
    site.rules({f"role:r{i}": FILES[0] for i in range(300)})
    saboteur = Saboteur(site, folder)
    wrapper = saboteur.wrapper if add is add_by_mount else ()
    site.mount(wrapper=wrapper)
    assert add(site, saboteur, "first")
    for step in itertools.count(1):
        key = f"step{step}"
        before = rules_of(site)
        saboteur.arm(step, error)
        acknowledged = add(site, saboteur, key)
        hit = saboteur.disarm()
        if hit and wrapper and not error:
            site.kill()
            site.mount(wrapper=wrapper)

        now = rules_of(site)
        stored = now != before
        assert now in [before, {**before, f"agent-id:{key}": [FILES[1]]}], hit
        assert site.read(key) == (f"Text of {FILES[1]}\n" if stored else ""), hit
        assert not error or leftovers(site.home) == [], hit
        if not hit:
            break
        yield hit, acknowledged, stored
    assert acknowledged and stored
    assert leftovers(site.home) == []
    site.run("rules", "undo", "--to", "0")
    assert len(site.stored_rules()) == 300


@EACH_FAILURE
@pytest.mark.parametrize("add", [add_by_mount, add_by_command])
def test_each_step_of_a_save_can_fail(site, add, error):
    hits, acknowledged, stored = zip(*fail_each_step(site, site.home, add, error))
    assert re.fullmatch("(write )+sync rename sync", " ".join(hit.split()[0] for hit in hits)), hits
    assert not any(acknowledged)
    # The folder is synced after the rename. A refusal then puts the rules back; a crash cannot.
    assert not any(stored[:-1]) and stored[-1] == (not error)
    assert len(site.json("rules", "log")["entries"]) == 3 + (not error)  # with first, last, undo


# The daemon also writes to its state by itself, so which call is the nth varies.
@EACH_FAILURE
@pytest.mark.parametrize("add", [add_by_mount, add_by_command])
def test_each_step_of_journalling_a_rule_can_fail(site, add, error):
    steps = list(fail_each_step(site, site.state, add, error))
    assert steps
    for hit, acknowledged, stored in steps:
        assert stored or not acknowledged, hit
        assert acknowledged or not error, hit


@EACH_FAILURE
def test_each_step_of_a_record_can_fail(site, error):
    saboteur = Saboteur(site, site.state)
    site.mount(wrapper=saboteur.wrapper)
    site.read("ada")
    site.status()
    texts, hits = [], []
    while not hits or hits[-1]:
        texts.append(f"Version {len(texts)}\n")
        site.write(FILES[0], texts[-1])
        served = False
        saboteur.arm(len(texts), error)
        with contextlib.suppress(*[] if error else [OSError]):
            assert site.read("ada") == texts[-1]
            served = True
            healthy = site.status()["healthy"]
        hits.append(saboteur.disarm())
        if hits[-1] and not error:
            site.kill()
            site.mount(wrapper=saboteur.wrapper)
            healthy = served
        assert texts[-1].strip() in site.read("ada", "history.jsonl") or not healthy, hits[-1]
        assert site.read("ada") == texts[-1]
        wait_until(lambda: site.status()["healthy"], what=f"the problem of {hits[-1]} to clear")
    assert len(hits) > 3
    assert re.findall(r"Version \d+", site.read("ada", "history.jsonl")) == [
        text.strip() for text in texts]


def fill(folder):
    with pytest.raises(OSError, match="No space"), open(folder / "filler", "wb", 0) as file:
        while True:
            file.write(bytes(4096))
    return folder / "filler"


def test_a_full_disk_refuses_a_rule_and_keeps_the_others(site):
    with Namespace(site) as space:
        disk = space.tmpfs(site.folder / "disk", "256k")
        (disk / "rules.json").write_text(f'{{"always:always": "{FILES[0]}"}}')
        before = (disk / "rules.json").read_bytes()
        site.settings(rulesFile="../disk/rules.json")
        space.start_daemon()
        filler = fill(disk)

        with pytest.raises(OSError, match="No space"):
            write_rule(site, "always:always", FILES[1])
        with pytest.raises(OSError, match="No space"):
            (site.mnt / "rules/always:always").unlink()
        assert "No space" in site.errors()
        assert "No space" in space.run(*add_command("ada", site.home / FILES[1]), status=1).stderr
        assert (disk / "rules.json").read_bytes() == before
        assert leftovers(disk) == []
        assert site.read("ada") == f"Text of {FILES[0]}\n"

        filler.unlink()
        write_rule(site, "always:always", FILES[1])
        assert site.read("ada") == f"Text of {FILES[1]}\n"


def test_replaced_rules_files_give_their_space_back(site):
    with Namespace(site) as space:
        disk = space.tmpfs(site.folder / "disk", "256k")
        (disk / "rules.json").write_text(f'{{"always:always": "{FILES[0]}"}}')
        site.settings(rulesFile="../disk/rules.json")
        space.start_daemon()
        free = os.statvfs(disk).f_bfree
        for n in range(200):
            write_rule(site, "always:always", FILES[n % 2])
        wait_until(lambda: os.statvfs(disk).f_bfree == free, what="the old files to be freed")


@pytest.mark.parametrize("from_the_start", [False, True])
def test_with_the_state_on_a_full_disk_prompts_are_still_served(site, from_the_start):
    with Namespace(site) as space:
        disk = space.tmpfs(site.state)
        if from_the_start:
            filler = fill(disk)
        space.start_daemon()
        site.read("ada")
        if not from_the_start:
            filler = fill(disk)

        text = random.Random(2).randbytes(200_000).hex() + "\n"
        site.write(FILES[1], text)
        write_rule(site, "always:always", FILES[1])
        assert site.read("ada") == site.turn("ada", "chat", "Hello") == text
        assert not site.status()["healthy"]

        filler.unlink()
        assert site.read("ada") == site.read("ada", "sessions/chat/SYSTEM.md") == text
        wait_until(lambda: site.status()["healthy"], what="the problem to clear")
        assert text.strip() in site.read("ada", "history.jsonl")
        assert text.strip() in site.read("ada", "prompts/chat.jsonl")


@pytest.mark.parametrize("spare", [0, 1, 2, 3, 5, 7, 8, 9, 11])
def test_a_shortage_of_descriptors_leaves_no_trace_once_it_is_over(site, spare):
    site.mount()
    site.read("ada")
    pid = site.pid
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    free = [fd for fd in range(max(used) + 20) if fd not in used]
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[spare], usual[1]))

    site.write("routers/team", "#!/bin/sh\necho red\n", 0o755)
    site.ego(ada={"role": "dev"})
    site.rules({"always:always": FILES[1], "role:dev": FILES[2], "team:red": FILES[3]})
    with contextlib.suppress(OSError):
        site.read("ada")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)

    expected = "\n\n".join(f"Text of {name}" for name in FILES[1:]) + "\n"
    wait_until(lambda: site.read("ada") == expected, what="the whole prompt")
    assert site.status()["problems"] == []
