"""The daemon's log: problems as they start and end, and refusals, with no prompt or chat text."""

import contextlib
import stat

import pytest
from harness import is_mounted, wait_until
from smallhome import furnish, replace


@pytest.fixture(params=["foreground", "background"])
def log(site, request):
    furnish(site)
    if request.param == "foreground":
        site.mount()
        yield site.log
    else:
        site.run("mount", site.mnt)
        yield site.state / "daemon.log"
        site.run("unmount", site.mnt)
        assert not is_mounted(site.mnt)


def lines(log, word):
    return [line for line in (log.read_text() if log.exists() else "").splitlines() if word in line]


@pytest.mark.parametrize("name, broken", [("ego.json", "{"), ("prompts/a.md", b"\xff")])
def test_a_problem_is_logged_once_as_it_starts_and_once_as_it_ends(site, log, name, broken):
    good = (site.home / name).read_bytes()
    replace(site, name, broken)
    site.read("ada")
    started = wait_until(lambda: lines(log, " problem: "))
    replace(site, name, good)
    solved = wait_until(lambda: lines(log, " solved: "))
    assert lines(log, " problem: ") == started and len(started) == len(solved) == 1
    assert name in started[0] and name in solved[0]


def test_a_refusal_is_logged_without_what_was_written(site, log):
    site.sh("! echo 'Secret words' > rules/role:developer")
    with contextlib.suppress(OSError):
        site.turn("ada", "chat", {"Secret words": 1})
    assert len(lines(log, " refused: ")) >= 2 and "rules/role:developer" in log.read_text()
    assert "Secret" in site.errors() and "Secret" not in log.read_text()


@pytest.mark.once
def test_the_log_file_is_private_and_bounded(site):
    furnish(site)
    site.run("mount", site.mnt)
    try:
        for number in range(10000):
            with contextlib.suppress(OSError):
                (site.mnt / "rules" / f"no-router:{number:0230}").write_text("x")
        files = list(site.state.glob("daemon.log*"))
        assert len(files) == 2 and all(path.stat().st_size < 2**20 + 4096 for path in files)
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    finally:
        site.run("unmount", site.mnt)


def test_an_included_file_is_named_by_its_plain_path(site):
    site.write("prompts/roles/dev.md", "<!-- include: ../policy.md -->")
    site.rules({"agent-id:ada": "prompts/roles/dev.md"})
    for text in ["One", "Two"]:
        site.write("prompts/policy.md", text)
        site.run("render", "ada")
    assert "~prompts/policy.md" in site.run("log", "ada").stdout
