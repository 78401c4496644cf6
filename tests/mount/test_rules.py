"""Changing rules with ordinary tools in rules/."""

import errno
import fcntl
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from smallhome import RULES, furnish, problems

VIM = "vim -u NONE -i NONE -N -es -c 'set backupskip= %s' -c \"r $new\" -c 1d -c wq $rule"


@pytest.fixture
def rules(site):
    furnish(site)
    return site.mount() / "rules"


def test_echo_cat_and_rm_change_a_prompt(site, rules):
    shown = site.sh("""
        echo prompts/b.md > rules/role:reviewer; cat bob/SYSTEM.md rules/role:reviewer
        rm rules/role:reviewer; cat bob/SYSTEM.md; ls rules""").stdout
    assert shown == "B\nprompts/b.md\nrole:developer\n"
    assert site.stored_rules() == RULES
    assert site.errors() == ""


# Each puts the text of the file $new in the place of the rule $rule.
WRITERS = {
    "echo": 'echo "$(cat $new)" > $rule',
    "printf": "printf '%s\\n' $(cat $new) > $rule",
    "cat": "cat $new > $rule",
    "tee": "tee $rule < $new",
    "dd": "dd bs=1 if=$new of=$rule",
    "cp": "cp $new $rule",
    "cp -a": "cp -a $new $rule",
    "mv from elsewhere": "mv $new $rule",
    "install": "install -m 644 $new $rule",
    "rename": "cp $new $rule.tmp; mv $rule.tmp $rule || { rm $rule.tmp; false; }",
    "sed -i": "sed -i -e \"1r $new\" -e d $rule",
    "vim": VIM % "",
    "vim by rename": VIM % "backupcopy=no",
    "vim in place": VIM % "backupcopy=yes",
    "node": "node -e 'fs.writeFileSync(process.argv[1], fs.readFileSync(0))' $rule < $new",
}


def write_with(site, writer, text):
    new = site.write("new", text)
    return site.sh(f"new={new} rule=rules/role:developer\n{WRITERS[writer]}", status=None)


@pytest.mark.parametrize("writer", WRITERS)
def test_any_tool_replaces_a_rule(site, rules, writer):
    done = write_with(site, writer, "prompts/c.md\nprompts/b.md\n")
    assert (done.returncode, done.stderr if writer != "dd" else "") == (0, "")
    assert site.read("ada") == "C\n\nB\n"
    assert site.stored_rules() == {"role:developer": ["prompts/c.md", "prompts/b.md"]}
    assert os.listdir(rules) == ["role:developer"]


@pytest.mark.parametrize("writer", WRITERS)
def test_any_tool_fails_on_a_wrong_path_and_keeps_the_rule(site, rules, writer):
    assert write_with(site, writer, "prompts/b.md\nprompts/typo.md\n").returncode != 0
    assert site.stored_rules() == RULES
    assert site.read("ada") == "A\n"
    assert (rules / "role:developer").read_text() == "prompts/a.md\n"
    assert "prompts/typo.md" in site.errors()


@pytest.mark.parametrize("script, reason", [
    ("echo prompts/typo.md > rules/role:developer", "prompts/typo.md: no such file"),
    ("echo prompts/typo.md >> rules/role:developer", "prompts/typo.md: no such file"),
    ("echo prompts/typo.md > rules/role:new", "prompts/typo.md: no such file"),
    ("echo prompts > rules/role:developer", "folder"),
    ("echo /dev/null > rules/role:developer", "not a regular file"),
    ("echo prompts/binary.md > rules/role:developer", "NUL"),
    ('echo "$PWD/bob/SYSTEM.md" > rules/role:developer', "PrismFacet mount"),
    (r"printf 'prompts/\xff.md\n' > rules/role:developer", "UTF-8"),
    (r"printf 'prompts/b.md\0junk\n' > rules/role:developer", "NUL"),
    ("head -c 2000000 /dev/zero | tr '\\0' x > rules/role:developer", "limit"),
    ("echo prompts/b.md > rules/rol:developer", 'did you mean "role"'),
    ("echo prompts/b.md > rules/developer", "colon"),
    ("echo prompts/b.md > rules/role:", "ROUTER:KEY"),
    ("echo prompts/b.md > rules/role:a%0Ab", "control character"),
    ("mv rules/role:developer rules/developer", "colon"),
    ("mv rules/role:developer rules/rol:developer", "unknown router"),
    ("echo text > ada/SYSTEM.md", "SYSTEM.md"),
])
def test_a_refusal_fails_the_command_and_leaves_its_reason(site, rules, script, reason):
    site.write("prompts/binary.md", b"\x7fELF\0")
    before = (site.home / "rules.json").read_bytes()
    assert site.sh(script, status=None).returncode != 0
    assert (site.home / "rules.json").read_bytes() == before
    assert os.listdir(rules) == ["role:developer"]
    assert site.read("ada") == "A\n"
    # The mode bits turn an ordinary user away from SYSTEM.md before the daemon hears of it.
    if reason != "SYSTEM.md" or os.geteuid() == 0:
        assert reason in site.errors()
        assert reason in site.run("status").stdout
    assert problems(site) == ""


def test_a_line_is_stored_before_write_returns_and_the_rest_at_close(site, rules):
    with open(rules / "role:developer", "wb", buffering=0) as rule:
        assert site.stored_rules() == RULES
        rule.write(b"prompts/b.md\nprompts/")
        assert site.stored_rules() == {"role:developer": "prompts/b.md"}
        rule.write(b"c.md")
        assert site.read("ada") == "B\n"
    assert site.read("ada") == "B\n\nC\n"


def test_a_last_close_that_waits_for_the_lock_keeps_no_reader_out(site, rules):
    lock = os.open(site.home, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with open(rules / "role:reviewer", "w") as rule:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=rule)
    child.communicate(b"prompts/b.md", timeout=60)
    assert site.read("ada") == "A\n"
    os.close(lock)
    wait_until(lambda: site.read("bob") == "B\n")


def test_a_wrong_last_line_fails_the_close(site, rules):
    with pytest.raises(OSError):
        (rules / "role:developer").write_text("prompts/b.md\nprompts/typo.md")
    assert site.stored_rules() == RULES


@pytest.mark.parametrize("flag", [os.O_TRUNC, os.O_APPEND])
def test_a_refusal_goes_back_to_the_open_and_fails_later_writes(site, rules, flag):
    fd = os.open(rules / "role:developer", os.O_WRONLY | flag)
    os.write(fd, b"prompts/b.md\n")
    for line in b"prompts/typo.md\n", b"prompts/c.md\n":
        with pytest.raises(OSError):
            os.write(fd, line)
    with pytest.raises(OSError):
        os.close(fd)
    assert site.stored_rules() == RULES
    assert len(site.errors().splitlines()) == 1


def test_a_refusal_does_not_take_back_what_another_writer_stored(site, rules):
    site.sh("""exec 3>> rules/role:developer
               echo prompts/b.md >&3
               echo prompts/c.md >> rules/role:developer
               ! echo prompts/typo.md >&3""")
    assert site.read("ada") == "A\n\nC\n"


@pytest.mark.parametrize("script", [
    ": > rules/role:developer", "truncate -s 0 rules/role:developer",
    "cp /dev/null rules/role:developer", "echo > rules/role:developer",
    "echo >> rules/role:developer", "touch rules/role:developer rules/role:new",
    "sed -i d rules/role:developer", "mkdir rules/role:new", "ln -s role:developer rules/role:new",
    "chmod 0 rules/role:developer", "mv rules/role:developer ada/",
])
def test_only_rm_deletes_and_only_a_path_creates(site, rules, script):
    site.sh(script, status=None)
    assert site.stored_rules() == RULES
    assert site.sh("ls -A rules; cat rules/*").stdout == "role:developer\nprompts/a.md\n"


def test_a_rule_is_rewritten_through_one_descriptor(site, rules):
    site.sh("echo prompts/b.md >> rules/role:developer")
    with open(rules / "role:developer", "r+") as rule:
        assert rule.read() == "prompts/a.md\nprompts/b.md\n"
        rule.seek(0)
        rule.write("prompts/c.md\n")
        rule.truncate()
    assert site.read("ada") == "C\n"


def test_mv_and_cp_between_rules(site, rules):
    site.sh("cp rules/role:developer rules/agent-id:eve; mv rules/role:{developer,reviewer}")
    assert [site.read(agent) for agent in ("ada", "bob", "eve")] == ["", "A\n", "A\n"]
    site.sh("""echo prompts/b.md > rules/role:developer; mv -n rules/role:{developer,reviewer} || :
               cat rules/role:developer >> rules/agent-id:eve""")
    assert [site.read(agent) for agent in ("ada", "bob", "eve")] == ["B\n", "A\n", "A\n\nB\n"]
    site.sh("mv rules/role:{developer,reviewer}")
    assert [site.read(agent) for agent in ("ada", "bob")] == ["", "B\n"]


@pytest.mark.parametrize("restore", [
    "cp ../backup/* rules", "cp -a ../backup/. rules", "tar -cC ../backup . | tar -xC rules",
    "rsync -a ../backup/ rules/", "rsync -a --inplace ../backup/ rules/",
    "echo prompts/a.md > rules/role:old; rsync -a --delete ../backup/ rules/",
])
def test_the_folder_is_backed_up_and_restored(site, rules, restore):
    wanted = {**RULES, "model:a/b": ["prompts/b.md", "prompts/c.md"], "role:x.tmp": "prompts/b.md"}
    site.rules(wanted)
    site.sh("cp -r rules ../backup; rm rules/*")
    assert site.stored_rules() == {}
    site.sh(restore)
    assert site.stored_rules() == wanted


@pytest.mark.parametrize("key, name", [
    ("openai/gpt", "openai%2Fgpt"), ("100%", "100%25"), ("a:b", "a:b"), ("a b", "a b"),
    ("北京", "北京"), ('"\\', '"\\'), ("%2F", "%252F"), ("/" * 200, "%2F" * 200),
], ids=lambda text: text[:12])
def test_any_key_has_a_file_name(site, rules, key, name):
    site.ego(ada={"role": key})
    (rules / f"role:{name}").write_text("prompts/b.md\n")
    assert site.stored_rules()[f"role:{key}"] == "prompts/b.md"
    assert sorted(os.listdir(rules)) == sorted(["role:developer", f"role:{name}"])
    assert site.read("ada") == "B\n"


@pytest.mark.parametrize("written", [
    b"prompts/b.md\r\n", b"\xef\xbb\xbfprompts/b.md\n", b"\n  prompts/b.md \n\n",
    "prompts/b.md\r\n".encode("utf-16"),
])
def test_line_ends_and_marks_are_no_part_of_a_path(site, rules, written):
    (rules / "role:developer").write_bytes(written)
    assert site.stored_rules() == {"role:developer": "prompts/b.md"}


def test_paths_start_at_the_home_the_root_or_a_tilde(site, rules):
    (site.folder / "own é.md").write_text("Own")
    with open(rules / "role:developer", "wb", buffering=0) as rule:
        for byte in f"~/own é.md\n{site.home}/prompts/b.md\n./prompts/../prompts/c.md\n".encode():
            rule.write(bytes([byte]))
    assert site.read("ada") == "Own\n\nB\n\nC\n"


@pytest.mark.parametrize("name", [
    ".hidden", "role:developer~", "role:developer.tmp", "role:developer.tmp.12", "sedAb12Cd",
])
def test_a_temporary_file_is_no_rule_until_it_is_renamed(site, rules, name):
    (rules / name).write_text("anything at all")
    assert (rules / name).read_text() == "anything at all"
    with pytest.raises(OSError):
        (rules / name).rename(rules / "role:developer")
    assert site.stored_rules() == RULES
    (rules / name).write_text("prompts/b.md")
    (rules / name).rename(rules / "role:developer")
    assert site.stored_rules() == {"role:developer": "prompts/b.md"}
    assert os.listdir(rules) == ["role:developer"]


def test_an_mkstemp_name_with_a_colon_is_no_rule(site, rules):
    fd, name = tempfile.mkstemp(prefix="role:developer", dir=rules)
    with open(fd, "w") as draft:
        draft.write("prompts/b.md\n")
    assert site.stored_rules() == RULES
    os.replace(name, rules / "role:developer")
    assert site.stored_rules() == {"role:developer": "prompts/b.md"}
    assert os.listdir(rules) == ["role:developer"]


def test_renaming_a_rule_to_a_temporary_name_copies_it(site, rules):
    shown = site.sh("mv rules/role:developer{,~}; cat rules/role:developer{,~} ada/SYSTEM.md")
    assert shown.stdout == "prompts/a.md\nprompts/a.md\nA\n"
    site.sh("sed -i.bak s/a.md/b.md/ rules/role:developer")
    assert site.stored_rules() == {"role:developer": "prompts/b.md"}


@pytest.mark.slow
def test_appends_from_the_mount_and_the_command_line_all_land(site, rules):
    paths = [[f"prompts/{writer}-{n}.md" for n in range(15)] for writer in range(6)]
    for path in sum(paths, []):
        site.write(path, path)
    forms = ["echo {} >> rules/role:reviewer"] * 4 + 2 * [
        "prompt-rules add --router role --key reviewer --append --file ../home/{}"]
    with ThreadPoolExecutor(len(forms)) as pool:
        list(pool.map(lambda form, own: site.sh("\n".join(map(form.format, own))), forms, paths))
    stored = site.stored_rules()["role:reviewer"]
    assert sorted(stored) == sorted(sum(paths, []))
    assert all([path for path in stored if path in own] == own for own in paths)
    assert site.read("bob").split() == stored


def test_rules_survive_a_restart_and_temporary_files_do_not(site, rules):
    site.sh("echo prompts/b.md >> rules/role:developer; echo x > rules/.draft")
    site.unmount()
    site.mount()
    assert site.sh("ls -A rules; cat ada/SYSTEM.md").stdout == "role:developer\nA\n\nB\n"


def test_the_rules_file_stays_sorted_and_keeps_its_mode_and_symlink(site, rules):
    real = site.write("dotfiles/rules.json", RULES, mode=0o640)
    site.sh("ln -sf dotfiles/rules.json rules.json", cwd=site.home)
    site.sh("echo prompts/b.md | tee rules/role:zed rules/always:always")
    assert (site.home / "rules.json").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(json.loads(real.read_text())) == ["always:always", "role:developer", "role:zed"]
    assert len(real.read_text().splitlines()) == 5
    assert os.listdir(real.parent) == ["rules.json"]


def test_an_outside_edit_wins_and_is_logged(site, rules):
    with open(rules / "role:reviewer", "w") as rule:
        site.rules({"always:always": "prompts/c.md"})
        rule.write("prompts/b.md\n")
    assert site.stored_rules() == {"always:always": "prompts/c.md", "role:reviewer": "prompts/b.md"}
    assert "outside edit" in site.run("rules", "log").stdout


def test_a_read_only_mount_freezes_the_rules(site):
    furnish(site)
    rule = site.mount("--read-only") / "rules/role:developer"
    for change in (lambda: rule.write_text("prompts/b.md\n"), rule.unlink,
                   lambda: rule.rename(rule.with_name("role:reviewer"))):
        with pytest.raises(OSError) as refusal:
            change()
        assert refusal.value.errno == errno.EROFS
    assert site.stored_rules() == RULES
    assert site.turn("ada", "chat", "Hello") == "A\n"
