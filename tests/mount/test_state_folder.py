"""Where the state lies, and a home that was moved away from it."""

import shutil
from pathlib import Path

import pytest
from composing import give_rule, sha256


@pytest.fixture
def state(site):
    """Serves one prompt with the default state folder, and returns that folder."""
    del site.env["PRISMFACET_STATE"]
    site.env["XDG_STATE_HOME"] = str(site.folder / "states")
    give_rule(site, "one")
    site.run("render", "ada")
    (folder,) = (site.folder / "states/prismfacet").iterdir()
    return folder


def use_home(site, path):
    site.home = path
    site.env["PRISMFACET_HOME"] = str(path)


@pytest.mark.parametrize("how", ["renamed", "copied and removed", "renamed under 0.1"])
def test_a_moved_home_is_told_where_its_history_is(site, state, how):
    if how == "copied and removed":
        shutil.copytree(site.home, site.folder / "moved")
        shutil.rmtree(site.home)
    else:
        site.home.rename(site.folder / "moved")
    if how == "renamed under 0.1":
        (state / "home").unlink()
    use_home(site, site.folder / "moved")
    for command in (["log", "ada"], ["show", "abcd"], ["status"], ["rules", "log"]):
        assert str(state) in site.run(*command, status=None).stderr

    site.mount()
    site.read("bo")
    status = site.status()
    assert str(state) in site.log.read_text() and str(state) in status["warnings"][0]
    site.log.write_text("")
    site.unmount()
    shutil.rmtree(status["state"])
    state.rename(status["state"])
    done = site.run("log", "ada")
    assert sha256("one\n")[:12] in done.stdout and not done.stderr


def test_a_copy_of_a_home_and_an_unrelated_home_get_no_warning(site, state):
    original = site.home
    use_home(site, Path(shutil.copytree(original, site.folder / "copy/home")))
    assert not site.run("log", "ada").stderr
    shutil.rmtree(original)
    use_home(site, site.folder / "other")
    site.rules({})
    assert not site.run("log", "ada").stderr


def test_relative_xdg_paths_are_ignored(site):
    del site.env["PRISMFACET_STATE"], site.env["PRISMFACET_HOME"]
    for name in ("CONFIG_HOME", "STATE_HOME", "CACHE_HOME", "RUNTIME_DIR"):
        site.env[f"XDG_{name}"] = "relative"
    site.run("init")
    site.run("render", "ada")
    assert (site.folder / ".config/prismfacet/rules.json").exists()
    assert list(site.folder.glob(".local/state/prismfacet/*/history.db"))
    assert not (site.folder / "relative").exists()
    done = site.run("status", status=None)
    assert "relative" not in done.stdout + done.stderr
