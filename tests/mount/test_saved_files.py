"""Every file that we read, saved as other editors and systems save it."""

import json

import pytest
from composing import REGISTRY_HEAD, fenced, give_rule, markers

SAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 with crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines at the end": lambda text: (text + " \n\n").encode(),
}


def pretty(data):
    return json.dumps(data, indent="\t", ensure_ascii=False) + "\n"


JSON_FILES = {
    "rules.json": pretty({"role:médecin": "prompts/é.md"}),
    "prismfacet.json": pretty({"ego": "ego.json", "layout": "layout.json", "workspace": "wé"}),
    "ego.json": pretty({"agent-scope": {"ada": {"role": "médecin"}}}),
    "layout.json": pretty({"base": [{"section": "rules"}, {"section": "workspace", "file": "É.md"}],
                           "turn": [{"section": "projects"}, {"section": "input"}]}),
    "turn.json": pretty({"message": "Café?\nOui."}),
}
FILES = {
    **JSON_FILES,
    "prompts/é.md": "---\nrole: x\n---\nHi 😀\n<!-- include: inner.md -->\n",
    "prompts/inner.md": "Naïve\n",
    "wé/É.md": "Un\ndeux é\n",
    "wé/MEMORY.md": REGISTRY_HEAD + "| Café | p.md |\n",
    "wé/p.md": "Crème\n",
}
PROMPT = "\n\n".join(["Hi 😀\nNaïve", "## É.md", "Un\ndeux é", "## Project: Café", "Crème",
                      fenced("Current input", "Café?\nOui.")]) + "\n"

MISTAKES = {
    "windows-1252": (lambda text: text.encode("cp1252"), "UTF-8"),
    "utf-16 with no mark": (lambda text: text.encode("utf-16-le"), "UTF-8"),
    "a comment": (lambda text: "// note\n" + text, "comments"),
    "a trailing comma": (lambda text: text[:-3] + ",\n}", "comma"),
    "curly quotes": (lambda text: text.replace('"', "”"), "quotes"),
    "nothing": (lambda text: "", "empty"),
}


def furnish(site, save=str.encode):
    for name, text in FILES.items():
        site.write(name, save(text))


@pytest.mark.parametrize("way", SAVES)
def test_a_whole_home_saved_another_way_gives_the_same_prompt(site, way):
    furnish(site, SAVES[way])
    done = site.run("render", "ada", "--turn", "home/turn.json", encoding=None)
    assert (done.stdout.decode(), done.stderr) == (PROMPT, b"")


@pytest.mark.parametrize("way", SAVES)
def test_files_saved_another_way_can_be_copied_into_the_mount_or_imported(site, way):
    furnish(site)
    site.write("turn.json", SAVES[way](FILES["turn.json"]))
    site.write("message", SAVES[way]("Café?\nOui.\n"))
    site.write("rule", SAVES[way]("prompts/é.md\nprompts/inner.md\n"))
    site.write("import.json", SAVES[way](pretty({"role:imported": "prompts/é.md"})))
    site.mount()
    for name in ("turn.json", "message"):
        site.sh(f"cp ../home/{name} ada/sessions/{name}-session/{name}")
        assert site.read(f"ada/sessions/{name}-session") == PROMPT
    site.sh("cp ../home/rule rules/role:copied; prismfacet rules import ../home/import.json")
    assert site.stored_rules() == {"role:médecin": "prompts/é.md", "role:imported": "prompts/é.md",
                                   "role:copied": ["prompts/é.md", "prompts/inner.md"]}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("name", JSON_FILES)
def test_a_json_file_that_cannot_be_read_is_named_with_the_cause(site, name, mistake):
    spoil, cause = MISTAKES[mistake]
    furnish(site)
    site.write(name, spoil(FILES[name]))
    done = site.run("render", "ada", "--turn", "home/turn.json", status=None)
    assert name in done.stderr and cause in done.stderr
    assert done.returncode == 1 or markers(done.stdout)


@pytest.mark.parametrize("content, line", [
    ("one\ncafé".encode("cp1252"), 2), ("Hi".encode("utf-16-le"), 1), (b"a\nb\n\xe6\x97", 3),
    ("a\nb".encode("utf-16")[:-1], 2), (b"\xed\xa0\x80", 1), (b"PK\x03\x04\0\0", 1),
])
def test_text_in_an_unmarked_encoding_is_never_guessed(site, content, line):
    give_rule(site, content)
    done = site.run("render", "ada")
    assert done.stdout.startswith(f"[prismfacet: prompts/a.md is unusable: line {line} ")
    assert f"prompts/a.md: line {line} " in done.stderr


@pytest.mark.parametrize("text, expected", [
    ("\ufeff---\nrole: x\n---\nHi", "Hi"),
    ("\ufeff---\r\nrole: x\r\n---\r\nHi\r\n", "Hi"),
    ("--- \ntags:\n  - a\n- b\n# note\n\nto: me\n---\n\n\n  Hi", "  Hi"),
    ("---\nA rule between rulers.\n---\nHi", None),
    ("---\nMind this: it is a sentence.\n---\nHi", None),
    ("---\nrole: never closed\nHi", None),
    ("Hi\n---\nrole: x\n---", None),
    ("a  \n\n\n\tb\u00a0c\x1b[0m", None),
])
def test_only_front_matter_and_outer_white_space_are_taken_off(site, text, expected):
    give_rule(site, text)
    assert site.run("render", "ada", encoding=None).stdout.decode() == (expected or text) + "\n"
