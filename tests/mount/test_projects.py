"""The registry in MEMORY.md, and how messages mention projects and phrases."""

import json
import os

import pytest
from composing import MIB, REGISTRY_HEAD, give_rule, give_workspace, markers, part_named

ROW = "| Atlas | p/atlas.md |\n"
TABLE = REGISTRY_HEAD + ROW
WITH_ATLAS = "Base.\n\n## Project: Atlas\n\nMaps.\n"

REGISTRIES = {
    "plain": TABLE,
    "crlf": TABLE.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + TABLE,
    "utf-16": TABLE.encode("utf-16"),
    "front matter": "---\ntitle: Memory\n---\n" + TABLE,
    "no final newline": TABLE.rstrip(),
    "heading above": "# Projects\n" + TABLE,
    "sentence above": "These are my projects:\n" + TABLE,
    "list above": "- a note\n" + TABLE,
    "sentence below": TABLE + "That is all.\n",
    "title row": "| My work | |\n|---|---|\n| Project | File |\n" + ROW,
    "no outer pipes": "Project | File\n--- | ---\nAtlas | p/atlas.md\n",
    "short dashes": "|Project|File|\n|-|:-:|\n|Atlas|p/atlas.md|\n",
    "extra columns": "| # | Project | Owner | File | Notes |\n|---|---|---|---|---|\n"
                     "| 1 | Atlas | a \\| b | p/atlas.md |\n",
    "reordered": "| FILE | project |\n|---|---|\n| p/atlas.md | Atlas |\n",
    "italian": "| **Progetto** | `File` |\n|---|---|\n" + ROW,
    "second table": REGISTRY_HEAD + "| Other | o.md |\n\n" + TABLE,
    "after another kind of table": "| Name | Age |\n|---|---|\n| Atlas | 3 |\n\n" + TABLE,
    "blank and empty rows": REGISTRY_HEAD + "| | |\n| Other | |\n\n" + ROW,
    "listed twice": TABLE + ROW,
    "code spans": REGISTRY_HEAD + "| `Atlas` | `p/atlas.md` |\n",
    "code span and remark": REGISTRY_HEAD + "| Atlas | `p/atlas.md` (new) |\n",
    "bold": REGISTRY_HEAD + "| **Atlas** | *./p/atlas.md* |\n",
    "links": REGISTRY_HEAD + "| [Atlas](../site) | [notes](p/atl%61s.md#top) |\n",
    "wiki link": REGISTRY_HEAD + "| Atlas | [[p/atlas.md]] |\n",
    "wiki link with a label": REGISTRY_HEAD + "| Atlas | [[p/atlas.md\\|Notes]] |\n",
    "wiki links with bare bars": REGISTRY_HEAD + "| [[x|Atlas]] | [[p/atlas.md|Notes]] |\n",
    "wiki link to a heading": REGISTRY_HEAD + "| [[Atlas]] | ![[p/atlas#Top]] |\n",
    "path and remark": REGISTRY_HEAD + "| Atlas | 📄 p/atlas.md (new) |\n",
    "windows path": REGISTRY_HEAD + "| Atlas | p\\atlas.md |\n",
    "entity": REGISTRY_HEAD + "| &#65;tl&#x61;s | p/atlas.md |\n",
    "short ruler": "| # | Project | File |\n|---|---|\n| 1 " + ROW,
    "long ruler": "| Project | File |\n|---|---|---|---|\n" + ROW,
    "no ruler": "My work:\n| Project | File |\n" + ROW,
    "no ruler or outer pipes": "Project | File\nAtlas | p/atlas.md\n",
    "no ruler, after another table": "| A | B |\n|-|-|\n| 1 | 2 |\n\n| Project | File |\n" + ROW,
    "blank above the ruler": "| Project | File |\n\n|---|---|\n\n" + ROW,
    "ruler of other dashes": "| Project | File |\n|———|===|\n" + ROW,
    "ruler under each row": TABLE + "|---|---|\n",
    "grid": "+--+--+\n| Project | File |\n+==+==+\n" + ROW + "+--+--+\n",
    "drawn": "┌─┬─┐\n│ Project │ File │\n├─┼─┤\n│ Atlas │ p/atlas.md │\n└─┴─┘\n",
    "full-width pipes": TABLE.replace("|", "｜"),
    "no-break spaces": TABLE.replace(" ", "\u00a0"),
    "longer titles": "| 📁 Project name | File path: |\n|---|---|\n" + ROW,
    "under a list item": "- Work\n" + "".join(f"    {line}\n" for line in TABLE.splitlines()),
    "indented": "".join(f"  {line}\n" for line in TABLE.splitlines()),
    "quoted": "".join(f"> {line}\n" for line in TABLE.splitlines()),
    "between tags": f"<details>\n{TABLE}</details>\n",
    "after a fence": "```\ncode\n```\n" + TABLE,
    "past maxFileChars": "filler\n" * 4000 + "\n" + TABLE + "\n" + "filler\n" * 4000,
}

NO_REGISTRIES = {
    "empty": "",
    "prose": "Atlas is in p/atlas.md.\n",
    "header only": REGISTRY_HEAD,
    "other columns": "| Name | Path |\n|---|---|\n" + ROW,
    "backtick fence": f"```md\n{TABLE}```\n",
    "tilde fence": f"~~~\ntitle\n\n{TABLE}~~~\n",
    "open fence": f"```\n{TABLE}",
    "fence between tags": f"<example>\n```\n{TABLE}```\n</example>\n",
    "comment": f"<!--\n{TABLE}-->\n",
    "no ruler in a fence": "```\n| Project | File |\n" + ROW + "```\n",
    "indented code": "".join(f"    {line}\n" for line in TABLE.splitlines()),
    "placeholder": REGISTRY_HEAD + "| Atlas | — |\n",
}

MENTIONS = [
    ("api", ["api", "The API.", "(api)", "`api`", "_api_", "a/api/b", "api—now", "ａｐｉ", "用api吧"],
     ["rapid", "apis", "api2", "api_key", "web-api", "apí", "api\u0301", ""]),
    ("my-app", ["my-app's bug", "my-app’s", "MY-APP, then", "my-app - yes", "my-app-v2 or my-app"],
     ["my-app-v2", "not-my-app", "my app"]),
    ("北京", ["去北京吧", "北京", "go北京now"], ["北 京", "南京"]),
    ("Café", ["CAFÉ", "cafe\u0301!"], ["cafe", "cafés"]),
    ("Straße", ["STRASSE"], ["Straßen"]),
    ("Οδός", ["ΟΔΌΣ"], ["οδόστρωμα"]),
    ("서울", ["서울에서", "\u1109\u1165\u110b\u116e\u11af"], ["서운"]),
    ("Big Sky", ["big  sky", "big\nsky", "big\u00a0sky"], ["bigsky", "big skyline"]),
    ("C++", ["in c++.", "C++"], ["c+", "abc++"]),
    ("a.b", ["a.b"], ["axb"]),
]


def register(site, memory=TABLE, files=(), **settings):
    give_rule(site, "Base.")
    files = {"MEMORY.md": memory, "p/atlas.md": "Maps.", **dict(files)}
    return give_workspace(site, files, **settings)


def render(site, message):
    done = site.run("render", "ada", "--message", message)
    assert done.stderr == ""
    return done.stdout


def noted(site, name):
    return part_named(json.loads(site.turn("ada", "s", "Atlas", "build.json")), name)


@pytest.mark.parametrize("form", REGISTRIES)
def test_a_registry_works_as_people_write_it(site, form):
    register(site, REGISTRIES[form])
    assert render(site, "How is atlas?") == WITH_ATLAS


@pytest.mark.parametrize("mark", ["", "_", "__", "**", "`"])
@pytest.mark.parametrize("path", ["p/__init__.md", "p/_drafts_/a.md", "p/a_b_c.md", "_old_/a.md"])
def test_underscores_inside_a_path_are_no_emphasis(site, path, mark):
    register(site, REGISTRY_HEAD + f"| __Atlas__ | {mark}{path}{mark} |", {path: "Maps."})
    assert render(site, "How is atlas?") == WITH_ATLAS


@pytest.mark.parametrize("form", NO_REGISTRIES)
def test_what_is_no_registry_adds_nothing(site, form):
    register(site, NO_REGISTRIES[form])
    assert render(site, "How is atlas?") == "Base.\n"


@pytest.mark.parametrize("name, hits, misses", MENTIONS, ids=[ascii(row[0]) for row in MENTIONS])
def test_projects_and_mention_rules_match_the_same_whole_names(site, name, hits, misses):
    register(site, REGISTRY_HEAD + f"| {name} | p/atlas.md |")
    give_rule(site, "Phrase.", f"mention:{name}", "prompts/phrase.md")
    site.mount()
    for message in hits:
        assert site.turn("ada", "s", message) == (
            f"Base.\n\nPhrase.\n\n## Project: {name}\n\nMaps.\n"), message
    for message in misses:
        assert site.turn("ada", "s", message) == site.read("ada") == "Base.\n", message


def test_projects_come_once_each_in_table_order_even_when_names_overlap(site):
    names = ["Sky Lab", "Unsaid", "Big Sky", "Sky"]
    register(site, REGISTRY_HEAD + "".join(f"|{name}|{name}.md|\n" for name in names),
             {f"{name}.md": "x" for name in names})
    assert render(site, "sky, big sky lab, sky") == "Base.\n" + "".join(
        f"\n## Project: {name}\n\nx\n" for name in names if name != "Unsaid")


@pytest.mark.parametrize("cell", [
    "🚀 Atlas", "Atlas ⚠️", "👩🏽‍💻Atlas", "1️⃣ Atlas", ":rocket: Atlas", "“Atlas”", "「Atlas」",
    "Atlas™", "2. Atlas", "[x] Atlas", "- Atlas:", "Atlas (paused) ✅", "At\u00adlas"])
def test_decorations_are_no_part_of_a_projects_name(site, cell):
    register(site, REGISTRY_HEAD + f"| {cell} | p/atlas.md |")
    assert render(site, "How is Atlas?").endswith("Maps.\n")
    assert render(site, f"How is {cell}?").endswith("Maps.\n")


def test_signs_that_tell_projects_apart_stay_in_their_names(site):
    names = ["App (iOS)", "App (web)", "C#", ".NET", "🚀"]
    register(site, REGISTRY_HEAD + "".join(f"|{name}|{i}.md|\n" for i, name in enumerate(names)),
             {f"{i}.md": "x" for i in range(len(names))})
    assert render(site, "An app in C, on the net") == "Base.\n"
    for name in names:
        assert render(site, f"How is {name}?") == f"Base.\n\n## Project: {name}\n\nx\n"


@pytest.mark.parametrize("name", ["MEMORY.md", "p/atlas.md"])
@pytest.mark.parametrize("tail", ["More.\n".encode("utf-16-le"), b"caf\xe9"])
def test_project_text_that_is_unusable_leaves_a_marker(site, name, tail):
    register(site, files={name: TABLE.encode() + tail})
    [marker] = markers(render(site, "Atlas"))
    assert marker.startswith(f"[prismfacet: {name} is unusable: line 4")


def test_only_the_message_mentions(site):
    register(site)
    site.mount()
    turn = {"summary": "Atlas", "memory": ["Atlas"], "context": {"channel": "Atlas"},
            "history": [{"role": "user", "content": "Atlas"}]}
    assert site.turn("ada", "s", turn) == "Base.\n"


def test_a_standing_turn_follows_edits_of_the_registry_and_the_project(site):
    give_rule(site, "Base.")
    workspace = give_workspace(site, {})
    site.mount()
    assert site.turn("ada", "s", "Atlas") == "Base.\n"
    assert noted(site, "MEMORY.md")["status"] == "absent"
    site.write("ws/ada/MEMORY.md", TABLE)
    assert site.read("ada/sessions/s") == "Base.\n"
    assert noted(site, "Atlas")["status"] == "absent" and site.status()["healthy"]
    site.write("ws/ada/p/atlas.md", "Maps.")
    assert site.read("ada/sessions/s") == WITH_ATLAS
    (workspace / "MEMORY.md").write_text(TABLE.replace("Atlas", "Titan"))
    assert site.read("ada/sessions/s") == "Base.\n"


@pytest.mark.parametrize("path, reason", [
    ("{home}/ws/ada/p/atlas.md", "absolute"), ("~/home/secret.md", "absolute"),
    ("../../secret.md", "climbs"), ("p/../../ada/p/atlas.md", "climbs"),
    ("[x](%2e%2e/%2e%2e/secret.md)", "climbs"), ("link.md", "outside the workspace"),
    ("up/secret.md", "outside the workspace"), ("p", "folder"), ("pipe", "regular file"),
])
def test_an_unsafe_project_path_leaves_a_marker_and_explain_says_why(site, path, reason):
    workspace = register(site, REGISTRY_HEAD + f"| Atlas | {path.format(home=site.home)} |")
    (workspace / "link.md").symlink_to(site.write("secret.md", "SECRET"))
    (workspace / "up").symlink_to(site.home)
    os.mkfifo(workspace / "pipe")
    site.mount()
    text = site.turn("ada", "s", "Atlas")
    assert text == f"Base.\n\n{markers(text)[0]}\n" and str(site.home) not in text
    assert noted(site, "Atlas")["status"] == "marker"
    assert reason in " ".join(site.read("ada/sessions/s", "explain.txt").split())
    assert site.status()["healthy"]


def test_a_project_file_is_trimmed_and_never_expanded(site):
    text = "<!-- include: ../MEMORY.md -->\n{{prismfacet.agent}}\n"
    register(site, files={"p/atlas.md": text + "x" * 999}, maxFileChars=300)
    body = render(site, "Atlas").partition("## Project: Atlas\n\n")[2][:-1]
    assert body.startswith(text) and len(body) <= 300 and len(markers(body)) == 1


def test_a_turns_workspace_serves_only_when_the_agent_has_none(site):
    workspace = register(site)
    site.settings(agents={"bo": {"workspace": "ws/bo"}})
    site.mount()
    turn = {"message": "Atlas", "workspace": str(workspace)}
    assert site.turn("ada", "s", turn) == WITH_ATLAS
    assert site.turn("bo", "s", turn) == "Base.\n"
    assert site.turn("ada", "s", "Atlas") == "Base.\n"


def test_the_longest_message_is_matched_against_ten_thousand_projects(site):
    rows = "".join(f"| project {i} | p/{i}.md |\n" for i in range(10000))
    register(site, REGISTRY_HEAD + rows, {"p/9999.md": "Last.", "p/999.md": "Prefix."})
    site.mount()
    message = "project " * (MIB // 2 - 2) + "9999"
    assert site.turn("ada", "s", message) == "Base.\n\n## Project: project 9999\n\nLast.\n"


def warnings(site):
    site.ego(ada={}, bo={})
    return site.json("check")["warnings"]


@pytest.mark.parametrize("memory, warning", [
    (TABLE.encode() + "More.\n".encode("utf-16-le"), "MEMORY.md: line 4 holds a NUL"),
    ("---\na: b\n---\n<!--\n-->\n" + TABLE + "\n| Titan | p/titan.md |",
     "MEMORY.md:10: the project Titan adds nothing: p/titan.md: "),
    ((TABLE + "| Titan | /t.md |").replace("\n", "\r\n"), "MEMORY.md:4: the project Titan"),
    (TABLE + "| Titan | p |", "is a folder"),
    (TABLE + "| | p/atlas.md |", "MEMORY.md:4: the row adds nothing"),
    ("| Project | Notes |\n|-|-|\n" + ROW * 2, "MEMORY.md:3: this table of projects adds nothing"),
])
def test_check_names_a_project_that_would_be_missed(site, memory, warning):
    register(site, memory)
    assert any(warning in each for each in warnings(site))


@pytest.mark.parametrize("settings, folder", [
    ({"workspace": "wz/{agent}"}, "wz"), ({"workspace": "shared"}, "shared"),
    ({"workspace": "prompts/a.md"}, "prompts/a.md"),
    ({"agents": {"bo": {"workspace": "ws/{agent}"}}}, "ws/bo")])
def test_check_names_a_workspace_that_is_not_there(site, settings, folder):
    register(site)
    site.write("prismfacet.json", "\n" + json.dumps({"ego": "ego.json", **settings}))
    [warning] = warnings(site)
    assert f'prismfacet.json:2: "workspace" needs the folder {folder}: ' in warning


@pytest.mark.parametrize("memory", [
    TABLE + "| Titan | TBD |\n| | |", "Notes.", "| Project | Status |\n|-|-|\n| Atlas | Done |"])
def test_check_is_quiet_about_sound_memories_and_agents_with_no_folder(site, memory):
    register(site, memory)
    assert warnings(site) == []
