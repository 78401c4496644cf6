"""Prompts are never stale or torn, whatever becomes of the events that usually tell of a change."""

import itertools
import json
import mmap
import os
import random
import shutil
import signal
from pathlib import Path

import pytest
from harness import await_stopped, MARKER, scale
from stress import SAVES, Namespace, busy, edition, editions, point, write_rule


@pytest.fixture
def space(site):
    with Namespace(site) as namespace:
        yield namespace


@pytest.fixture(autouse=True)
def one_prompt(site):
    site.write("prompts/a.md", edition("a", 0))
    site.rules({"always:always": "prompts/a.md"})


def seen(site):
    return editions(site.read("ada"))


def watches(site):
    return sum(info.read_text().count("inotify wd:")
               for info in Path(f"/proc/{site.pid}/fdinfo").iterdir())


def check_saves_under_readers(site, path, saves, count):
    """Each save shows in the next read, while other readers see whole versions only."""
    chance = random.Random(3)
    seen(site)
    with busy(*[lambda: seen(site)] * 3):
        for number in range(1, count):
            chance.choice(saves)(path, edition("a", number))
            assert seen(site) == {"a": number}


def check_every_kind_of_input(site):
    """Changes each in turn to a version of the same size, and so with little to tell them by."""
    for name in "bcde":
        site.write(f"prompts/{name}.md", edition(name, 0))
    rules = {"role:x": "prompts/b.md", "role:y": "prompts/c.md", "team:x": "prompts/d.md",
             "team:y": "prompts/e.md"}
    site.rules(rules)
    for key, by_role, by_team in ["xbd", "yce", "xbd"]:
        site.write("routers/team", "#!/bin/sh\necho z\n", 0o755)
        site.ego(ada={"role": key})
        assert list(seen(site)) == [by_role]
        site.write("routers/team", f"#!/bin/sh\necho {key}\n", 0o755)
        assert list(seen(site)) == [by_role, by_team]
    site.settings(order=["team"])
    assert list(seen(site)) == ["d", "b"]
    site.settings(order=["role"])
    assert list(seen(site)) == ["b", "d"]
    site.rules({**rules, "role:x": "prompts/z.md"})
    assert MARKER in site.read("ada")
    site.write("prompts/z.md", edition("z", 0))
    assert list(seen(site)) == ["z", "d"]


def test_saves_of_every_kind_are_never_stale_or_torn(site):
    site.mount()
    check_saves_under_readers(site, site.home / "prompts/a.md", SAVES, scale(200, 20_000))


def test_a_change_whose_event_was_lost_to_an_overflow_shows(site):
    site.write("prompts/b.md", edition("b", 0))
    noise = [site.write(f"prompts/noise{i}", "") for i in range(2)]
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    site.mount()
    assert seen(site) == {"a": 0}

    os.kill(site.pid, signal.SIGSTOP)
    try:
        await_stopped(site.pid)
        for path in itertools.islice(itertools.cycle(noise), queue + 100):
            path.chmod(0o644)
        site.write("prompts/a.md", edition("a", 7))
        site.rules({"always:always": ["prompts/a.md", "prompts/b.md"]})
    finally:
        os.kill(site.pid, signal.SIGCONT)
    assert seen(site) == {"a": 7, "b": 0}
    site.write("prompts/a.md", edition("a", 14))
    assert seen(site) == {"a": 14, "b": 0}


@pytest.mark.parametrize("limit, value", [("watches", 0), ("watches", 6), ("instances", 0)])
@pytest.mark.slow
def test_a_full_watch_table_costs_no_freshness(site, space, limit, value):
    # This limit is the namespace's own.
    space.run("tee", f"/proc/sys/user/max_inotify_{limit}", input=str(value))
    space.start_daemon()
    seen(site)
    assert watches(site) == value
    check_saves_under_readers(site, site.home / "prompts/a.md", SAVES, scale(60, 3000))
    check_every_kind_of_input(site)


@pytest.mark.slow
def test_a_home_on_a_file_system_that_sends_no_events_is_never_stale(site, space, monkeypatch):
    write_in_place = site.write

    def write_by_rename(name, *content):
        """A file that was plainly renamed into place need not lie still first."""
        new = write_in_place(f"{name}.new", *content)
        os.utime(new, (0, 0))
        return new.replace(site.home / name)

    monkeypatch.setattr(site, "write", write_by_rename)
    site.settings()
    site.ego()
    site.rules({"always:always": "prompts/a.md"})
    site.write("prompts/a.md", edition("a", 0))
    site.env["PRISMFACET_HOME"] = str(site.folder / "remote")
    space.bindfs(site.home, site.folder / "remote")
    space.start_daemon()
    check_saves_under_readers(site, "prompts/a.md", [write_by_rename], scale(10, 300))
    check_every_kind_of_input(site)
    write_rule(site, "role:x", "prompts/b.md")
    assert site.stored_rules()["role:x"] == "prompts/b.md"
    assert list(seen(site)) == ["b", "d"]


def test_a_file_system_that_hangs_holds_up_only_its_own_readers(site, space):
    site.write("backing/b.md", edition("b", 0))
    server = space.bindfs(site.home / "backing", site.home / "remote")
    site.rules({"always:always": "prompts/a.md", "agent-id:bob": "remote/b.md"})
    space.start_daemon()
    with busy(*[lambda: editions(site.read("bob"))] * 4):
        assert editions(site.read("bob")) == {"a": 0, "b": 0}
        server.send_signal(signal.SIGSTOP)
        try:
            for number in range(1, 20):
                site.write("prompts/a.md", edition("a", number))
                write_rule(site, f"role:r{number}", "prompts/a.md")
                read = site.command(["cat", site.mnt / "ada/SYSTEM.md"], timeout=10).stdout
                assert editions(read) == {"a": number}
        finally:
            server.send_signal(signal.SIGCONT)
    assert editions(site.read("bob")) == {"a": 19, "b": 0}


def test_a_file_system_mounted_over_a_source_shows_at_once_and_so_does_its_going(site, space):
    space.start_daemon()
    prompts = site.home / "prompts"
    for number in range(1, scale(4, 100)):
        assert seen(site) == {"a": 0}
        cover = space.tmpfs(prompts)
        (cover / "a.md").write_text(edition("a", number))
        assert seen(site) == {"a": number}
        space.run("umount", "--lazy", prompts)
        assert seen(site) == {"a": 0}

        other = site.write("other.md", edition("b", 0))
        space.run("mount", "--bind", other, prompts / "a.md")
        assert seen(site) == {"b": 0}
        other.write_text(edition("b", number))
        assert seen(site) == {"b": number}
        space.run("umount", "--lazy", prompts / "a.md")


def test_a_change_through_a_hard_link_or_a_memory_map_shows(site):
    other = site.folder / "elsewhere.md"
    os.link(site.home / "prompts/a.md", other)
    site.mount()
    check_saves_under_readers(site, other, SAVES[:1], 20)
    other.write_text(edition("a", 1))
    assert seen(site) == {"a": 1}
    with open(other, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = edition("a", 8).encode()
    assert seen(site) == {"a": 8}


def release(folder, number):
    """A whole home, whose parts make no sense beside those of the release before."""
    files = {
        "prismfacet.json": json.dumps({"ego": "ego.json"}),
        "ego.json": json.dumps({"agent-scope": {"ada": {"role": f"r{number}"}}}),
        "rules.json": json.dumps({"always:always": "prompts/a.md",
                                  f"role:r{number}": f"prompts/b{number}.md"}),
        "prompts/a.md": edition("a", number) + "\n\n<!-- include: c.md -->",
        "prompts/c.md": edition("c", number),
        f"prompts/b{number}.md": edition("b", number),
    }
    (folder / "prompts").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def as_git_sync(site):
    """The home is itself the link."""
    return site.home


def as_config_map(site):
    """Each name in the home leads through the link `..data`."""
    site.home.mkdir()
    for name in ["prismfacet.json", "ego.json", "rules.json", "prompts"]:
        (site.home / name).symlink_to(f"..data/{name}")
    return site.home / "..data"


@pytest.mark.parametrize("arrange", [as_git_sync, as_config_map])
def test_a_home_swapped_by_symlink_changes_all_at_once(site, arrange):
    shutil.rmtree(site.home)
    link = arrange(site)
    point(link, release(link.with_name("..0"), 0).name)
    site.mount()
    seen(site)
    at_first = watches(site)

    def read_one_release():
        found = seen(site)
        assert found == dict.fromkeys("acb", found["a"])

    with busy(*[read_one_release] * 4):
        for number in range(1, scale(60, 3000)):
            old = link.resolve()
            point(link, release(link.with_name(f"..{number}"), number).name)
            shutil.rmtree(old)
            assert seen(site) == dict.fromkeys("acb", number)
    assert site.status()["problems"] == []
    # The release before may be watched for a while yet, but not each of them.
    assert watches(site) <= 2 * at_first
