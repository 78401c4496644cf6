"""Who may do what in a mount, tried under real uids that have no accounts."""

import json

import pytest
from harness import PROGRAM
from machine import throwaway_machine

GROUP = 64100
SHARED = "Shared text.\n"
SECRET = "The owner's own project."


class User:
    def __init__(self, site, uid, groups):
        self.site = site
        self.identity = {"user": uid, "group": uid, "extra_groups": groups}

    def sh(self, script, status=0):
        """Runs a script with $M as the mount."""
        env = {"PATH": "/usr/bin:/bin", "M": str(self.site.mnt)}
        return self.site.sh(script, status=status, cwd="/", env=env, **self.identity)

    def read(self, path):
        return self.sh(f"cat $M/{path}").stdout

    def list(self, path):
        return self.sh(f"ls $M/{path}").stdout.split()

    def is_denied(self, script):
        done = self.sh(script, status=None)
        refused = "Permission denied" in done.stderr or "not permitted" in done.stderr
        return done.returncode != 0 and refused and done.stdout == ""

    def say(self, session, message):
        self.sh(f"echo {message} > $M/ada/sessions/{session}/message")
        return self.read(f"ada/sessions/{session}/SYSTEM.md")


@pytest.fixture
def site(site):
    site.folder.chmod(0o755)
    site.write("prompts/shared.md", SHARED)
    site.write("prompts/deploy.md", "How to deploy.")
    site.rules({"always:always": "prompts/shared.md", "mention:deploy": "prompts/deploy.md"})
    return site


@pytest.fixture
def member(site):
    site.mount("--allow-group", str(GROUP))
    return User(site, 64001, [GROUP])


@pytest.fixture
def colleague(site):
    return User(site, 64002, [GROUP])


def assert_locked_out(user):
    # The owner goes first, so that the kernel has all of it in its caches.
    user.site.turn("ada", "own", "Hello")
    user.site.sh("cat ada/SYSTEM.md rules/* .prismfacet/errors ada/prompts/*")
    for script in ("ls $M", "stat $M/ada", "cat $M/ada/SYSTEM.md", "cat $M/rules/always:always",
                   "cat $M/.prismfacet/errors", "cat $M/ada/sessions/own/SYSTEM.md",
                   "cat $M/ada/prompts/own.jsonl", "echo hi > $M/ada/sessions/new/message",
                   "echo prompts/deploy.md > $M/rules/always:always",
                   "echo > $M/.prismfacet/reload", f"ls {user.site.state}"):
        assert user.is_denied(script), script


@pytest.mark.root
def test_the_default_mount_is_private_even_from_the_owners_group(site):
    site.mount()
    assert_locked_out(User(site, 64001, [site.mnt.stat().st_gid]))


@pytest.mark.root
def test_a_user_outside_the_group_can_do_nothing(site, member):
    assert member.read("ada/SYSTEM.md") == SHARED
    assert_locked_out(User(site, 64003, []))


@pytest.mark.root
def test_a_member_reads_prompts_and_uses_their_own_sessions(site, member):
    assert member.list("rules") == ["always:always", "mention:deploy"]
    assert json.loads(member.read("ada/build.json"))["compiledText"] == SHARED
    assert "prompts/shared.md" in member.read("ada/explain.txt")
    prompt = member.say("mine", "deploy now")
    assert prompt == f"{SHARED}\nHow to deploy.\n"
    assert json.loads(member.read("ada/prompts/mine.jsonl"))["compiledText"] == prompt
    member.sh("rm -rf $M/ada/sessions/mine")
    assert member.list("ada/sessions") == []


@pytest.mark.root
def test_a_member_cannot_change_rules_or_routers(site, member):
    before = site.stored_rules()
    for script in ("echo prompts/deploy.md > always:always", "truncate -s 0 always:always",
                   "echo prompts/deploy.md >> always:always", "rm -f always:always",
                   "echo prompts/deploy.md > agent-id:ada", "mv always:always agent-id:ada",
                   "sed -i s/shared/deploy/ always:always", "touch .draft", "chmod 777 .",
                   "chmod 666 always:always", "echo > ../.prismfacet/reload"):
        assert member.is_denied(f"cd $M/rules; {script}"), script
    assert site.stored_rules() == before


@pytest.mark.root
@pytest.mark.parametrize("writer", ["owner", "colleague"])
def test_a_member_cannot_read_change_or_end_anothers_session(site, member, colleague, writer):
    other = colleague if writer == "colleague" else User(site, 0, [])
    prompt = other.say("theirs", "deploy")
    folder = "$M/ada/sessions/theirs"
    for name in ("SYSTEM.md", "message", "explain.txt", "build.json"):
        other.sh(f"cat {folder}/{name}")
        assert member.is_denied(f"cat {folder}/{name}"), name
    for script in (f"ls {folder}", f"echo hi > {folder}/message", f"echo hi >> {folder}/message",
                   f"echo {{}} > {folder}/turn.json", f"rm {folder}/message", f"rmdir {folder}",
                   f"cat <> {folder}/message"):
        assert member.is_denied(script), script
    assert member.list("ada/sessions") == []
    assert other.read("ada/sessions/theirs/SYSTEM.md") == prompt


@pytest.mark.root
def test_a_member_sees_only_their_own_records_and_the_owner_sees_all(site, member, colleague):
    prompt = colleague.say("theirs", "deploy")
    site.turn("ada", "owners", "deploy")
    member.say("mine", "hello")
    assert member.list("ada/prompts") == ["mine.jsonl"]
    for session in ("theirs", "owners"):
        assert json.loads(site.read("ada", f"prompts/{session}.jsonl"))["compiledText"] == prompt
        assert member.sh(f"cat $M/ada/prompts/{session}.jsonl", status=1).stdout == ""
    assert site.read("ada", "sessions/theirs/message") == "deploy\n"
    for path in ("$M/ada/history.jsonl", "$M/.prismfacet/status.json", site.state / "history.db"):
        assert member.is_denied(f"cat {path}"), path


@pytest.mark.root
def test_taking_the_id_of_an_ended_session_gives_none_of_its_records(site, member):
    site.turn("ada", "reused", "deploy")
    site.sh("rm -r ada/sessions/reused")
    member.say("reused", "hello")
    assert len(site.read("ada", "prompts/reused.jsonl").splitlines()) == 2
    assert json.loads(member.read("ada/prompts/reused.jsonl"))["compiledText"] == SHARED


@pytest.mark.root
def test_a_member_sees_only_their_own_refusals(site, member, colleague):
    site.sh("echo prompts/owners-typo.md > rules/agent-id:ada", status=1)
    for user, session in ((member, "mine"), (colleague, "theirs")):
        user.sh(f"echo '{{' | cat > $M/ada/sessions/{session}/turn.json", status=1)
    assert all(word in site.errors() for word in ("owners-typo", "/mine/", "/theirs/"))
    [line] = member.read(".prismfacet/errors").splitlines()
    assert "/mine/" in line


@pytest.mark.root
def test_only_the_owner_names_a_workspace_in_a_turn(site, member):
    site.write("private/MEMORY.md", "| Project | File |\n|---|---|\n| Atlas | atlas.md |\n")
    workspace = site.write("private/atlas.md", SECRET).parent
    turn = {"message": "Atlas", "workspace": str(workspace)}
    assert SECRET in site.turn("ada", "owners", turn)
    member.say("mine", "hello")
    assert member.is_denied(f"echo '{json.dumps(turn)}' | cat > $M/ada/sessions/mine/turn.json")
    assert member.sh("cat $M/ada/sessions/mine/SYSTEM.md", status=1).stdout == ""
    assert "only the owner names a workspace" in member.read(".prismfacet/errors")


@pytest.mark.root
@pytest.mark.once
def test_an_ordinary_owner_shares_with_a_group_once_fuse_conf_allows_it():
    with throwaway_machine() as machine:
        for name, group in (("gateway", None), ("member", "agents"), ("outsider", None)):
            machine.add_user(name, group)
        machine.sh(": > /etc/fuse.conf; install -d -o gateway /mnt/prismfacet")
        mount = f"{PROGRAM.resolve()} init; {PROGRAM.resolve()} mount --allow-group agents"
        assert "needs the line user_allow_other" in machine.sh(mount, "gateway", status=1).stderr
        machine.sh("echo user_allow_other > /etc/fuse.conf")
        machine.sh(mount, "gateway")
        read, remove = "cat /mnt/prismfacet/ada/SYSTEM.md", "rm /mnt/prismfacet/rules/always:always"
        assert machine.out(read, "member") == machine.out(read, "gateway") != ""
        assert "Permission denied" in machine.sh(read, "outsider", status=1).stderr
        assert "Permission denied" in machine.sh(remove, "member", status=1).stderr
        machine.sh(remove, "gateway")


def test_an_unknown_group_is_refused(site):
    done = site.run("mount", site.mnt, "--allow-group", "no-such-group", status=1)
    assert 'no group "no-such-group"' in done.stderr


def test_read_only_freezes_the_rules(site):
    before = (site.home / "rules.json").read_bytes()
    site.mount("--read-only")
    for script in ("echo prompts/deploy.md > always:always", "rm always:always",
                   "echo prompts/deploy.md >> always:always", "mv always:always agent-id:ada",
                   "echo prompts/deploy.md > agent-id:ada", "sed -i s/shared/deploy/ always:*"):
        done = site.sh(f"cd rules; {script}", status=None)
        assert done.returncode != 0 and "Read-only" in done.stderr, script
    assert (site.home / "rules.json").read_bytes() == before
    assert site.status()["readOnly"]


def test_read_only_serves_turns_and_outside_edits_from_a_home_that_it_cannot_write(site):
    site.home.chmod(0o555)
    site.mount("--read-only")
    assert "How to deploy." in site.turn("ada", "1", "deploy")
    site.rules({"always:always": "prompts/deploy.md"})
    assert site.read("ada") == "How to deploy.\n"
    assert site.status()["healthy"]
    site.home.chmod(0o755)
