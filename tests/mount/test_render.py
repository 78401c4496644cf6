"""render -o, --all and --watch: the mount's bytes as real files."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from composing import give_rule, sha256
from harness import PROGRAM, wait_until


@pytest.fixture
def out(site):
    site.ego(ada={"role": "dev"}, bo={"role": "ops"})
    give_rule(site, "Common.")
    give_rule(site, "Dev.", "role:dev", "prompts/dev.md")
    return site.folder / "out"


def tree(folder):
    return {str(path.parent.relative_to(folder)): path.read_text()
            for path in folder.rglob("SYSTEM.md")}


def identity(path):
    return path.stat().st_ino, path.stat().st_mtime_ns


@contextmanager
def watching(site, *args):
    with open(site.log, "wb") as log:
        watcher = subprocess.Popen([PROGRAM, "render", "--watch", *args], env=site.env,
                                   stdout=subprocess.DEVNULL, stderr=log)
    try:
        yield
        watcher.terminate()
        assert watcher.wait(30) == 0
    finally:
        watcher.kill()
        watcher.wait()


def test_a_file_is_replaced_whole_and_only_on_change(site, out):
    assert site.run("render", "bo", "-o", out).stdout == ""
    out.chmod(0o640)
    first = identity(out)
    site.run("render", "bo", "-o", out)
    assert identity(out) == first
    with open(out) as reader:
        site.write("prompts/a.md", "Changed")
        site.run("render", "bo", "-o", out)
        assert reader.read() == "Common.\n"
    assert out.read_text() == "Changed\n" and out.stat().st_mode & 0o777 == 0o640
    assert not list(site.folder.glob(".*"))
    assert site.run("show", sha256("Changed\n")).stdout == "Changed\n"


def test_output_goes_through_a_symlink(site, out):
    out.symlink_to("real.md")
    site.run("render", "bo", "-o", out)
    assert out.is_symlink() and (site.folder / "real.md").read_text() == "Common.\n"


@pytest.mark.parametrize("redirection", ["| cat >> log", ">> log"])
def test_output_to_a_name_of_standard_output_keeps_what_is_around_it(site, out, redirection):
    out.symlink_to("/proc/self/fd/1")
    script = f"echo before > log; {{ prismfacet render bo -o out; echo after; }} {redirection}"
    assert site.sh(f"set -o pipefail; {script}; cat log", cwd=site.folder).stdout == (
        "before\nCommon.\nafter\n")


def test_output_that_cannot_be_written_is_a_failure(site, out):
    for target in (out / "no/folder", site.home):
        assert "cannot write" in site.run("render", "ada", "-o", target, status=1).stderr
    assert "No space" in site.sh("prismfacet render ada >/dev/full", cwd="/", status=1).stderr


def test_a_broken_home_leaves_the_old_output_alone(site, out):
    out.write_text("old")
    site.write("rules.json", "{")
    assert "rules.json:1:" in site.run("render", "ada", "-o", out, status=1).stderr
    assert out.read_text() == "old"


@pytest.mark.parametrize("args", ["", "--all", "ada --all -o x", "ada --watch", "ada bo",
                                  "--all -o x --message m", "ada --session s",
                                  "ada --message m --turn t"])
def test_wrong_usage_exits_2(site, args):
    done = site.run("render", *args.split(), status=2)
    assert done.stderr and not done.stdout and not (site.folder / "x").exists()


def test_all_writes_the_mounts_bytes_and_touches_only_what_changed(site, out):
    site.mount()
    site.run("render", "--all", "-o", out / "deep")
    assert tree(out / "deep") == {agent: site.read(agent) for agent in ("ada", "bo")}
    site.write("prompts/dev.md", "New.")
    assert site.json("render", "--all", "-o", out / "deep") == {
        "files": 2, "written": [f"{out}/deep/ada/SYSTEM.md"]}


@pytest.mark.parametrize("lost", ["nothing", "the record", "the list"])
def test_all_removes_the_prompt_of_an_agent_that_is_gone(site, out, lost):
    site.run("render", "--all", "-o", out)
    site.write("../out/notes/SYSTEM.md", "Common.\n")
    site.ego(bo={"role": "ops"})
    if lost == "the list":
        next(out.glob(".prismfacet-*")).unlink()
    state = ["--state", site.folder / "new-state"] if lost == "the record" else []
    assert site.json("render", "--all", "-o", out, *state)["removed"] == [f"{out}/ada/SYSTEM.md"]
    assert tree(out) == {"bo": "Common.\n", "notes": "Common.\n"} and not (out / "ada").exists()


def test_all_removes_nothing_that_someone_else_wrote(site, out):
    site.run("render", "--all", "-o", out)
    (out / "ada/notes.md").write_text("Mine.")
    (out / "bo/SYSTEM.md").write_text("Edited.")
    site.ego(cy={"role": "ops"})
    assert "bo/SYSTEM.md belongs to an agent that is gone" in site.run(
        "render", "--all", "-o", out).stderr
    assert tree(out) == {"bo": "Edited.", "cy": "Common.\n"}
    assert os.listdir(out / "ada") == ["notes.md"]


def test_all_leaves_the_agents_of_another_home(site, out):
    site.run("render", "--all", "-o", out)
    site.write("../other/rules.json", (site.home / "rules.json").read_text())
    site.run("render", "--all", "-o", out, "--home", site.folder / "other",
             "--state", site.folder / "other-state")
    assert set(tree(out)) == {"ada", "bo"}


def test_a_broken_ego_file_removes_no_prompt(site, out):
    site.run("render", "--all", "-o", out)
    site.write("ego.json", "{")
    site.run("render", "--all", "-o", out, "--state", site.folder / "new-state", status=None)
    assert set(tree(out)) == {"ada", "bo"}


def test_a_missing_rule_file_does_not_keep_a_gone_agents_prompt(site, out):
    (site.home / "prompts/a.md").unlink()
    with watching(site, "--all", "-o", out):
        wait_until((out / "bo/SYSTEM.md").exists)
        site.ego(bo={"role": "ops"})
        wait_until(lambda: not (out / "ada").exists())
    assert (out / "bo/SYSTEM.md").exists()


def test_all_never_writes_outside_its_folder(site, out):
    site.ego(**{name: {"role": "dev"} for name in ("..", "../up", "a/b", "rules", "ok")})
    give_rule(site, "x", "agent-id:../rule", "prompts/x.md")
    site.run("render", "--all", "-o", out, status=None)
    assert list(tree(site.folder)) == ["out/ok"] and list(out.glob("[!.]*")) == [out / "ok"]


def test_one_agents_failure_does_not_keep_the_others_from_their_prompts(site, out):
    site.write("../out/ada", "a file in the way")
    assert "ada" in site.run("render", "--all", "-o", out, status=1).stderr
    assert tree(out) == {"bo": "Common.\n"}


def test_watch_follows_sources_rules_and_new_agents(site, out):
    def shows(**prompts):
        wait_until(lambda: tree(out) == prompts, what=prompts)

    with watching(site, "--all", "-o", out):
        shows(ada="Common.\n\nDev.\n", bo="Common.\n")
        untouched = identity(out / "bo/SYSTEM.md")
        site.write("prompts/dev.md", "New.")
        shows(ada="Common.\n\nNew.\n", bo="Common.\n")
        assert identity(out / "bo/SYSTEM.md") == untouched
        site.run("rules", "remove", "--router=always", "--key=always")
        shows(ada="New.\n", bo="")
        site.ego(ada={"role": "dev"}, bo={"role": "dev"}, cy={"role": "dev"})
        shows(ada="New.\n", bo="New.\n", cy="New.\n")
    assert site.log.read_text() == ""


def test_watch_outlasts_a_broken_rules_file_and_says_so_once(site, out):
    with watching(site, "bo", "-o", out):
        wait_until(out.exists)
        site.write("rules.json", "{")
        wait_until(site.log.read_text)
        site.write("prompts/a.md", "Still served.")
        wait_until(lambda: out.read_text() == "Still served.\n")
        site.rules({"always:always": "prompts/dev.md"})
        wait_until(lambda: out.read_text() == "Dev.\n")
    assert site.log.read_text().count("rules.json:1:") == 1


def test_watch_puts_back_a_file_that_was_deleted(site, out):
    with watching(site, "bo", "-o", out):
        wait_until(out.exists)
        out.unlink()
        wait_until(out.exists)
    assert out.read_text() == "Common.\n"
