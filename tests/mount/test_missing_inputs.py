"""An input that was in force, or that the settings name, never goes missing in silence."""

import json
import sqlite3

import pytest
from dropins import FILES, RED, drop_in, prepare, report
from harness import NODE24, wait_until
from smallhome import furnish, is_marker, problems, replace

DEMOTED = {"agent-scope": {"ada": {"role": "reviewer"}}}


@pytest.fixture(autouse=True)
def furnished(site):
    furnish(site)
    site.rules({"role:developer": "prompts/a.md", "role:reviewer": "prompts/b.md"})


def kept(site):
    """The last good answers in the state."""
    with sqlite3.connect(site.state / "journal.db") as db:
        return {key: bytes(value) for key, value in db.execute("SELECT key, value FROM kept")}


def assert_held(site, prompt, cause):
    """The prompt stays and the cause is a problem, in the daemon, after a restart and in check."""
    for _ in range(2):
        assert site.read("ada") == prompt and cause in problems(site)
        site.unmount()
        site.mount()
    assert cause in " ".join(site.json("check", status=1)["problems"])
    assert site.run("render", "ada").stdout == prompt


@pytest.mark.parametrize("script, cause", [
    ("rm ego.json", "ego.json: no such file"),
    ("sed -i s/agent-scope/agent_scope/ ego.json", 'not under "agent_scope"'),
    ("sed -i s/agent-scope/fleet/ ego.json", 'not under "fleet"'),
    ("sed -i s/ego.json/egos.json/ prismfacet.json", "egos.json: no such file"),
    ("rm prismfacet.json", "prismfacet.json: no such file"),
])
def test_roles_survive_a_missing_or_misnamed_input(site, script, cause):
    site.mount()
    site.sh(script, cwd=site.home)
    assert_held(site, "A\n", cause)


@pytest.mark.parametrize("name", ["ego.json", "prismfacet.json"])
def test_an_empty_object_removes_a_file_on_purpose(site, name):
    site.mount()
    site.write(name, {})
    assert (site.read("ada"), problems(site)) == ("", "")
    site.write("prismfacet.json", {})
    assert problems(site) == ""
    (site.home / name).unlink()
    assert (site.read("ada"), problems(site)) == ("", "")


@pytest.mark.parametrize("setting", ["ego", "rulesFile", "routersDir"])
def test_check_with_no_state_fails_on_a_missing_file_that_the_settings_name(site, setting):
    site.settings(**{setting: "renamed"})
    assert "renamed: no such f" in " ".join(site.json("check", status=1)["problems"])


def test_a_named_ego_file_that_was_never_there_leaves_a_marker(site):
    site.settings(ego="renamed.json", egoFields=["role"])
    assert is_marker(site.run("render", "ada").stdout)


def test_an_ego_file_of_another_programs_keys_is_sound(site):
    site.write("ego.json", {"version": 1, "shared": {"team": "maps"}})
    assert site.json("check")["problems"] == []


@pytest.mark.parametrize("broken", ["{", {"agent-scope": {"ada": {"role": 7}}}, None])
def test_the_last_good_ego_file_is_the_latest_good_save_read_or_not(site, broken):
    site.mount()
    assert site.read("ada") == "A\n"
    replace(site, "ego.json", DEMOTED)
    wait_until(lambda: b'"developer"' not in b"".join(kept(site).values()))
    if broken:
        replace(site, "ego.json", broken)
    else:
        (site.home / "ego.json").unlink()
    assert_held(site, "B\n", "ego.json")


def test_one_wrong_ego_entry_does_not_hold_back_the_last_good_form_of_the_others(site):
    site.mount()
    site.ego(ada={"role": "reviewer"}, bob={"role": 7})
    assert (site.read("ada"), site.read("bob")) == ("B\n", "B\n")
    site.write("ego.json", "{")
    assert_held(site, "B\n", "ego.json:1:")
    assert site.read("bob") == "B\n"


def test_the_last_good_ego_file_of_version_one_stays_in_force(site):
    site.run("check")
    ego = site.write("ego.json", "{")
    text = json.dumps({"agent-scope": {"ada": {"role": "reviewer"}, "bob": {"role": 7}}})
    with sqlite3.connect(site.state / "journal.db") as db:
        db.execute("DELETE FROM kept")
        db.executemany("INSERT INTO kept VALUES (NULL, ?, ?)",
                       [(f"input role {ego}", text.encode()), ("keys role bob", b"developer\n")])
    assert [site.run("render", agent).stdout for agent in ("ada", "bob")] == ["B\n", "A\n"]


@pytest.mark.parametrize("entry, warning", [
    ({"rol": "developer"}, 'did you mean "role"'),
    ({"role": "developer", "postion": "lead"}, 'did you mean "position"'),
    ({"job": "developer"}, 'none of "egoFields"'),
    ({"role": "developer", "mood": "fine"}, None),
])
def test_check_names_a_misspelt_ego_field(site, entry, warning):
    site.ego(ada=entry, bob={"role": "reviewer"}, eve={"role": "developer"})
    named = [line for line in site.json("check")["warnings"] if "ego.json" in line]
    assert [warning in line for line in named] == ([True] if warning else [])


@pytest.mark.parametrize("kind, script, cause", [
    ("sh", "chmod -x routers/team", "chmod +x"),
    ("sh", "rm routers/team", "no such file"),
    ("c", "rm routers/team.so", "no such file"),
    ("js", "mv routers elsewhere", "no such file"),
])
def test_the_rules_of_a_router_that_is_gone_stay_in_force(site, kind, script, cause):
    prepare(site)
    drop_in(site, kind, RED[kind])
    site.mount()
    assert site.read("ada") == "B\n"
    site.sh(script, cwd=site.home)
    assert_held(site, "B\n", cause)
    assert is_marker(site.read("newcomer"))


@pytest.mark.parametrize("script", [
    "mv routers/team routers/team.disabled", "rm routers/team ../mnt/rules/team:*",
])
def test_a_router_is_removed_on_purpose(site, script):
    prepare(site)
    drop_in(site, "sh", RED["sh"])
    site.mount()
    assert site.read("ada") == "B\n"
    site.sh(script, cwd=site.home)
    assert (site.read("ada"), problems(site), report(site)) == ("", "", None)


def test_a_missing_router_that_the_order_names_is_a_problem_with_no_state(site):
    prepare(site)
    site.settings(order=["team", "role"])
    assert "routers/team: no such file" in " ".join(site.json("check", status=1)["problems"])


def declared_router(site):
    prepare(site)
    site.write("key", "red")
    drop_in(site, "js", 'return readFile("key");', top="export const declaresInputs = true;")
    site.mount()
    assert site.read("ada") == "B\n"


def test_a_routers_last_good_input_is_the_latest_good_save_read_or_not(site):
    declared_router(site)
    replace(site, "key", "blue")
    wait_until(lambda: b"blue" in kept(site).values())
    replace(site, "key", b"\xff")
    assert_held(site, "C\n", "key: line 1")


def test_what_a_removed_router_read_leaves_the_state(site):
    declared_router(site)
    assert b"red" in kept(site).values()
    site.sh("mv routers/team.js routers/team.js.disabled", cwd=site.home)
    assert site.read("ada") == ""
    assert [key for key in kept(site) if " team " in key] == []


IMPORTS = {
    "static": ('import key from "./lib/index.mjs";', "return key;"),
    "dynamic": ("", 'return (await import("./lib/index.mjs")).default;'),
    "required": ('import key from "./lib/index.cjs";', "return key;"),
}


@pytest.mark.parametrize("node", [NODE24, "node"], ids=["new", "system"])
@pytest.mark.parametrize("way", IMPORTS)
def test_an_edit_to_a_file_that_a_router_imports_applies_from_the_next_read(site, way, node):
    prepare(site)
    site.env["PRISMFACET_NODE"] = node
    site.write("routers/lib/index.mjs", 'export { default } from "./key.cjs";')
    site.write("routers/lib/index.cjs", 'module.exports = require("./key.cjs");')
    site.write("routers/lib/key.cjs", 'module.exports = "red";')
    drop_in(site, "js", IMPORTS[way][1], top=IMPORTS[way][0])
    site.mount()
    for key, prompt in [("red", "B\n"), ("blue", "C\n")] * 2:
        site.write("routers/lib/key.cjs", f'module.exports = "{key}";')
        assert (site.read("ada"), problems(site)) == (prompt, "")


def test_a_router_loads_once_a_missing_import_is_there(site):
    prepare(site)
    drop_in(site, "js", "return key;", top='import key from "./lib/key.mjs";')
    site.mount()
    assert is_marker(site.read("ada")) and FILES["js"] in problems(site)
    site.write("routers/lib/key.mjs", 'export default "red";')
    assert (site.read("ada"), problems(site)) == ("B\n", "")
