"""Who changed which rule, and taking it back: rules log, undo, import and --dry-run."""

import os
import pwd
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import wait_until

A, B, C = (f"prompts/{name}.md" for name in "abc")
START = {"always:always": A, "role:dev": [B, C], "mention:a/b": C}


@pytest.fixture(autouse=True)
def home(site):
    for name in "abc":
        site.write(f"prompts/{name}.md", name.upper())
    site.rules(START)
    site.ego(ada={"role": "dev"}, bo={"role": "ops"})


def add(site, key, file, *options, **more):
    return site.run("rules", "add", "--router=role", "--key", key, "--file", site.home / file,
                    *options, **more)


def entries(site, *options):
    return site.json("rules", "log", *options)["entries"]


def test_the_log_covers_shell_command_and_outside_edits(site):
    site.mount()
    site.sh(f"echo {A} > rules/role:ops")
    add(site, "ops", B)
    site.rules(START)
    site.read("bo")
    shell, command, outside = entries(site)
    assert [entry["changes"] for entry in (shell, command, outside)] == [
        [{"rule": "role:ops", "before": before, "after": after}]
        for before, after in [(None, [A]), ([A], [B]), ([B], None)]]
    assert shell["who"] == command["who"] == pwd.getpwuid(os.geteuid()).pw_name
    assert (shell["via"], command["via"]) == ("mount (bash)", "cli")
    assert "outside" in outside["via"] and outside["who"] is None
    assert entries(site, "--limit=1") == [outside]
    assert f"changed role:ops -> {B} (was {A})" in site.run("rules", "log").stdout


def test_an_edit_made_while_nothing_ran_is_logged_and_can_be_undone(site):
    site.run("render", "ada")
    site.rules({})
    site.run("rules", "undo")
    assert site.stored_rules() == START and len(entries(site)) == 2


def test_refusals_and_changes_that_change_nothing_are_not_logged(site):
    site.mount()
    site.sh(f"printf '{A}\\nprompts/gone.md\\n' > rules/role:dev", status=1)
    site.sh(f"echo {A} > rules/always:always")
    add(site, "dev", "prompts/gone.md", status=1)
    site.write("rules.json", "\n" + (site.home / "rules.json").read_text())
    assert entries(site) == []
    assert "nothing to undo" in site.run("rules", "undo", status=1).stderr


@pytest.mark.parametrize("script", [
    "rm rules/*", "find rules -type f -delete", "mv rules/role:dev rules/role:ops",
    "mv rules/role:dev rules/always:always", "sed -i s/b.md/a.md/ rules/role:dev",
    f"printf '%s\\n' {C} {B} {A} > rules/role:dev",
])
def test_one_shell_command_is_taken_back_with_one_undo(site, script):
    site.mount()
    before = site.read("ada")
    site.sh(script)
    assert site.read("ada") != before
    site.run("rules", "undo")
    assert site.stored_rules() == START and site.read("ada") == before


def test_removing_hundreds_of_rules_is_one_change(site):
    rules = {f"role:r{i}": A for i in range(300)}
    site.rules(rules)
    site.mount()
    site.sh("rm rules/*")
    assert "280 more" in site.run("rules", "undo").stdout
    assert site.stored_rules() == rules


def test_undo_steps_further_back_each_time_and_to_goes_either_way(site):
    states = [START]
    for key in "xyz":
        add(site, key, A)
        states.append(site.stored_rules())
    for state in reversed(states[:-1]):
        site.run("rules", "undo")
        assert site.stored_rules() == state
    site.run("rules", "undo", status=1)
    for number in (3, 0, 2):
        site.run("rules", "undo", "--to", number)
        assert site.stored_rules() == states[number]
    site.run("rules", "undo")
    assert site.stored_rules() == START


def test_undo_after_a_new_change_does_not_revive_an_undone_one(site):
    add(site, "x", A)
    add(site, "y", A)
    site.run("rules", "undo")
    add(site, "z", A)
    for expected in ({**START, "role:x": A}, START):
        site.run("rules", "undo")
        assert site.stored_rules() == expected


@pytest.mark.parametrize("number, status", [("9", 1), ("-1", 2), ("one", 2), ("9" * 30, 2)])
def test_undo_refuses_a_change_that_does_not_exist(site, number, status):
    add(site, "x", A)
    assert "--to" in site.run("rules", "undo", f"--to={number}", status=status).stderr
    assert "role:x" in site.stored_rules()


def test_undo_never_overwrites_a_broken_rules_file(site):
    add(site, "x", A)
    path = site.write("rules.json", '{"half": ')
    site.run("rules", "undo", status=1)
    assert path.read_text() == '{"half": '


def test_an_import_merges_in_one_step(site):
    many = {"role:dev": A, **{f"agent-id:a{i}": [B, C] for i in range(2000)}}
    site.run("rules", "import", site.write("many.json", many))
    assert site.stored_rules() == {**START, **many}
    (entry,) = entries(site)
    assert len(entry["changes"]) == 2001 and "import" in entry["via"]
    site.run("rules", "undo")
    assert site.stored_rules() == START


@pytest.mark.parametrize("bad, reason", [
    ({"role:z": "prompts/gone.md"}, "role:z: prompts/gone.md"), ({"rol:z": A}, 'mean "role"'),
    ({"plain": A}, "plain"), ({"role:z": 7}, "many.json:1:"), ({"role:z": "prompts"}, "folder"),
])
def test_one_bad_rule_stops_the_whole_import(site, bad, reason):
    path = site.write("many.json", {"role:fine": A, **bad})
    assert reason in site.run("rules", "import", path, status=1).stderr
    assert site.stored_rules() == START and entries(site) == []


def test_a_dry_run_shows_a_diff_for_each_affected_agent_and_changes_nothing(site):
    def preview(*command):
        agents = site.json("rules", *command, "--dry-run")["agents"]
        return {each["agent"]: [line for line in each["diff"].splitlines()[2:]
                                if line[0] in "+-" and line[1:]] for each in agents}

    add(site, "ops", B)
    before = (site.home / "rules.json").read_bytes()
    assert preview("add", "--router=role", "--key=ops", "--file", site.home / C) == {
        "bo": ["-B", "+C"]}
    assert preview("remove", "--router=always", "--key=always") == {"ada": ["-A"], "bo": ["-A"]}
    assert preview("import", site.write("new.json", {"agent-id:cy": C})) == {"cy": ["+C"]}
    assert preview("undo") == {"bo": ["-B"]}
    assert (site.home / "rules.json").read_bytes() == before and len(entries(site)) == 1
    assert site.json("log", "bo")["records"] == []


def test_a_corrupt_journal_is_set_aside_and_rules_can_still_change(site):
    add(site, "x", A)
    for path in site.state.glob("journal.db*"):
        path.write_bytes(b"not a database" * 500)
    add(site, "y", B)
    site.run("rules", "undo")
    assert site.stored_rules() == {**START, "role:x": A}
    assert "set aside" in site.run("render", "ada").stderr


def test_a_change_on_the_mount_keeps_its_author_through_a_crash(site):
    site.mount()
    site.sh(f"echo {A} > rules/role:x; echo {B} >> rules/role:x")
    site.kill()
    assert [entry["via"] for entry in entries(site)] == ["mount (bash)"] * 2
    site.run("rules", "undo")
    assert site.stored_rules() == {**START, "role:x": A}


def test_a_journal_that_is_lost_under_the_daemon_gets_all_the_rules_again(site):
    def rules_on_record():
        with closing(sqlite3.connect(f"file:{site.state}/journal.db?mode=ro", uri=True)) as db:
            return db.execute("SELECT count(*) FROM rules").fetchone()[0]

    site.mount()
    site.state.rename(site.folder / "lost")
    shutil.rmtree(site.folder / "lost")
    site.sh(f"echo {A} > rules/role:x")
    site.status()
    wait_until(lambda: rules_on_record() == len(START) + 1)
    site.unmount()
    site.write("rules.json", "{")
    assert site.run("render", "ada").stdout == "A\n\nB\n\nC\n"


def test_a_change_that_a_locked_journal_missed_is_logged_as_an_outside_edit(site):
    site.mount()
    with closing(sqlite3.connect(site.state / "journal.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        site.sh(f"echo {A} > rules/role:x")
    site.sh(f"echo {B} > rules/role:y")
    changed = [change["rule"] for entry in entries(site) for change in entry["changes"]]
    assert sorted(changed) == ["role:x", "role:y"]
    site.run("rules", "undo", "--to", "0")
    assert site.stored_rules() == START
