"""Paths under a workspace or a root stay there, on every read."""

import os
import socket
import threading

import pytest
from composing import (REGISTRY_HEAD, give_layout, give_rule, give_workspace, markers,
                       problems_of, state_holds)

NOTES = {"section": "workspace", "file": "N.md", "required": True}


@pytest.fixture
def secret(site):
    return site.write("../outside/N.md", "SECRET").resolve()


def relink(path, target):
    """Puts a symlink in the place of `path`, in one step."""
    fresh = path.with_name("fresh")
    fresh.symlink_to(target)
    fresh.rename(path)


def assert_withheld(site, agent="ada"):
    assert len(markers(site.read(agent))) == 1
    for name in ("SYSTEM.md", "build.json", "explain.txt", "history.jsonl"):
        assert "SECRET" not in site.read(agent, name)
    assert "SECRET" not in site.run("rules", "test", "--agent", agent, status=None).stdout
    assert not state_holds(site, "SECRET")


def test_a_symlink_within_the_roots_is_followed(site):
    site.write("prompts/shared/p.md", "Shared.")
    (site.home / "prompts/dev.md").symlink_to("shared/p.md")
    site.rules({"always:always": "prompts/dev.md"})
    assert site.run("render", "ada").stdout == "Shared.\n"


def test_a_file_in_a_root_that_turns_into_a_link_out_is_refused_at_the_read(site, secret):
    path = give_rule(site, "Fine.")
    site.mount()
    assert site.read("ada") == "Fine.\n"
    relink(path, secret)
    assert_withheld(site)
    assert f'add {secret.parent} to "roots"' in problems_of(site)
    preview = site.run("rules", "remove", "--router=always", "--key=always", "--dry-run")
    assert "SECRET" not in preview.stdout
    site.settings(roots=["prompts", str(secret.parent)])
    assert site.read("ada") == "SECRET\n"


def test_a_folder_in_a_root_that_turns_into_a_link_out_is_refused(site, secret):
    folder = give_rule(site, "Fine.", file="prompts/team/N.md").parent
    site.mount()
    assert site.read("ada") == "Fine.\n"
    folder.rename(site.home / "moved")
    folder.symlink_to(secret.parent)
    assert_withheld(site)


@pytest.mark.parametrize("path", ["../../outside/N.md", "{secret}", "~/outside/N.md", "link.md",
                                  "../prompts-old/N.md", "second.md"])
def test_a_file_in_a_root_includes_nothing_from_outside(site, secret, path):
    give_rule(site, f"<!-- include: {path.format(secret=secret)} -->")
    site.write("prompts-old/N.md", "SECRET")
    site.write("prompts/second.md", f"<!-- include: {secret} -->")
    (site.home / "prompts/link.md").symlink_to(secret)
    site.mount()
    assert_withheld(site)


def test_a_link_into_a_root_does_not_free_its_includes(site, secret):
    (site.home / "link.md").symlink_to(site.write("prompts/a.md", f"<!-- include: {secret} -->"))
    site.rules({"always:always": "link.md"})
    site.mount()
    assert_withheld(site)


def test_the_owner_may_point_a_rule_anywhere(site, secret):
    path = site.write("../outside/top.md", "<!-- include: N.md -->")
    site.mount()
    (site.mnt / "rules/always:always").write_text(f"{path}\n")
    assert site.read("ada") == "SECRET\n"


def test_a_root_or_a_workspace_may_itself_be_a_link(site):
    site.write("../store/prompts/a.md", "Rule.")
    site.write("../store/ada/N.md", "Notes.")
    (site.home / "prompts").rmdir()
    (site.home / "prompts").symlink_to("../store/prompts")
    (site.home / "ws").mkdir()
    (site.home / "ws/ada").symlink_to("../../store/ada")
    site.settings(workspace="ws/{agent}", layout=give_layout(site, ["rules", NOTES]))
    site.rules({"always:always": "prompts/a.md"})
    assert site.run("render", "ada").stdout == "Rule.\n\n## N.md\n\nNotes.\n"


@pytest.mark.parametrize("target", ["../../../outside/N.md", "../bo/N.md", "../ada2/N.md",
                                    "../../prompts/N.md"])
@pytest.mark.parametrize("reader", ["layout", "own rule", "another agent's rule"])
def test_a_workspace_file_cannot_link_out_of_its_workspace(site, secret, target, reader):
    layout = give_layout(site, [NOTES if reader == "layout" else "rules"])
    workspace = give_workspace(site, {"N.md": "Fine.", "../bo/N.md": "SECRET",
                                      "../ada2/N.md": "SECRET"}, layout=layout)
    site.write("prompts/N.md", "SECRET")
    site.rules({"always:always": "ws/ada/N.md"})
    agent = "cy" if "another" in reader else "ada"
    site.mount()
    assert "Fine." in site.read(agent)
    relink(workspace / "N.md", target)
    assert_withheld(site, agent)
    assert "outside the workspace" in problems_of(site)


def test_a_link_within_a_workspace_is_followed(site):
    workspace = give_workspace(site, {"notes/real.md": "Real."}, layout=give_layout(site, [NOTES]))
    (workspace / "N.md").symlink_to(workspace / "notes/real.md")
    assert site.run("render", "ada").stdout == "## N.md\n\nReal.\n"


def test_a_layout_cannot_name_a_file_above_the_workspace(site, secret):
    give_workspace(site, {}, layout=give_layout(site, [{**NOTES, "file": "../../../outside/N.md"}]))
    site.mount()
    assert_withheld(site)


def test_a_registry_that_links_out_of_the_workspace_is_not_read(site):
    workspace = give_workspace(site, {"p.md": "Project."})
    (workspace / "MEMORY.md").symlink_to(site.write("other.md", REGISTRY_HEAD + "|Atlas|p.md|"))
    prompt = site.run("render", "ada", "--message", "Atlas").stdout
    assert "MEMORY.md is unusable" in prompt and "Project." not in prompt


@pytest.mark.parametrize("agent", ["..", "../bo", ".", "a/b", ""])
def test_an_agent_id_cannot_steer_the_workspace_path(site, agent):
    give_workspace(site, {"../N.md": "SECRET"}, layout=give_layout(site, [NOTES]))
    done = site.run("render", agent, status=None)
    assert done.returncode and not done.stdout


def test_a_link_that_flips_during_reads_never_leaks(site, secret):
    workspace = give_workspace(site, {"real.md": "Fine."}, layout=give_layout(site, [NOTES]))
    relink(workspace / "N.md", "real.md")
    site.mount()
    done = threading.Event()

    def flip():
        while not done.wait(0.0005):
            relink(workspace / "N.md", secret)
            done.wait(0.0005)
            relink(workspace / "N.md", "real.md")

    flipper = threading.Thread(target=flip)
    flipper.start()
    try:
        seen, reads = set(), 0
        while reads < 2000 or len(seen) < 2:
            seen.add(site.read("ada"))
            reads += 1
    finally:
        done.set()
        flipper.join()
    assert "SECRET" not in "".join(seen)


@pytest.mark.parametrize("kind", ["fifo", "folder", "socket", "device", "mount", "link loop"])
def test_only_regular_files_off_our_mount_are_read(site, kind):
    path = site.home / "odd"
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "folder":
        path.mkdir()
    elif kind == "socket":
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(path))
    else:
        path.symlink_to({"device": "/dev/zero", "mount": site.mnt / "ada/SYSTEM.md",
                         "link loop": "odd"}[kind])
    site.write("top.md", "<!-- include: odd -->")
    site.rules({"agent-id:ada": "odd", "agent-id:bo": "top.md"})
    site.mount()
    for agent in ("ada", "bo"):
        prompt = site.command(["cat", site.mnt / agent / "SYSTEM.md"], timeout=20).stdout
        assert prompt.startswith("[prismfacet: odd is unusable")
        assert site.run("render", agent).stdout == prompt
