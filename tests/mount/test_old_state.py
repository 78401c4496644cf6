"""A home and a state that version 0.1 left after kill -9, as golden/record_state.py saw them."""

import json
import sqlite3
from contextlib import closing

import pytest
from composing import json_lines, problems_of, sha256
from harness import ROOT


@pytest.fixture
def served(site):
    """Puts the home and the state in place. Returns each session and prompt that ada had got."""
    recorded = (ROOT / "tests/golden/state-0.1.json").read_text()
    left = json.loads(recorded.replace("@FOLDER@", str(site.folder)))
    for name, text in left["home"].items():
        site.write(name, text)
    site.state.mkdir()
    for name, statements in left["databases"].items():
        with closing(sqlite3.connect(site.state / name)) as database:
            database.executescript("\n".join(statements))
    for name in ("history-1.spool", "journal-1.spool"):
        assert (site.state / name).write_bytes(left["spools"][name].encode("latin-1"))
    return left["served"]


def test_every_record_is_there_and_recording_goes_on(site, served):
    records = site.json("log", "ada")["records"]
    assert [(each["session"] or "", each["promptHash"]) for each in records] == [
        (session, sha256(prompt)) for session, prompt in served]
    site.mount()
    assert site.read("ada") == served[-2][1]
    served.append(served[-2])  # the old record names no reader
    served.append(("chat", site.turn("ada", "chat", "third")))
    for wanted, name in [("", "history.jsonl"), ("chat", "prompts/chat.jsonl")]:
        text = site.read("ada", name)
        assert (site.mnt / "ada" / name).stat().st_size == len(text.encode())
        assert [each["compiledText"] for each in json_lines(text)] == [
            prompt for session, prompt in served if session == wanted]
    assert site.status()["healthy"]


def test_every_rule_change_is_there_once_and_can_be_undone(site, served):
    for _ in range(2):
        entries = site.json("rules", "log")["entries"]
        assert [(each["changes"][0]["rule"], each["via"].split()[0]) for each in entries] == [
            ("role:ops", "mount"), ("role:ops", "cli"), ("role:qa", "mount"), ("role:dev", "mount")]
        assert not (site.state / "journal-1.spool").exists()
    for roles in (["role:qa"], []):
        site.run("rules", "undo")
        assert [name for name in site.stored_rules() if name.startswith("role:")] == roles
    assert "nothing to undo" in site.run("rules", "undo", status=1).stderr


@pytest.mark.parametrize(
    "name", ["rules.json", "prismfacet.json", "layout.json", "ego.json", "routers/team.mjs"])
def test_the_last_good_form_stands_in_for_a_broken_input(site, served, name):
    site.write(name, "{")
    site.mount()
    assert site.read("ada") == served[-2][1]
    assert site.turn("ada", "chat", "second") == served[-1][1]
    assert name.split("/")[-1] in problems_of(site)
