"""Layouts, workspace files, trims and the budget."""

import json

import pytest
from composing import (MIB, REGISTRY_HEAD, build_of, give_chat_layout, give_layout, give_rule,
                       give_workspace, markers, part_named, problems_of, sha256)
from harness import ROOT

REQUIRED = {"AGENTS.md": "Agents.", "SOUL.md": "Soul.", "IDENTITY.md": "Identity."}
TURN = {
    "message": "Can we deploy Atlas?",
    "history": [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}],
    "summary": "They said hello.",
    "memory": ["notes/monday.md", "notes/tuesday.md"],
    "context": {"channel": "discord"},
}


def openclaw(site, files=(), **settings):
    return give_workspace(site, {**REQUIRED, **dict(files)}, layout="openclaw", **settings)


def furnish(site, layout):
    names = "AGENTS SOUL TOOLS IDENTITY USER HEARTBEAT BOOTSTRAP PROFILE MANDATE AGENT".split()
    files = {f"{name}.md": f"The {name.lower()} file.\n" for name in names}
    files["MEMORY.md"] = REGISTRY_HEAD + "| Atlas | atlas.md |\n"
    give_workspace(site, {**files, "atlas.md": "Atlas draws maps.\n"}, layout=layout)
    site.ego(ada={"role": "developer", "position": "lead"})
    for rule in ("agent-id:ada", "position:lead", "role:developer", "always:always",
                 "mention:deploy", "channel:discord"):
        give_rule(site, f"The rule {rule}.\n", rule, f"prompts/{rule.split(':')[0]}.md")


@pytest.mark.parametrize("layout", ["default", "openclaw", "openboa"])
def test_each_shipped_layout_gives_its_golden_prompts(site, layout):
    furnish(site, layout)
    site.mount()
    base = (ROOT / f"tests/golden/{layout}.md").read_text()
    turn = base + (ROOT / f"tests/golden/{layout}-turn.md").read_text()
    assert site.read("ada") == site.run("render", "ada").stdout == base
    assert site.turn("ada", "s", TURN) == turn
    assert site.run("render", "ada", "--turn", "-", input=json.dumps(TURN)).stdout == turn
    assert site.status()["healthy"]


def test_the_parts_in_build_json_tile_the_prompt(site):
    furnish(site, "openboa")
    site.write("ws/ada/PROFILE.md", "日本語\n\né")
    site.mount()
    build = json.loads(site.turn("ada", "s", TURN, "build.json"))
    text = build["compiledText"].encode()
    parts = [part for part in build["parts"] if part["bytes"]]
    pieces = [text[part["offset"]:][:part["bytes"]] for part in parts]
    assert b"\n\n".join(pieces) + b"\n" == text
    lines = text.split(b"\n")
    assert [b"\n".join(lines[part["firstLine"] - 1:part["lastLine"]]) for part in parts] == pieces
    base = [piece for piece, part in zip(pieces, parts) if not part["turn"]]
    assert (b"\n\n".join(base) + b"\n").decode() == site.read("ada")
    assert [part["name"] for part in parts if part["turn"] and not part["byMessage"]] == [
        "channel:discord"]


def test_an_own_layout_sets_the_order_and_is_reread_when_edited(site):
    notes = {"section": "workspace", "file": ["NOTES.md", "notes.txt"]}
    give_workspace(site, {"notes.txt": "N"}, layout=give_layout(site, [notes, "rules"]),
                   separator="\n--\n")
    give_rule(site, "R")
    site.mount()
    assert site.read("ada") == "## notes.txt\n\nN\n--\nR\n"
    give_layout(site, ["rules", notes])
    assert site.read("ada") == "R\n--\n## notes.txt\n\nN\n"


@pytest.mark.parametrize("layout, reason", [
    ({"base": [{"section": "rule"}]}, 'did you mean "rules"'),
    ({"base": [{"section": "input"}]}, 'belongs in "turn"'),
    ({"base": [], "turn": [{"section": "header"}]}, 'belongs in "base"'),
    ({"base": [{"section": "workspace"}]}, 'needs a "file"'),
    ({"base": [{"section": "workspace", "file": "a", "required": "yes"}]}, "true or false"),
    ({"base": ["rules"]}, "expected an object"),
    ({"turn": []}, 'for "base"'),
    ({"base": [], "turns": []}, 'did you mean "turn"'),
])
def test_a_bad_layout_is_refused_with_its_place_and_reason(site, layout, reason):
    site.write("layout.json", layout)
    site.settings(layout="layout.json")
    done = site.run("render", "ada", status=1)
    assert "layout.json:1:" in done.stderr and reason in done.stderr and not done.stdout


def test_one_agent_can_have_its_own_layout_workspace_and_budget(site):
    openclaw(site, {"USER.md": "u" * 500})
    own = {"layout": "openclaw", "workspace": "ws/ada"}
    site.settings(agents={"bo": own, "cy": {**own, "maxChars": 200}})
    give_rule(site, "R")
    site.mount()
    assert site.read("ada") == "R\n"
    assert "u" * 500 in site.read("bo")
    assert "Soul." in site.read("cy") and "uuu" not in site.read("cy")


def test_the_operators_header_replaces_the_shipped_one(site):
    furnish(site, "openboa")
    site.mount()
    shipped = site.read("ada")
    header = site.write("prompts/HEADER.md", "You are {{prismfacet.agent}}.\n")
    assert site.read("ada").startswith("You are ada.\n\n## PROFILE.md\n")
    header.unlink()
    assert site.read("ada") == shipped


def test_a_missing_required_file_leaves_a_marker_until_it_is_made(site):
    (openclaw(site) / "SOUL.md").unlink()
    site.ego(ada={"role": "x"})
    site.mount()
    assert markers(site.read("ada")) == ["[prismfacet: SOUL.md is missing]"]
    assert "SOUL.md" in problems_of(site)
    assert "SOUL.md" in site.run("check", status=1).stdout
    site.write("ws/ada/SOUL.md", "Found.")
    assert "## SOUL.md\n\nFound." in site.read("ada")
    assert site.status()["healthy"]


def test_a_deleted_optional_file_shows_only_in_explain(site):
    workspace = openclaw(site, {"USER.md": "User."})
    site.mount()
    before = site.read("ada")
    (workspace / "USER.md").unlink()
    assert site.read("ada") == before.replace("\n\n## USER.md\n\nUser.", "") != before
    assert "absent  USER.md" in site.read("ada", "explain.txt")
    assert site.status()["healthy"]


@pytest.mark.parametrize("text", ["", " \r\n\t\n", "\ufeff", "---\ntitle: x\n---\n"])
def test_an_empty_workspace_file_gets_no_heading_and_no_marker(site, text):
    openclaw(site, {"SOUL.md": text})
    site.mount()
    assert site.read("ada") == "## AGENTS.md\n\nAgents.\n\n## IDENTITY.md\n\nIdentity.\n"
    assert part_named(build_of(site), "SOUL.md")["status"] == "empty"


def test_a_layout_that_needs_a_workspace_says_when_none_is_set(site):
    site.settings(layout="openclaw")
    done = site.run("render", "ada")
    assert len(markers(done.stdout)) == 3 and '"workspace"' in done.stderr


def test_memory_md_in_capitals_wins_over_the_one_in_small_letters(site):
    openclaw(site, {"memory.md": "small"})
    site.mount()
    assert site.read("ada").endswith("## memory.md\n\nsmall\n")
    site.write("ws/ada/MEMORY.md", "big")
    assert site.read("ada").endswith("Identity.\n\n## MEMORY.md\n\nbig\n")


def test_no_marker_holds_a_path_of_the_host(site):
    workspace = openclaw(site, {"AGENTS.md": b"caf\xe9"})
    (workspace / "SOUL.md").unlink()
    (workspace / "SOUL.md").symlink_to(site.write("secret.md", "S"))
    site.write("prompts/a.md", f"<!-- include: {site.folder}/gone.md -->")
    site.rules({"always:always": ["prompts/a.md", f"{site.folder}/lost.md", "~/away.md"]})
    prompt = site.run("render", "ada").stdout
    assert len(markers(prompt)) == 5 and site.folder.name not in prompt


@pytest.mark.parametrize("limit", [32, 33, 255, 256, 1000, 20000])
def test_a_long_file_keeps_head_and_tail_within_max_file_chars(site, limit):
    openclaw(site, {"USER.md": "<" + "日本語" * 9000 + "😀>"}, maxFileChars=limit)
    site.mount()
    prompt = site.read("ada")
    body = prompt.partition("## USER.md\n\n")[2][:-1]
    assert limit - 8 <= len(body) <= limit and len(markers(body)) == 1
    assert body.startswith("<日") and body.endswith("😀>")
    assert prompt == site.run("render", "ada").stdout
    assert part_named(build_of(site), "USER.md")["status"] == "trimmed"


def test_max_file_chars_counts_code_points_and_spares_rule_files(site):
    openclaw(site, {"USER.md": "😀" * 100, "TOOLS.md": "t" * 101}, maxFileChars=100)
    give_rule(site, "r" * 5000)
    prompt = site.run("render", "ada").stdout
    assert "😀" * 100 in prompt and "r" * 5000 in prompt and len(markers(prompt)) == 1


def test_the_budget_drops_optional_files_whole_and_last_first(site):
    files = {"TOOLS.md": "t" * 200, "USER.md": "u" * 200, "MEMORY.md": "m" * 200}
    openclaw(site, files)
    give_rule(site, "The rule.")
    site.mount()
    whole = site.read("ada")
    for budget, kept in [(len(whole), 3), (len(whole) - 1, 2), (500, 1), (200, 0)]:
        openclaw(site, files, maxChars=budget)
        prompt = site.read("ada")
        assert len(prompt) <= budget and prompt.startswith("The rule.\n\n## AGENTS.md")
        assert [text in prompt for text in files.values()] == [i < kept for i in range(3)]
        assert [name for name in files if name in "".join(markers(prompt))] == list(files)[kept:]
        assert site.status()["healthy"]
    assert part_named(build_of(site), "USER.md")["status"] == "dropped"


def test_every_budget_is_either_met_or_a_problem(site):
    files = {"TOOLS.md": "t", "USER.md": "日" * 40}
    site.mount()
    for budget in range(60, 160):
        openclaw(site, files, maxChars=budget)
        build = build_of(site)
        assert all(text in build["compiledText"] for text in REQUIRED.values())
        assert (len(build["compiledText"]) > budget) == bool(build["problems"]), budget


def test_rule_text_over_the_budget_stays_and_is_a_problem(site):
    site.settings(maxChars=10)
    give_rule(site, "r" * 50, "agent-id:ada")
    site.mount()
    assert site.read("ada") == "r" * 50 + "\n"
    assert "maxChars" in problems_of(site)
    site.run("check", status=1)


def test_a_message_over_the_budget_does_not_make_the_mount_unhealthy(site):
    give_chat_layout(site, maxChars=100)
    site.mount()
    assert "maxChars" in json.loads(site.turn("ada", "s", "m" * 200, "build.json"))["problems"][0]
    assert site.status()["healthy"]


def test_a_turn_drops_its_oldest_history_then_projects_and_never_the_base(site):
    notes = {"section": "workspace", "file": "NOTES.md"}
    layout = give_layout(site, [notes], ["projects", "history", "input"])
    files = {"NOTES.md": "n" * 200, "MEMORY.md": REGISTRY_HEAD + "|Atlas|a.md|", "a.md": "p" * 200}
    turn = {"message": "Atlas", "history": [{"role": "user", "content": c * 200} for c in "12"]}
    site.mount()
    for budget, kept in [(2000, "p12"), (900, "p2"), (600, "p"), (400, "")]:
        give_workspace(site, files, layout=layout, maxChars=budget)
        prompt = site.turn("ada", "s", turn)
        assert len(prompt) <= budget and prompt.startswith(site.read("ada")[:-1])
        assert "".join(c for c in "np12" if c * 200 in prompt) == "n" + kept
        assert len(markers(prompt)) == (kept != "p12") and prompt.endswith("Atlas\n```\n")


@pytest.mark.parametrize("window, kept", [(0, ""), (2, "cd"), (20, "abcd")])
def test_the_history_window_keeps_the_newest_messages(site, window, kept):
    give_chat_layout(site, historyWindow=window)
    site.mount()
    turn = {"history": [{"role": "user", "content": c * 5} for c in "abcd"]}
    assert "".join(c for c in "abcd" if c * 5 in site.turn("ada", "s", turn)) == kept
    assert ("historyWindow" in site.turn("ada", "s", turn, "explain.txt")) == (window < 4)


def test_a_file_reached_twice_stands_at_its_first_place(site):
    site.write("prompts/a.md", "A")
    site.write("prompts/b.md", "B")
    (site.home / "prompts/link.md").symlink_to("a.md")
    site.rules({"always:always": ["prompts/a.md", "prompts/b.md", "prompts/../prompts/a.md"],
                "agent-id:ada": "prompts/link.md", "mention:b": "prompts/b.md"})
    site.mount()
    assert site.read("ada") == site.turn("ada", "s", "b") == "A\n\nB\n"


def test_the_source_digest_hashes_the_files_as_they_lie_on_disk(site):
    files = {"prompts/a.md": "\ufeffA\r\n<!-- include: b.md -->\r\n", "prompts/b.md": "B\n\n"}
    site.write("prompts/b.md", files["prompts/b.md"])
    give_rule(site, files["prompts/a.md"])
    assert site.json("render", "ada")["sourceDigest"] == [
        {"path": path, "sha256": sha256(text)} for path, text in files.items()]


def test_a_prompt_over_16_mib_is_refused_and_others_are_still_served(site):
    paths = [str(site.write(f"prompts/{i}.md", str(i) * 4 * MIB)) for i in range(5)]
    site.rules({"agent-id:big": paths, "agent-id:fits": paths[:3]})
    site.mount()
    with pytest.raises(OSError):
        site.read("big")
    assert "16 MiB" in site.errors()
    assert len(site.read("fits")) == 12 * MIB + 5
