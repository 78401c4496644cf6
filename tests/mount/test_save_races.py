"""The moments of a save at which a file looks finished and is not."""

import mmap
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from harness import await_stopped, wait_until
from smallhome import furnish
from stress import Namespace, busy, preload


@contextmanager
def while_stopped(pid):
    await_stopped(pid)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_half_a_file_is_not_kept_when_its_writer_leaves_just_after_it_was_read(site):
    furnish(site)
    source, armed = site.home / "prompts/a.md", site.folder / "armed"
    site.mount(wrapper=[*preload(site, "stop_after_read.c"), f"STOP_ARMED={armed}"])
    assert site.read("ada") == "A\n"
    with ThreadPoolExecutor() as pool, open(source, "wb", buffering=0) as first:
        first.write(b"Half")
        armed.touch()
        served = pool.submit(site.read, "ada")
        with while_stopped(site.pid):
            first.write(b" and half")
            first.close()
            second = open(source, "wb")
        with second:
            assert served.result(60) in ["A\n", "Half and half\n"]


def test_a_new_file_is_not_taken_for_empty_before_its_writer_is_counted(site):
    """open() makes the name first. mknod() stands for a writer that is held up right there."""
    furnish(site)
    site.mount()
    assert site.read("ada") == "A\n"
    (site.home / "prompts/a.md").unlink()
    made = time.monotonic()
    os.mknod(site.home / "prompts/a.md", 0o644)
    assert site.read("ada") == ""
    assert time.monotonic() - made > 0.15


@pytest.mark.slow
def test_reading_a_file_never_fails_another_programs_open(site):
    furnish(site)
    site.mount()
    with busy(*[lambda: site.read("ada")] * 2):
        for _ in range(20_000):
            fd = os.open(site.home / "prompts/a.md", os.O_WRONLY | os.O_NONBLOCK)
            os.write(fd, b"A\n")
            os.close(fd)


def test_a_save_that_began_before_the_file_was_watched_is_not_served(site):
    furnish(site)
    site.mount()
    with open(site.home / "prompts/a.md", "wb", buffering=0) as file:
        for read in lambda: site.read("ada"), lambda: site.run("render", "ada", status=None).stdout:
            file.write(b"Half")
            (site.home / "prompts/a.md").open("ab").close()
            assert "Half" not in read()
    assert site.read("ada") == "HalfHalf\n"


def test_a_change_that_opens_no_file_shows_at_once(site):
    furnish(site)
    source = site.write("prompts/a.md", "Long")
    site.mount()
    assert site.read("ada") == "Long\n"
    os.truncate(source, 2)
    assert site.read("ada") == "Lo\n"
    source.unlink()
    os.link(site.home / "prompts/b.md", source)
    assert site.read("ada") == "B\n"


@pytest.mark.slow
def test_a_pause_does_not_end_a_save_on_a_file_system_that_sends_no_events(site):
    furnish(site)
    site.rules({"always:always": "remote/a.md"})
    with Namespace(site) as space, ThreadPoolExecutor() as pool:
        space.bindfs(site.home / "prompts", site.home / "remote")
        space.start_daemon()
        assert site.read("ada") == "A\n"
        with open(site.home / "prompts/a.md", "wb", buffering=0) as file:
            file.write(b"Half")
            served = pool.submit(site.read, "ada")
            time.sleep(0.5)  # the writer's pause
            file.write(b" and half")
        assert served.result(60) in ["A\n", "Half and half\n"]
        assert site.read("ada") == "Half and half\n"


@pytest.mark.parametrize("mapped_first", [False, True])
@pytest.mark.slow
def test_edits_through_a_mapping_that_stays_open_show(site, mapped_first):
    furnish(site)
    site.mount()
    if not mapped_first:
        site.read("ada")
    with open(site.home / "prompts/a.md", "r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        wait_until(lambda: site.read("ada") == "A\n")
        for letter in "BC":
            pages[:1] = letter.encode()
            wait_until(lambda: site.read("ada") == f"{letter}\n", 4, "the edit to show")
