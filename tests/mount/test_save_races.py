"""The moments of a save at which a file looks finished and is not."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from smallhome import furnish
from stress import preload


@contextmanager
def while_stopped(daemon):
    assert os.WIFSTOPPED(os.waitpid(daemon.pid, os.WUNTRACED)[1])
    try:
        yield
    finally:
        daemon.send_signal(signal.SIGCONT)


def test_half_a_file_is_not_kept_when_its_writer_leaves_just_after_it_was_read(site):
    furnish(site)
    source, armed = site.home / "prompts/a.md", site.folder / "armed"
    site.mount(wrapper=[*preload(site, "stop_at_lease.c"), f"STOP_ARMED={armed}"])
    assert site.read("ada") == "A\n"
    with ThreadPoolExecutor() as pool, open(source, "wb", buffering=0) as first:
        first.write(b"Half")
        armed.touch()
        served = pool.submit(site.read, "ada")
        with while_stopped(site.daemon):
            first.write(b" and half")
            first.close()
        with while_stopped(site.daemon):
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
