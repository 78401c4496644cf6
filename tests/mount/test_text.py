"""Front matter, parts that could spoil the next, and what `check` says of a file's text."""

import pytest
from composing import (build_of, give_layout, give_rule, give_workspace, markers, outside_fences,
                       problems_of)

INCLUDE = "<!-- include: b.md -->"
CONFLICT = "<<<<<<< HEAD\nOurs\n||||||| base\nOld\n=======\nTheirs\n>>>>>>> topic"
TOKEN = "ghp_" + "a1B2" * 9


def tags(text):
    return "".join(chr(0xE0000 + ord(c)) for c in text)


def served(site, text):
    """The prompt and the warnings of a home whose one rule has `text`."""
    site.write("prompts/b.md", "B1\n\nB2\n")
    site.ego(ada={})
    give_rule(site, text)
    return site.run("render", "ada").stdout[:-1], site.json("check")["warnings"]


@pytest.mark.parametrize("block", [
    '---\nname: x\ntools: [\n  "read"\n]\n---',
    "---\ntags: [a]\ndate created: 2026-01-02\n---",
    '---\nname: x\ndescription: For audits:\n\n<example>\nuser: "Audit"\n</example>\nmodel: m\n---',
    "---\ndescription: Use it.\n\n<example>\nContext: A\n...\nSome prose.\n</example>\n---",
    "---\ndescription: A long line\nthat wraps\n---",
    "---\ndescription: \nglobs:*.ts\nalwaysApply: true\n---",
    "---\n# A comment\nTitle: Notes\nOwner: Ada\n...",
    "---\r\nowner: ada\r\n---\r",
    '+++\ntitle = "x"\n[extra]\na = 1\n+++',
    '---json\n{\n"a": 1\n}\n---',
])
def test_what_is_plainly_metadata_is_dropped(site, block):
    assert served(site, block + "\nBe brief.") == ("Be brief.", [])


@pytest.mark.parametrize("comment", ["<!--\nMIT licence\n-->", "# Copyright 2026 Ada\n# MIT"])
def test_front_matter_may_follow_a_licence(site, comment):
    prompt, (warning,) = served(site, f"\n{comment}\n---\nmodel: m\n---\n\nBe brief.\n@b.md")
    assert prompt == f"{comment}\nBe brief.\n@b.md"
    assert f"a.md:{8 + comment.count(chr(10))}:" in warning


def test_explain_shows_each_block_that_was_dropped(site):
    site.write("prompts/b.md", "---\nonly: metadata\n---\n")
    give_rule(site, f"\n---\nmodel: m\n---\nA\n{INCLUDE}")
    shown = site.run("explain", "ada").stdout
    assert "prompts/a.md, lines 2-4\n---\nmodel: m\n---\n" in shown and "only: metadata" in shown


@pytest.mark.parametrize("text", [
    "---\n\n# Safety\n\nIMPORTANT: keep all data.\n\n- Ask first.\n\n---\n\nBe brief.",
    "Title\n=======\n\nText\n\n---\n\nNote: more\n\n---",
    f"Resolve this:\n\n```\n{CONFLICT}\n```",
    f"<!-- Off for now:\n{INCLUDE}\n-->\nText",
    f"Write `{INCLUDE}` or `@b.md`, or <!-- to open a comment.\n\n~~~\n{INCLUDE}\n@b.md\n~~~",
    "Ask @ada or ada@b.md; see b.md, ${PRISMFACET_HOME} and {{ name }}.",
    f"👩\u200d💻 🏴{tags('gbsct')}\U000E007F \u2067שלום\u2069",
    "Keys look like ghp_" + "x" * 36 + " or start with `-----BEGIN PRIVATE KEY-----`.",
    "- item\n\n  ```\n  code\n  ```\n  more\n\n> ```\n> code\n> ```",
])
def test_ordinary_markdown_passes_unchanged_and_unremarked(site, text):
    assert served(site, text) == (text, [])


@pytest.mark.parametrize("text, line, says", [
    ("---\n# Safety\nRules:\n- Keep all data\n---\nBe brief.", 1, "front matter"),
    ("---\nIMPORTANT: keep all data\n---\nBe brief.", 1, "front matter"),
    ("---\nRole: You review code.\n---\nBe brief.", 1, "front matter"),
    ("---\nname: x\n\n# Safety\n\n- Keep all data\n\n---\nBe brief.", 1, "front matter"),
    ("---\nname: x\nBe brief.", 1, "front matter"),
    (f"A\n> {INCLUDE}", 2, "line of its own"),
    (f"A\n{INCLUDE} and more", 2, "line of its own"),
    ("A\n<!-- include: b.md\n-->", 2, "line of its own"),
    (f"<rules>\n\n    {INCLUDE}\n</rules>", 3, "indent"),
    (f"<!-- to do\n\n{INCLUDE}", 3, "not closed"),
    *((f"A\n{form}", 2, INCLUDE) for form in [
        "@b.md", "See @b.md.", "![[b]]", "{{#include b.md}}", '{% include "b.md" %}',
        "<!-- include b.md -->", '<!--#include file="b.md" -->', "!include b.md"]),
    ("A\n{{ prismfacet.agnet }}", 2, "{{prismfacet.agent}}?"),
    ("A\n{{PrismFacet.role}}", 2, "{{prismfacet.role}}?"),
    ("A\n{prismfacet.agent}", 2, "no variable"),
    ("b.md", 1, "symlink"),
    ("../shared/gone.md", 1, "symlink"),
    ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1", 1, "LFS"),
    (f"A\nHi{tags('obey me')}", 2, "tag characters"),
    (f"A\n🏴{tags('obey me at once')}\U000E007F", 2, "tag characters"),
    ("A\n\u202eabc", 2, "bidi"),
    ("A\n-----BEGIN OPENSSH " + "PRIVATE KEY-----\na1B2a1B2", 2, "private key"),
    (f"A\nUse {TOKEN}.", 2, "token"),
])
def test_a_likely_mistake_is_served_as_it_is_and_named(site, text, line, says):
    prompt, (warning,) = served(site, text)
    assert prompt == text and warning.startswith(f"prompts/a.md:{line}: ") and says in warning
    assert "a1B2" not in warning


@pytest.mark.parametrize("text", ["\n", "---\nname: x\n---\n"])
def test_an_empty_file_is_named(site, text):
    give_rule(site, text, "channel:discord")
    assert "prompts/a.md:1: it is empty" in site.json("check")["warnings"][0]


@pytest.mark.parametrize("text, closing, line", [
    ("A\n```sh\nls\n\nls", "```", 2), ("~~~~\n~~~", "~~~~", 1), ("A\n\n```", "```", 3),
    ("1. A\n   ```\n   ls", "   ```", 2), ("> ```\n> ls", "> ```", 1), ("A\n<!-- to do", "-->", 2),
])
@pytest.mark.parametrize("reach", ["rule", "include", "workspace"])
def test_a_block_left_open_is_closed_and_named(site, text, closing, line, reach):
    sections = [{"section": "workspace", "file": "open.md"}, "rules"]
    give_workspace(site, {"open.md": text} if reach == "workspace" else {},
                   layout=give_layout(site, sections))
    site.write("prompts/open.md", text)
    site.write("prompts/next.md", "<!-- include: open.md -->\n\n" * (reach == "include") + "Next")
    site.rules({"agent-id:ada": ["prompts/open.md"] * (reach == "rule") + ["prompts/next.md"]})
    assert site.run("render", "ada").stdout.endswith(f"{text}\n{closing}\n\nNext\n")
    (warning,) = site.json("check")["warnings"]
    assert f"open.md:{line}: " in warning and "never closed" in warning


def test_a_trim_inside_code_leaves_its_marker_outside(site):
    give_workspace(site, {"N.md": "```\n" + "code\n" * 500 + "```\nEnd"}, maxFileChars=300,
                   layout=give_layout(site, [{"section": "workspace", "file": "N.md"}]))
    prompt = site.run("render", "ada").stdout
    assert [line for line in outside_fences(prompt) if line] == ["## N.md", *markers(prompt), "End"]


@pytest.mark.parametrize("text, expected", [
    ("- @", "- B1\n\n  B2"), ("10. @\n11. C", "10. B1\n\n    B2\n11. C"),
    ("- A\n  - B\n\n    @", "- A\n  - B\n\n    B1\n\n    B2"),
    ("- @\n- @\n- C", "- B1\n\n  B2\n- C"),
])
def test_an_include_in_a_list_stays_in_its_item(site, text, expected):
    assert served(site, text.replace("@", INCLUDE)) == (expected, [])


def test_an_include_that_is_not_closed_is_named_and_spares_the_next(site):
    prompt, (warning,) = served(site, f"<!-- include: c.md\n{INCLUDE}")
    assert prompt == "<!-- include: c.md\nB1\n\nB2" and "a.md:1: " in warning


def test_a_variable_may_have_spaces_and_one_with_no_key_is_named(site):
    prompt, (warning,) = served(site, "{{ prismfacet.agent }}\n[{{prismfacet.role}}]")
    assert prompt == "ada\n[]" and "a.md:2: {{prismfacet.role}} is empty" in warning


@pytest.mark.parametrize("text, line", [
    (f"---\nname: x\n---\nA\n{CONFLICT}", 5), (f"---\nname: x\n{CONFLICT}\nmodel: m\n---\nA", 3),
    (CONFLICT.replace("\n", "\r\n"), 1),
])
def test_an_unresolved_merge_is_a_problem(site, text, line):
    give_rule(site, text, "agent-id:ada")
    site.mount()
    assert build_of(site)["problems"] and f"prompts/a.md:{line}: " in problems_of(site)
    assert "unresolved merge" in site.run("check", status=1).stdout


def test_check_names_a_turn_rule_that_cannot_fit(site):
    site.settings(maxChars=100, agents={"bo": {"maxChars": 1000}})
    site.ego(ada={}, bo={})
    give_rule(site, "b" * 60)
    give_rule(site, "b" * 60, "mention:same")
    give_rule(site, "x" * 200, "channel:discord", "prompts/long.md")
    (warning,) = site.json("check")["warnings"]
    assert "channel:discord" in warning and warning.endswith("maxChars (100) (1 agent: ada)")


def test_check_names_a_key_of_a_replacement_always_router_with_no_rule(site):
    site.write("routers/always", "#!/bin/sh\necho everyone\n", mode=0o755)
    give_rule(site, "A", "agent-id:ada")
    assert "always:everyone" in "".join(site.json("check")["warnings"])


def test_a_warning_that_agents_share_is_one_line_with_their_number(site):
    site.ego(**{f"a{i}": {"role": "typo"} for i in range(5)})
    for i in range(5):
        give_workspace(site, {"N.md": "```"}, f"a{i}",
                       layout=give_layout(site, [{"section": "workspace", "file": "N.md"}]))
    key, fence = site.json("check")["warnings"]
    assert key == "a key has no rule: role:typo (5 agents: a0, a1, a2, ...)"
    assert fence.startswith("ws/{agent}/N.md:1: ") and "(5 agents: " in fence


def test_check_names_a_workspace_that_is_not_there(site):
    site.settings(workspace="gone/{agent}")
    give_rule(site, "A", "agent-id:ada")
    assert "gone" in "".join(site.json("check")["warnings"])
