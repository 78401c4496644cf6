"""The commands that set a home up and change its rules, and what they say about a broken one."""

import json
import re

import pytest
from harness import PROGRAM
from smallhome import RULES, furnish, is_marker, problems

ADD = ["rules", "add", "--router", "role", "--key", "developer", "--file"]


@pytest.fixture(autouse=True)
def furnished(site):
    furnish(site)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_makes_a_working_home_and_overwrites_nothing(site):
    home = site.folder / "new, odd é/home"
    site.env["PRISMFACET_HOME"] = str(home)
    site.write(home / "prompts/dev.md", "My own text.")
    site.run("init")
    site.run("check")
    site.mount()
    assert "My own text." in site.read("ada")
    assert site.json("status")["home"] == str(home)
    site.sh("rm rules/role:developer")
    before = snapshot(home)
    site.run("init")
    assert snapshot(home) == before


@pytest.mark.parametrize("command", [
    ["mount", "mnt"], ["render", "ada"], ["rules", "list"], [*ADD, "home/prompts/a.md"], ["check"],
], ids=" ".join)
def test_only_init_creates_a_home(site, command):
    done = site.run(*command, "--home", "typo", status=1)
    assert "prismfacet init" in done.stdout + done.stderr
    assert not (site.folder / "typo").exists()


def test_the_folders_come_from_flags_then_our_variables_then_xdg(site):
    site.env.update(XDG_CONFIG_HOME=f"{site.folder}/config", XDG_STATE_HOME=f"{site.folder}/var")
    site.sh("cp -r home other; echo Other > other/prompts/a.md", cwd=site.folder)
    for words in "--home other render ada", "render --home=other ada", "render ada --home other/":
        assert site.run(*words.split(), "--state", "own").stdout == "Other\n"
    assert not site.state.exists()
    assert site.run("render", "ada").stdout == "A\n"

    del site.env["PRISMFACET_HOME"], site.env["PRISMFACET_STATE"]
    assert site.json("init")["home"] == f"{site.folder}/config/prismfacet"
    site.run("render", "ada")
    site.run("render", "ada", "--home", "other")
    states = [*(site.folder / "var/prismfacet").iterdir(), site.state, site.folder / "own"]
    assert [state.stat().st_mode & 0o777 for state in states] == [0o700] * 4


@pytest.mark.parametrize("program", ["prismfacet rules", "prompt-rules"])
def test_the_rules_verbs_change_a_running_mount(site, program):
    def rules(words, status=0):
        return site.sh(f"{program} {words}", cwd=site.home / "prompts", status=status).stdout

    site.mount()
    assert "prompts/a.md" in rules("add --router role --key developer --file b.md")
    rules("add --router role --key developer --file ../prompts/c.md --append")
    assert site.read("ada") == "B\n\nC\n"
    assert re.search(r"role:developer\s+prompts/b.md\W+prompts/c.md", rules("list"))
    assert re.search(r"role:developer.*B\n\nC\n", rules("test --agent ada"), re.S)
    assert "prompts/c.md" in rules("remove --router role --key developer")
    assert (site.read("ada"), site.stored_rules()) == ("", {})
    rules("remove --router role --key developer", status=1)


def test_a_file_is_stored_relative_only_inside_the_home(site):
    outside = site.write(site.folder / "home2/x.md", "X")
    (site.folder / "link").symlink_to("home")
    for given, stored in [(site.home / "prompts/b.md", "prompts/b.md"), ("home2/x.md", outside),
                          ("~/home/prompts/c.md", "prompts/c.md")]:
        for home in "home", "link":
            site.run(*ADD, given, "--home", home)
            assert site.stored_rules() == {"role:developer": str(stored)}


@pytest.mark.parametrize("router, key, file, reason", [
    ("role", "developer", "typo.md", "no such file"),
    ("role", "developer", ".", "folder"),
    ("rol", "developer", "b.md", 'did you mean "role"'),
    ("role:developer", "x", "b.md", "colon"),
    ("role", "a\nb", "b.md", "control character"),
    ("role", "k" * 300, "b.md", "255"),
], ids=lambda text: text[:14])
def test_a_wrong_rule_is_refused_with_its_reason(site, router, key, file, reason):
    done = site.run("rules", "add", "--router", router, "--key", key, "--file", file,
                    cwd=site.home / "prompts", status=1)
    assert reason in done.stderr and not done.stdout
    assert site.stored_rules() == RULES


def test_a_dry_run_shows_whose_prompt_would_change_and_changes_nothing(site):
    before = snapshot(site.home)
    shown = site.run(*ADD, "home/prompts/b.md", "--dry-run").stdout
    assert "ada" in shown and "\n-A\n+B\n" in shown and "bob" not in shown
    assert snapshot(site.home) == before


@pytest.mark.parametrize("words, hint", [
    ("mout", 'did you mean "mount"'), ("rules", "verb"), ("rules lst", 'did you mean "rules list"'),
    ("render", "AGENT"), ("render ada bob", "AGENT"), ("render ada --hom3 x", "--home"),
    ("render ada --home", "needs a value"), ("render ada --append", "--append"),
    ("rules add --router role --key x", "--file"), ("rules remove --router role", "--key"),
    ("rules test", "--agent"), ("mount a b", "DIR"), ("init extra", "no argument"), ("-x", "-x"),
])
def test_wrong_usage_exits_2_with_a_hint(site, words, hint):
    done = site.run(*words.split(), status=2)
    assert hint in done.stderr and not done.stdout


@pytest.mark.parametrize("words, end", [
    ("grep", 'unknown command "grep"'), ("check --colour", "unknown option --colour"),
    ("check --json=1", "--json takes no value"), ("trial stpo", 'did you mean "trial stop"?'),
    ("agents ste", 'did you mean "agents set"?'), ("trial x", '"trial start" or "trial stop"'),
    ("rules reload", 'did you mean "rules reload-routers"?'),
])
def test_a_name_is_suggested_only_when_it_is_close(site, words, end):
    assert site.run(*words.split(), status=2).stderr.endswith(f"{end} (see prismfacet --help)\n")


def test_two_word_commands_have_help_and_completions(site):
    group = site.run("trial", "--help").stdout
    assert "trial promote NAME" in group and "rules" not in group.partition("OPTION ")[0]
    assert "agents set AGENT" in site.run("agents", "--help").stdout
    assert "--percent" in site.run("help", "trial", "set").stdout
    site.write("trials/terse/trial.json", {})
    for typed, offers in [("trial st", "start stop"), ("trial stop ", "terse"), ("agents ", "set"),
                          ("trial start ", ""), ("agents set ", "ada bob"),
                          ("agents set ada ", ""),
                          ("trial set x --p", "--percent"), ("trial set x --agents b", "bob")]:
        assert site.run("--complete", *typed.split(" ")).stdout.split() == offers.split(), typed


def test_help_and_version_need_no_home(site):
    site.env["PRISMFACET_HOME"] = "typo"
    assert re.fullmatch(r"prismfacet \d+\.\d+\.\d+\n", site.run("--version").stdout)
    overview = site.run("--help").stdout
    assert all(word in overview for word in ("init", "unmount", "status", "render", "rules add"))
    assert "--append" in site.command(["prompt-rules", "add", "--help"]).stdout
    assert "reload-routers" in site.command(["prompt-rules", "--help"]).stdout
    site.run(status=2)


@pytest.mark.parametrize("agent", ["rules", ".hidden", "a/b", "..", "a\tb", ""])
def test_a_name_that_is_no_agent_is_not_rendered(site, agent):
    done = site.run("render", agent, status=None)
    assert done.returncode in (1, 2) and done.stderr and not done.stdout


def test_output_that_cannot_be_written_is_a_failure(site):
    site.sh(f"{PROGRAM} render ada > /dev/full", cwd=site.folder, status=1)


BROKEN = [
    ("rules.json", '{\n  "role:developer": "prompts/b.md",\n}', "3:1"),
    ("rules.json", '{\n  "role:developer": 7\n}', "2:"),
    ("rules.json", '{\n  "role:developer": ["prompts/b.md", null]\n}', "2:"),
    ("rules.json", '{\n  "developer": "prompts/b.md"\n}', "2:3"),
    ("rules.json", '{"role:a": "x",\n "role:a": "y"}', "2:2"),
    ("rules.json", '{"role:a": "x\\u0000y"}', "1:"),
    ("rules.json", "{}\n<<<<<<< HEAD", "2:1"),
    ("rules.json", "[]", "1:1"),
    ("rules.json", "", "1:1"),
    ("rules.json", "[" * 100_000, "1:"),
    ("prismfacet.json", '{"ego": "ego.json"\n "order": []}', "2:2"),
    ("prismfacet.json", '{\n  "seperator": ""}', '2:3: .*did you mean "separator"'),
    ("prismfacet.json", '{"agents": {"ada": {"maxchars": 1}}}', '1:21: .*"maxChars"'),
    ("prismfacet.json", '{"maxChars": "many"}', "1:.*maxChars"),
    ("prismfacet.json", '{"maxFileChars": -1}', "1:.*maxFileChars"),
    ("prismfacet.json", '{"historyWindow": 1.5}', "1:.*historyWindow"),
    ("prismfacet.json", '{"contextFields": ["role"]}', "1:.*clashes"),
]


@pytest.mark.parametrize("name, text, place", BROKEN, ids=lambda text: text[:24])
def test_broken_json_is_located_and_never_overwritten(site, name, text, place):
    path = site.write(name, text)
    for command in ["render", "ada"], ["mount", site.mnt], [*ADD, "home/prompts/b.md"]:
        done = site.run(*command, status=1)
        assert re.search(f"{name}:{place}", done.stderr) and not done.stdout
    assert re.search(f"{name}:{place}", site.run("check", status=1).stdout)
    assert path.read_text() == text


@pytest.mark.parametrize("name", ["rules.json", "prismfacet.json", "ego.json"])
def test_the_last_good_version_stays_in_force_across_a_restart(site, name):
    site.mount()
    good = (site.home / name).read_text()
    site.write(name, "{\n  oops")
    for _ in range(2):
        assert site.read("ada") == "A\n"
        assert f"{name}:2:3" in problems(site)
        assert f"{name}:2:3" in site.run("status", status=1).stdout
        site.kill()
        site.mount()
    rendered = site.run("render", "ada")
    assert rendered.stdout == "A\n" and f"{name}:2:3" in rendered.stderr
    site.write(name, good)
    assert (site.read("ada"), problems(site)) == ("A\n", "")


def test_a_broken_rules_file_refuses_changes_through_the_mount(site):
    site.mount()
    path = site.write("rules.json", json.dumps(RULES)[:-1])
    before = path.read_bytes()
    for change in "echo prompts/b.md > rules/role:new", "rm rules/*", "mv rules/* rules/role:new":
        site.sh(change, status=1)
    assert site.errors().count("rules.json:1:") == 3
    assert path.read_bytes() == before


def test_a_deleted_rules_file_does_not_empty_the_prompts(site):
    site.mount()
    (site.home / "rules.json").unlink()
    assert site.read("ada") == "A\n" and "rules.json" in problems(site)
    site.rules({})
    assert (site.read("ada"), problems(site)) == ("", "")


def test_a_broken_ego_file_with_no_good_version_leaves_markers(site):
    site.write("ego.json", "{")
    site.mount()
    assert all(map(is_marker, site.read("ada").split("\n\n")))
    assert "ego.json:1:2" in problems(site)


def test_the_files_of_a_home_can_be_moved_by_settings(site):
    site.write("../elsewhere/my rules.json", {"role:developer": "prompts/b.md"})
    site.settings(rulesFile="~/elsewhere/my rules.json", separator=" | ")
    site.run(*ADD, "home/prompts/c.md", "--append")
    assert site.run("render", "ada").stdout == "B | C\n"
    assert site.stored_rules() == RULES
