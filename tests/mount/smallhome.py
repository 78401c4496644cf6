"""A home of three prompts and two agents, and ways to watch its mount."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import MARKER

RULES = {"role:developer": "prompts/a.md"}


def furnish(site):
    """ada gets "A" and bob nothing. b.md and c.md hold "B" and "C"."""
    for name in "abc":
        site.write(f"prompts/{name}.md", f"{name.upper()}\n")
    site.ego(ada={"role": "developer"}, bob={"role": "reviewer"})
    site.rules(RULES)


def replace(site, name, content, mode=None):
    """Saves a file of the home by renaming a new one over it."""
    os.replace(site.write(".incoming", content, mode), site.home / name)


def problems(site):
    status = site.status()
    assert status["healthy"] == (not status["problems"])
    return "\n".join(status["problems"])


def is_marker(text):
    return text.startswith(MARKER) and text.strip().endswith("]") and "\n" not in text.strip()


@contextlib.contextmanager
def repeating(*actions):
    """Runs each action over and over in its own thread, and raises what any of them raised."""
    stop = threading.Event()

    def repeat(action):
        rounds = 0
        while not stop.is_set():
            action()
            rounds += 1
        return rounds

    with ThreadPoolExecutor(len(actions)) as pool:
        futures = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            stop.set()
        assert all([future.result() for future in futures])
