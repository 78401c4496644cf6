"""exec: a command gets the prompt as a file, or does not run."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from composing import give_rule, sha256
from harness import PROGRAM


@pytest.fixture(autouse=True)
def home(site):
    give_rule(site, "Prompt é.", "agent-id:ada")


def shell(site, script, *words, **options):
    return site.run("exec", "ada", "--", "sh", "-c", script, "sh", *words, **options)


def test_the_command_reads_the_prompt_which_is_on_record(site):
    script = f'cat "$1"; prismfacet show {sha256("Prompt é." + chr(10))}'
    assert shell(site, script, "{}").stdout == "Prompt é.\n" * 2


def test_a_users_task_and_json_pass_unchanged(site):
    words = ["--home", "--json", "-h", "--", "", "a b", "$HOME", "{a}", "Why is {} truthy?",
             '{"hooks": {}}', '--settings={"hooks": {}}', '{"body": "{}"}', 'Explain "{}"',
             "Fix x={}", "x={} fails", "a={},{}", "={}", "{}{}"]
    assert shell(site, 'printf "%s\\n" "$@"', *words).stdout.splitlines() == words


def test_the_path_is_an_argument_a_value_a_json_string_and_a_variable(site):
    odd = site.folder / 'a "b\\'
    odd.mkdir()
    site.env["TMPDIR"] = str(odd)
    path, *rest, config = shell(site, 'printf "%s\\n" "$PRISMFACET_PROMPT" "$@"', "{}", "--a.b={}",
                                'C={"files": ["{}"], "more": {}}').stdout.splitlines()
    assert Path(path).parent.parent == odd and rest == [path, f"--a.b={path}"]
    assert json.loads(config.removeprefix("C=")) == {"files": [path], "more": {}}


def test_the_file_is_private_stays_as_it_was_and_goes_afterwards(site):
    script = 'echo new > home/prompts/a.md; dirname "$1"; stat -c %a "${1%/*}"; cat "$1"'
    folder, mode, text = shell(site, script, "{}").stdout.splitlines()
    assert (mode, text) == ("700", "Prompt é.") and not Path(folder).exists()


def test_the_command_has_our_streams_and_gives_its_exit_status(site):
    done = shell(site, "cat; echo err >&2; exit 7", input="in", status=7)
    assert (done.stdout, done.stderr) == ("in", "err\n")
    shell(site, "kill -KILL $$", status=128 + signal.SIGKILL)


def test_the_command_inherits_no_descriptor_or_signal_setting_of_ours(site):
    for probe in (["ls", "/proc/self/fd"], ["grep", "^SigBlk", "/proc/self/status"],
                  ["env", "--list-signal-handling", "true"]):
        ours, plain = site.run("exec", "ada", "--", *probe), site.command(probe)
        assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


def test_a_signal_reaches_the_command_and_the_file_still_goes(site):
    script = 'trap "exit 9" TERM; echo "$0"; read -r line'
    with subprocess.Popen([PROGRAM, "exec", "ada", "--", "sh", "-c", script, "{}"], env=site.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        path = Path(running.stdout.readline().strip())
        assert path.exists()
        running.terminate()
        assert running.wait(30) == 9
    assert not path.parent.exists()


def test_a_command_that_cannot_run_exits_as_in_a_shell(site):
    assert "nowhere" in site.run("exec", "ada", "--", "./nowhere", status=127).stderr
    site.run("exec", "ada", "--", site.home / "rules.json", status=126)
    site.run("exec", "ada", "--", status=2)


@pytest.mark.parametrize("agent, file, content, reason", [
    ("adda", "prompts/a.md", "x", 'did you mean "ada"'),
    ("ada", "prompts/a.md", " \n", "empty"),
    ("ada", "prompts/a.md", "x\n<!-- include: gone.md -->", "gone.md"),
    ("ada", "prompts/a.md", b"\xff", "UTF-8"),
    ("ada", "rules.json", "{", "rules.json:1:"),
    ("ada", "ego.json", "{", "ego.json:1:"),
    ("ada", "routers/team", "#!/bin/sh\nexit 3\n", "team"),
])
def test_a_prompt_that_is_not_sound_stops_the_command(site, agent, file, content, reason):
    shell(site, "true")
    site.write(file, content, 0o755)
    done = site.run("exec", agent, "--", "echo", "ran", status=1)
    assert reason in done.stderr and not done.stdout


def test_another_agents_problem_or_a_lost_history_does_not_stop_the_command(site):
    site.rules({**site.stored_rules(), "agent-id:bo": "prompts/gone.md"})
    site.state.write_text("a file in the way")
    done = shell(site, 'cat "$1"', "{}")
    assert done.stdout == "Prompt é.\n" and "history" in done.stderr
