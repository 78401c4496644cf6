"""What the reports say, and how they look on a terminal."""

import json
import os
import pty
import re
import subprocess
import termios
import unicodedata

import pytest
from composing import build_of, give_rule, give_workspace, sha256
from harness import PROGRAM

REPORTS = ["explain ada", "agents", "check", "log ada", "diff ada", "status mnt", "rules list",
           "rules log", "rules test --agent ada", "rules undo --dry-run"]
COLOUR = re.compile(r"\x1b\[\d+m")
TRICKS = "\x1b]0;title\x07\x9b2J\x7f\x08"


@pytest.fixture
def fleet(site):
    """Two agents, a mount, two prompts on record and one logged change."""
    site.ego(ada={"role": "developer"}, bo={"role": "開発者"})
    site.write("prompts/inner.md", "Inner.")
    give_rule(site, "Common one.\nCommon two.", file="prompts/common.md")
    site.write("prompts/dev.md", "Develop well. " * 5 + "\n<!-- include: inner.md -->")
    site.mount()
    site.read("ada")
    site.sh("echo prompts/dev.md > rules/role:developer")
    site.read("ada")


def on_terminal(site, command, **env):
    """What an 80-column terminal is sent."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    env = {**site.env, "TERM": "xterm", "NO_COLOR": "", **env}
    output = b""
    with subprocess.Popen([PROGRAM, *command.split(" ")], env=env, cwd=site.folder, stdout=theirs,
                          stderr=theirs), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        try:
            while chunk := screen.read(65536):
                output += chunk
        except OSError:  # how a terminal says that its last writer has gone
            pass
    return output.decode().replace("\r\n", "\n")


def columns(text):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def row(report, start):
    (line,) = [line for line in report.splitlines() if line.split()[:1] == [start]]
    return line


def test_explain_shows_routers_keys_files_lines_and_sizes(site, fleet):
    report = site.run("explain", "ada").stdout
    assert report == site.read("ada", "explain.txt")
    assert "tokens (estimated)" in report and sha256(site.read("ada"))[:12] in report
    assert row(report, "role").split() == ["role", "developer", "prompts/dev.md"]
    assert "(no key)" in row(report, "position") and "(no rule)" in row(report, "agent-id")
    small, large = row(report, "1-2"), row(report, "4-5")
    assert small.split()[1] == "23" and "prompts/common.md" in small
    assert "prompts/dev.md + prompts/inner.md" in large
    assert 0 < small.count("█") < large.count("█")
    assert site.json("explain", "ada")["parts"] == build_of(site)["parts"]


def test_explain_says_what_was_left_out_and_why(site):
    files = {"AGENTS.md": "a" * 999, "SOUL.md": "", "TOOLS.md": b"\xff", "MEMORY.md": "m" * 300}
    give_workspace(site, files, layout="openclaw", maxFileChars=300, maxChars=600)
    site.rules({"always:always": ["ws/ada/x.md", "ws/ada/x.md"]})
    site.write("ws/ada/x.md", "x")
    report = site.run("explain", "ada").stdout
    for note in ["trimmed +AGENTS.md .*maxFileChars", "empty +SOUL.md", "TOOLS.md .*UTF-8",
                 "marker +IDENTITY.md .*no such file", "absent +USER.md", "repeated +always:always",
                 "dropped +MEMORY.md .*maxChars", "Problems\n.*IDENTITY.md"]:
        assert re.search(note, report), note


def test_agents_tells_who_has_read_their_current_prompt(site, fleet):
    def reading():
        return {each["agent"]: each["read"] for each in site.json("agents")["agents"]}

    assert reading() == {"ada": "current", "bo": "never"}
    site.write("prompts/common.md", "é" * 99)
    assert reading() == {"ada": "outdated", "bo": "never"}
    site.turn("ada", "s", "a turn holds the prompt too")
    site.run("render", "bo")
    assert reading() == {"ada": "current", "bo": "current"}
    report = site.run("agents").stdout
    assert row(report, "bo").split()[1:3] == ["100", "25"] and "estimates" in report


@pytest.mark.parametrize("file, agents", [
    ("prompts/common.md", ["ada", "bo"]), ("home/prompts/dev.md", ["ada"]),
    ("prompts/inner.md", ["ada"]), ("link.md", ["ada"]), ("rules.json", []),
])
def test_agents_using_finds_a_file_however_it_is_named(site, fleet, file, agents):
    (site.folder / "link.md").symlink_to("home/prompts/dev.md")
    assert [each["agent"] for each in site.json("agents", "--using", file)["agents"]] == agents


def test_agents_using_names_turn_rules_and_a_file_that_is_not_there(site, fleet):
    give_rule(site, "x", "channel:discord")
    assert "channel:discord" in site.run("agents", "--using", "prompts/a.md").stdout
    assert "no such file" in site.run("agents", "--using", "prompts/typo.md").stdout


def test_agents_using_and_a_dry_run_count_text_that_only_a_turn_gets(site, fleet):
    site.write("prompts/turn.md", "<!-- include: deep.md -->")
    site.write("prompts/deep.md", "Deep.")
    site.rules({"role:developer": "prompts/turn.md if channel:discord"})
    (ada,) = site.json("agents", "--using", "prompts/deep.md")["agents"]
    assert (ada["agent"], ada["when"]) == ("ada", ["channel:discord"])
    assert site.json("agents", "--using", "prompts/turn.md")["rules"] == ["role:developer"]
    shown = site.run("rules", "add", "--router=mention", "--key=go", "--file=home/prompts/deep.md",
                     "--dry-run").stdout
    assert "mention:go, of 2 agents" in shown and shown.count("+Deep.") == 1


def test_check_warns_without_failing(site, fleet):
    give_rule(site, "x", "role:nobody")
    give_rule(site, "x", "rol:developer")
    give_rule(site, "x", "mention:deploy")
    report = site.json("check")
    assert report["healthy"] and (report["agents"], report["rules"]) == (2, 5)
    no_rule, typo, unused = report["warnings"]
    assert "role:開発者" in no_rule and 'mean "role"' in typo and "role:nobody" in unused


def test_check_finds_every_problem_even_in_rules_that_no_agent_gets(site):
    site.ego(ada={"role": "dev"})
    site.write("prompts/loop.md", "<!-- include: loop.md -->")
    site.write("prompts/latin.md", b"\xe9")
    site.write("routers/broken.so", "no library")
    site.rules({"role:dev": "prompts/gone.md", "role:nobody": "prompts/loop.md",
                "mention:x": "prompts/latin.md"})
    problems = site.json("check", status=1)["problems"]
    assert [name for name in ("gone.md", "loop.md", "latin.md", "broken.so")
            if not any(name in problem for problem in problems)] == []
    assert "4 problems" in site.run("check", status=1).stdout


@pytest.mark.parametrize("file", ["rules.json", "prismfacet.json", "ego.json"])
@pytest.mark.parametrize("was_good", [False, True])
def test_check_fails_on_a_broken_file_whatever_the_state_remembers(site, file, was_good):
    give_rule(site, "x", "agent-id:ada")
    site.ego(ada={"role": "dev"})
    if was_good:
        site.run("render", "ada")
    site.write(file, "{\n  oops")
    assert f"{file}:2:" in site.run("check", status=1).stdout


def test_check_leaves_the_home_as_it_was(site):
    give_rule(site, "x", "agent-id:ada")
    before = {path: path.stat().st_mtime_ns for path in site.home.rglob("*")}
    site.run("check")
    assert {path: path.stat().st_mtime_ns for path in site.home.rglob("*")} == before
    assert site.json("log", "ada")["records"] == []


def test_log_names_the_files_that_changed(site, fleet):
    site.write("prompts/common.md", "New.")
    site.sh("rm rules/role:developer; cat ada/SYSTEM.md")
    site.turn("ada", "chat", "hello")
    assert [line.split()[6:] for line in site.run("log", "ada").stdout.splitlines()[1:]] == [
        [], ["+prompts/dev.md", "+prompts/inner.md"],
        ["~prompts/common.md", "-prompts/dev.md", "-prompts/inner.md"], ["turn", "in", "chat"]]


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_fits_80_columns_with_colour_only_on_a_terminal(site, fleet, command):
    coloured = on_terminal(site, command)
    assert COLOUR.search(coloured)
    assert max(map(columns, COLOUR.sub("", coloured).splitlines())) <= 80
    assert "\x1b" not in on_terminal(site, command, NO_COLOR="1")
    assert "\x1b" not in on_terminal(site, command, TERM="dumb")
    assert "\x1b" not in site.run(*command.split()).stdout
    assert isinstance(json.loads(on_terminal(site, command + " --json")), dict)


def test_tables_line_up_around_wide_characters(site, fleet):
    give_rule(site, "x", "role:開発者")
    lines = site.run("rules", "list").stdout.splitlines()
    assert len(lines) == 4
    assert len({columns(line.rpartition(" ")[0]) for line in lines}) == 1


def test_control_characters_never_reach_a_terminal_raw(site, fleet):
    site.write("prompts/dev.md", f"text {TRICKS}\n<!-- include: {TRICKS} -->")
    site.write(f"routers/{TRICKS}.so", "no library")
    site.ego(**{"ada": {"role": ["developer"], "position": TRICKS}, TRICKS: {"role": "x"}})
    prompt = site.read("ada")
    assert TRICKS in prompt and TRICKS in site.run("render", "ada").stdout
    site.sh(f"echo '{TRICKS}' > rules/role:x", status=1)
    others = ["render ada", f"show {sha256(prompt)}", f"log {TRICKS}", f"explain {TRICKS}", TRICKS,
              f"show {TRICKS}", f"forget {TRICKS} s", f"agents --using {TRICKS}"]
    for command in REPORTS + others:
        for options in ("", " --json"):
            output = on_terminal(site, command + options, NO_COLOR="1")
            assert output and not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", output), command


def test_long_work_shows_progress_on_a_terminal_only(site):
    site.write("routers/slow", "#!/bin/sh\nsleep 0.1\n", 0o755)
    site.ego(**{f"a{i}": {"role": "x"} for i in range(8)})
    assert re.search(r"\r\d of 8 agents", on_terminal(site, "check"))
    assert site.run("check").stderr == ""
