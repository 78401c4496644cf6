"""Open files and folders on the mount behave as they do on any file system."""

import os

import pytest
from harness import PROGRAM, is_mounted
from smallhome import RULES, furnish
from stress import preload


@pytest.fixture
def rules(site):
    furnish(site)
    return site.mount() / "rules"


@pytest.mark.parametrize("mode", ["wb", "ab", "r+b"])
@pytest.mark.parametrize("text", [b"prompts/b.md\n", b"prompts/b.md", b"prompts/typo.md\n"])
def test_a_write_after_rm_does_not_bring_the_rule_back(site, rules, mode, text):
    with open(rules / "role:developer", mode, buffering=0) as rule:
        (rules / "role:developer").unlink()
        rule.write(text)
    assert site.stored_rules() == {}
    assert os.listdir(rules) == []


def test_a_write_after_a_command_removed_the_rule_is_refused(site, rules):
    site.sh("""exec 3>> rules/role:developer
               prismfacet rules remove --router role --key developer
               ! echo prompts/b.md >&3""")
    assert site.stored_rules() == {}
    assert "was removed" in site.errors()


def test_writers_follow_a_rename(site, rules):
    site.sh("""cd rules; echo prompts/c.md > role:reviewer
               exec 3>> role:developer 4>> role:reviewer
               mv role:developer role:reviewer
               echo prompts/b.md >&3; echo prompts/c.md >&4""")
    assert site.stored_rules() == {"role:reviewer": ["prompts/a.md", "prompts/b.md"]}


def test_a_temporary_file_that_is_renamed_while_open_keeps_its_later_writes(site, rules):
    (rules / ".first").touch()
    (rules / ".first").rename(rules / ".second")
    with open(rules / ".second", "ab", buffering=0) as file:
        (rules / ".second").rename(rules / ".third")
        file.write(b"prompts/b.md\n")
        (rules / ".third").rename(rules / "role:developer")
        file.write(b"prompts/c.md\n")
    assert site.stored_rules() == {"role:developer": ["prompts/b.md", "prompts/c.md"]}


@pytest.mark.parametrize("removal, left", [("rm ada/sessions/s/message", ["s"]),
                                           ("rm -r ada/sessions/s", [])])
def test_a_write_after_rm_does_not_bring_the_turn_back(site, rules, removal, left):
    site.turn("ada", "s", "First")
    with open(site.mnt / "ada/sessions/s/message", "wb", buffering=0) as message:
        site.sh(removal)
        message.write(b"Second")
    assert os.listdir(site.mnt / "ada/sessions") == left
    assert not (site.mnt / "ada/sessions/s/SYSTEM.md").exists()


def test_fsync_stores_a_rule_or_says_why_not(site, rules):
    rule = os.open(rules / "role:developer", os.O_WRONLY | os.O_APPEND)
    os.write(rule, b"prompts/b.md")
    os.fsync(rule)
    assert site.stored_rules() == {"role:developer": ["prompts/a.md", "prompts/b.md"]}
    os.write(rule, b"\nprompts/typo.md")
    for call in os.fsync, os.close:
        with pytest.raises(FileNotFoundError):
            call(rule)
    assert site.stored_rules() == RULES


def test_fsync_stores_a_turn(site, rules):
    with open(site.mnt / "ada/sessions/s/message", "wb", buffering=0) as message:
        message.write(b"Hello")
        os.fsync(message.fileno())
        assert site.read("ada", "sessions/s/SYSTEM.md") == "A\n"


def test_a_rewound_folder_shows_what_is_there_now(site, rules):
    folder = os.open(rules, os.O_RDONLY)
    try:
        assert os.listdir(folder) == ["role:developer"]
        site.sh("mv rules/role:{developer,reviewer}")
        assert os.listdir(folder) == ["role:reviewer"]
    finally:
        os.close(folder)


@pytest.mark.parametrize("name", ["role:developer", "role:new"])
def test_a_save_through_a_numbered_name_is_undone_in_one_step(site, rules, name):
    site.sh(f"""echo prompts/b.md > rules/{name}.2837461; mv rules/{name}{{.2837461,}}""")
    assert site.stored_rules() == {**RULES, name: "prompts/b.md"}
    site.run("rules", "undo")
    assert site.stored_rules() == RULES


def test_statx_is_answered_though_libfuse_drops_it(site):
    furnish(site)
    site.mount(wrapper=preload(site, "drop_statx.c"))
    assert site.sh("timeout -s KILL 5 stat -c '%s %W' ada/SYSTEM.md").stdout == "2 0\n"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_mount_started_with_closed_descriptors_stays_fresh(site, closed):
    furnish(site)
    site.sh(f"{PROGRAM} mount {site.mnt} {closed}", cwd=site.folder)
    try:
        for text in "One\n", "Two\n":
            site.write("prompts/a.md", text)
            assert site.read("ada") == text
        assert site.status()["problems"] == []
    finally:
        site.run("unmount", site.mnt)
    assert not is_mounted(site.mnt)
