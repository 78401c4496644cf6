"""The `site` fixture, and what the marks in pytest.ini do."""

import contextlib
import fcntl
import os
import tempfile
from pathlib import Path

import pytest
from harness import Site


@pytest.fixture
def site():
    os.umask(0o022)
    place = Site(os.path.realpath(tempfile.mkdtemp(prefix="pf-")))
    yield place
    place.close()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true",
                     help="run only the first case of each test, and none that is slow or alone")


def has_mark(item, *names):
    return any(item.get_closest_marker(name) for name in names)


def quick_part(items):
    first_cases = {}
    for item in items:
        if not has_mark(item, "slow", "alone"):
            first_cases.setdefault((item.path, item.originalname), item)
    return list(first_cases.values())


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    yield
    if config.getoption("quick"):
        chosen = quick_part(items)
        config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
        items[:] = chosen
    # Slow tests start first and lone ones last, so that few workers stand idle.
    items.sort(key=lambda item: (has_mark(item, "alone"), not has_mark(item, "slow")))


@contextlib.contextmanager
def locked(name, how):
    with open(Path(__file__).with_name(name)) as file:
        fcntl.flock(file, how)
        yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Workers share a lock, which a test marked `alone` takes for itself.

    A second lock is the queue for the first, or that test could be overtaken for ever. Any two
    files that all workers can open will do. The wait is not part of the test's time-out.
    """
    with contextlib.ExitStack() as held:
        with locked("pytest.ini", fcntl.LOCK_EX):
            how = fcntl.LOCK_EX if has_mark(item, "alone") else fcntl.LOCK_SH
            held.enter_context(locked("conftest.py", how))
        yield
