"""A file system that hangs holds up only those who read from it, and only once."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from composing import give_layout
from harness import MARKER, PROGRAM, descendants, wait_until
from stress import Namespace, write_rule

NOTES = [{"section": "workspace", "file": f"N{i}.md"} for i in range(8)]
HUNG = "does not answer"


@pytest.fixture
def space(site):
    with Namespace(site) as namespace:
        yield namespace


@contextmanager
def hung(*servers):
    for server in servers:
        server.send_signal(signal.SIGSTOP)
        threads = Path(f"/proc/{server.pid}/task")
        wait_until(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")))
    try:
        yield
    finally:
        for server in servers:
            server.send_signal(signal.SIGCONT)


def save(path, text):
    """By rename, which needs no wait on a file system that tells nothing of writers."""
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name("new")
    new.write_text(text)
    wait_until(lambda: new.chmod(0o644) or new.stat().st_ctime_ns > new.stat().st_mtime_ns)
    new.replace(path)


def read(site, agent, name="SYSTEM.md"):
    return site.command(["cat", site.mnt / agent / name], timeout=5).stdout


def stuck_calls(site):
    """An idle proxy holds only its three standard descriptors."""
    return sum(len(os.listdir(f"/proc/{pid}/fd")) > 3 for pid in descendants(site.pid))


def remote_workspaces(site, space, *agents):
    """Gives each of `agents` a workspace on a file system of its own. Returns their servers."""
    site.write("prompts/a.md", "Rule.")
    site.rules({"always:always": "prompts/a.md"})
    site.settings(layout=give_layout(site, ["rules", *NOTES]),
                  agents={name: {"workspace": f"../{name}/deep/ws"} for name in agents})
    for name in agents:
        save(site.folder / f"backing-{name}/deep/ws/N0.md", "Notes.")
    return [space.bindfs(site.folder / f"backing-{name}", site.folder / name) for name in agents]


def test_a_hung_workspace_keeps_its_last_prompt_and_recovers(site, space):
    [server] = remote_workspaces(site, space, "bob")
    space.start_daemon()
    before = read(site, "bob")
    assert "Notes." in before
    with hung(server):
        write_rule(site, "role:x", "prompts/a.md")
        assert read(site, "ada") == "Rule.\n"
        assert not stuck_calls(site)

        twenty = site.command(["cat", *[site.mnt / "bob/SYSTEM.md"] * 20], timeout=5)
        assert twenty.stdout == before * 20
        assert f"{site.folder}/bob {HUNG}" in site.status()["problems"][0]
        assert 1 <= stuck_calls(site) <= 4
        save(site.folder / "backing-bob/deep/ws/N0.md", "Newer.")
    wait_until(lambda: "Newer." in read(site, "bob"))
    assert site.status()["problems"] == []


def test_commands_and_the_daemon_start_and_end_while_workspaces_hang(site, space):
    with hung(*remote_workspaces(site, space, "bob", "cy", "di", "ed")):
        assert space.run(PROGRAM, "render", "ada", timeout=5).stdout == "Rule.\n"
        assert MARKER in space.run(PROGRAM, "render", "bob", status=None, timeout=5).stdout
        assert HUNG in space.run(PROGRAM, "check", status=1, timeout=5).stdout
        space.start_daemon()
        assert HUNG in read(site, "bob")
        assert HUNG in read(site, ".prismfacet", "status.json")
        site.keeper.terminate()
        assert site.keeper.wait(5) == 0
        site.keeper = None


def test_a_hung_home_stays_in_force(site, space):
    save(site.home / "prompts/a.md", "Rule.")
    save(site.home / "rules.json", '{"always:always": "prompts/a.md"}')
    site.env["PRISMFACET_HOME"] = str(site.folder / "remote")
    server = space.bindfs(site.home, site.folder / "remote")
    space.start_daemon()
    assert read(site, "ada") == "Rule.\n"
    with hung(server):
        assert read(site, "ada") == read(site, "new") == "Rule.\n"
        assert HUNG in read(site, ".prismfacet", "status.json")
    wait_until(lambda: site.status()["healthy"])


@pytest.mark.parametrize("relinked", [False, True])
def test_a_workspace_behind_a_symlink_on_a_network_is_still_confined(site, space, relinked):
    secret = site.write("../outside.md", "SECRET")
    backing = site.folder / "backing"
    (backing / "real/bob").mkdir(parents=True)
    (backing / "real/bob/N.md").symlink_to(secret)
    (backing / "link").symlink_to("elsewhere" if relinked else "real")
    site.settings(workspace="../remote/link/{agent}")
    site.rules({"agent-id:ada": "../remote/real/bob/N.md"})
    space.bindfs(backing, site.folder / "remote")
    space.start_daemon()
    site.status()
    (backing / "link").unlink()
    (backing / "link").symlink_to("real")
    site.write("rules.json", {"agent-id:cy": "../remote/real/bob/N.md"})
    assert read(site, "cy").startswith(MARKER)
