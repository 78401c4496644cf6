"""The daemon ends when it is told to, even if one of its threads is stuck."""

import contextlib
import sqlite3
import subprocess

import pytest
from harness import is_mounted, wait_until
from stress import preload


@pytest.fixture
def stuck_writer(site):
    """A rule write that never returns, after a turn that is not yet in the database."""
    site.write("prompts/a.md", "A.")
    flag = site.folder / "hang"
    hanging = [*preload(site, "hang_calls.c"), f"HANG={flag}"]
    site.mount(wrapper=hanging)
    site.turn("ada", "chat", "Hello")
    flag.touch()
    with subprocess.Popen(["sh", "-c", f"echo prompts/a.md > {site.mnt}/rules/role:dev"],
                          stderr=subprocess.DEVNULL) as writer:
        try:
            wait_until(flag.read_text)
            yield writer
        finally:
            flag.unlink()


def assert_ended_with_the_turn_on_record(site):
    daemon, site.keeper = site.keeper, None
    assert daemon.wait(20) == 0
    assert not is_mounted(site.mnt)
    with contextlib.closing(sqlite3.connect(site.state / "history.db")) as db:
        assert db.execute("SELECT session FROM records").fetchall() == [("chat",)]


def test_sigterm_ends_a_daemon_with_a_stuck_request(site, stuck_writer):
    site.keeper.terminate()
    assert_ended_with_the_turn_on_record(site)
    assert stuck_writer.wait(10) != 0


def test_a_stuck_caller_can_be_killed_and_the_daemon_then_unmounted(site, stuck_writer):
    stuck_writer.terminate()
    stuck_writer.wait(10)
    wait_until(lambda: site.command(["fusermount3", "-u", site.mnt], None).returncode == 0)
    assert_ended_with_the_turn_on_record(site)
