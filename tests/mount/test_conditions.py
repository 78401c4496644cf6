"""Conditions and file patterns in a rule's entries, by echo, the commands and MCP."""

import json
import os
import random
import time

import pytest
from dropins import RED, drop_in
from smallhome import furnish, is_marker, problems, repeating
from test_mcp import add, result


@pytest.fixture(autouse=True)
def mounted(site):
    furnish(site)
    site.rules({})
    site.mount()


def echo(site, rule, *entries):
    (site.mnt / "rules" / rule).write_text("".join(f"{entry}\n" for entry in entries))


def test_every_if_must_hold_and_no_unless(site):
    echo(site, "always:always", "prompts/a.md unless agent-id:sandbox-*",
         "prompts/b.md if role:dev* unless agent-id:eve", "prompts/c.md if role:* if agent-id:bob")
    site.ego(ada={"role": "developer"}, bob={"role": "reviewer"}, eve={"role": "developer"})
    assert [site.read(agent).split() for agent in ("ada", "bob", "eve", "Sandbox-1")] == [
        ["A", "B"], ["A", "C"], ["A"], []]
    assert site.stored_rules()["always:always"][0] == "prompts/a.md unless agent-id:sandbox-*"
    assert site.json("check")["problems"] == []
    assert 'left out by "unless agent-id:eve"' in site.read("eve", "explain.txt")


def test_an_entry_with_a_condition_on_the_turn_belongs_to_the_turn(site):
    echo(site, "role:developer", "prompts/b.md if model:claude-*", "prompts/a.md",
         'prompts/c.md if "mention:ship it" unless channel:discord')
    assert site.read("ada") == "A\n"
    assert "only a turn can get it, if model:claude-*" in site.read("ada", "explain.txt")
    for turn, words in [({"context": {"model": "claude-x"}}, "A B"),
                        ({"message": "Ship it!"}, "A C"),
                        ({"message": "ship it", "context": {"channel": "discord"}}, "A")]:
        assert site.turn("ada", "chat", turn).split() == words.split()
    parts = json.loads(site.turn("ada", "chat", "ship it", "build.json"))["parts"]
    assert [part["byMessage"] for part in parts if part["bytes"]] == [False, True]
    assert site.turn("bob", "chat", "ship it") == ""


def test_the_base_is_a_prefix_of_every_turn(site):
    rng = random.Random(13)
    keys = ["role:developer", "role:rev*", "agent-id:ada", "model:m*", "channel:c", "mention:go"]
    for _ in range(60):
        rules = {name: [f"prompts/{rng.choice('abc')}.md" + "".join(
            f" {rng.choice(['if', 'unless'])} {key}" for key in rng.sample(keys, rng.randrange(3)))
            for _ in range(rng.randrange(1, 4))]
            for name in rng.sample(["always:always", "role:developer", "channel:c", "mention:go"],
                                   3)}
        site.rules(rules)
        for agent in "ada", "bob":
            turn = {"message": rng.choice(["go", "stay"]),
                    "context": {"model": rng.choice(["m1", "x"]), "channel": rng.choice("cd")}}
            prompt = site.turn(agent, "chat", turn)
            assert prompt.startswith(site.read(agent)[:-1]), rules
            assert len(set(prompt.split())) == len(prompt.split()), rules


@pytest.mark.parametrize("entry, cause", [
    ("prompts/a.md if rol:developer", 'unknown router "rol"'),
    ("prompts/a.md if mention:ship it", "double quotes"),
    ('prompts/a.md if "mention:ship it', "not closed"),
    ("prompts/a.md if developer", "ROUTER:KEY"),
    ("prompts/typo.md if role:developer", "prompts/typo.md: no such file"),
    ("prompts/*.txt", "prompts/*.txt: no such file"),
])
def test_a_bad_entry_is_refused_and_an_outside_edit_with_it_leaves_a_marker(site, entry, cause):
    with pytest.raises(OSError):
        echo(site, "role:developer", entry)
    assert cause in site.errors() and site.stored_rules() == {}
    site.rules({"role:developer": entry})
    assert is_marker(site.read("ada")) and cause in problems(site)
    site.rules({"channel:x": entry})
    assert site.json("check", status=1)["problems"]


def test_a_file_whose_name_reads_as_a_condition_is_still_that_file(site):
    site.write("prompts/what if x:y.md", "Odd")
    echo(site, "role:developer", "prompts/what if x:y.md")
    assert (site.read("ada"), problems(site)) == ("Odd\n", "")
    assert site.json("check")["problems"] == []


def test_a_condition_on_a_failed_router_uses_its_last_good_keys_or_leaves_a_marker(site):
    router = drop_in(site, "sh", RED["sh"])
    echo(site, "always:always", "prompts/a.md unless team:red", "prompts/b.md if team:red")
    assert site.read("ada") == "B\n"
    router.unlink()
    assert site.read("ada") == "B\n" and "routers/team" in problems(site)
    assert "a.md may be missing" in site.read("bob") and "b.md may be missing" in site.read("bob")


def test_the_command_and_mcp_take_conditions(site):
    site.run("rules", "add", "--router", "role", "--key", "dev",
             "--file", site.home / "prompts/*.md",
             "--if", "mention:ship it", "--if", "model:m", "--unless", "channel:x")
    assert site.stored_rules() == {
        "role:dev": 'prompts/*.md if "mention:ship it" if model:m unless channel:x'}
    conditions = {"if": "model:m", "unless": ["channel:x", "channel:y"]}
    assert not result(site, add("prompts/a.md", **conditions))["isError"]
    assert site.stored_rules() == {
        "role:dev": "prompts/a.md if model:m unless channel:x unless channel:y"}
    for file, more in [("prompts/a.md", {"if": "model"}), ("prompts/a.md", {"if": [1]}),
                       ("*.json", {}), ("ego.json if role:x", {})]:
        assert result(site, add(file, **more))["isError"]


def test_check_warns_of_a_star_in_a_name_and_of_conditions_that_nobody_meets(site):
    site.rules({"role:developer": ["prompts/a.md", "prompts/b.md if agent-id:adda"],
                "role:reviewer": "prompts/a.md unless agent-id:sandbox-*",
                "model:m*": "prompts/a.md"})
    unmet, star = site.json("check")["warnings"]
    assert "agent-id:adda" in unmet and "model:m* has a *" in star
    site.run("check", "--strict", status=1)
    site.rules({"role:developer": "prompts/a.md",
                "role:reviewer": ["prompts/a.md", "prompts/b.md if model:m*"]})
    assert site.json("check", "--strict")["warnings"] == []


def test_a_pattern_follows_the_files_in_byte_order(site):
    for name in "b", "a-z", "a", "Z", ".hidden", "sub.md/x":
        site.write(f"prompts/policies/{name}.md", name)
    site.write("prompts/policies/notes.txt", "notes")
    echo(site, "role:developer", "prompts/policies/*.md")
    assert site.read("ada").split() == ["Z", "a-z", "a", "b"]
    site.sh("rm -r [aZ]*.md; echo c > c.md", cwd=site.home / "prompts/policies")
    assert site.read("ada").split() == ["b", "c"]
    exact = site.write("prompts/policies/*.md", "exact")
    assert site.read("ada") == "exact\n"
    exact.unlink()
    site.sh("rm b.md c.md", cwd=exact.parent)
    assert is_marker(site.read("ada")) and "policies/*.md" in problems(site)


def test_a_file_of_a_pattern_is_not_lost_while_an_editor_saves_it(site):
    echo(site, "role:developer", "prompts/*.md")
    path = site.home / "prompts/b.md"

    def read():
        assert site.read("ada") == "A\n\nB\n\nC\n"
    read()
    with repeating(read):
        for _ in range(50):
            path.rename(f"{path}~")
            time.sleep(0.002)  # as long as an editor takes
            path.write_text("B\n")
            os.unlink(f"{path}~")


def test_a_pattern_does_not_list_a_folder_that_leads_out_of_the_roots(site):
    site.write("private/secret-name.md", "Secret")
    (site.home / "prompts/link").symlink_to("../private")
    site.rules({"role:developer": "prompts/link/*.md"})
    assert is_marker(site.read("ada")) and "secret" not in site.read("ada").lower()


def test_a_quoted_path_takes_conditions_and_nothing_else(site):
    site.write("prompts/a if role:x.md", "A")
    site.rules({})
    site.sh("""echo '"prompts/a if role:x.md" unless agent-id:bob' > rules/always:always""")
    assert (site.read("ada"), site.read("bob")) == ("A\n", "")
    site.sh("""echo '"prompts/a if role:x.md" more' > rules/always:always""", status=1)
    assert 'expected if or unless, not "more"' in site.read(".prismfacet", "errors")


@pytest.mark.parametrize("rules, marked", [
    ({}, False), ({"team:x": "prompts/a.md"}, True),
    ({"agent-id:ada": "prompts/b.md if team:x"}, True), ({"agent-id:ada": "prompts/v.md"}, True)])
def test_a_failed_router_leaves_a_marker_only_if_something_uses_it(site, rules, marked):
    for name, text in {"a": "A", "b": "B", "v": "{{prismfacet.team}}"}.items():
        site.write(f"prompts/{name}.md", text)
    site.write("routers/team.so", "no library")
    site.rules({"always:always": "prompts/a.md", **rules})
    done = site.run("render", "ada")
    assert ("[prismfacet: " in done.stdout) == marked
    assert "team" in done.stderr
