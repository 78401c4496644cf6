"""run: what each program is started with. The real programs are in tests/clients."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from harness import MARKER

AGENT = "a'b \"$(x)\" ${HOME}"
BASE = 'Be "brief", \\ é\x7f.'
PROGRAMS = ["claude", "codex", "gemini", "opencode", "pi"]


@pytest.fixture(autouse=True)
def home(site):
    site.write("prompts/a.md", BASE)
    site.write("prompts/deploy.md", "Never on a Friday.")
    site.rules({f"agent-id:{AGENT}": "prompts/a.md", "mention:deploy": "prompts/deploy.md"})
    site.env["TMPDIR"] = str(site.folder / "it's tmp")
    for name in ["GEMINI_CLI_HOME", "OPENCODE_CONFIG_CONTENT"]:
        site.env.pop(name, None)
    os.mkdir(site.env["TMPDIR"])
    yield
    assert not os.listdir(site.env["TMPDIR"])


def run(site, name, script, *words, agent=AGENT, **options):
    """Runs a shell script under the name of an agent program."""
    program = site.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    return site.run("run", agent, "--", program, *words, **options)


def test_an_unknown_program_is_refused(site):
    done = run(site, "vim", "echo ran", status=1)
    assert "prismfacet exec" in done.stderr and not done.stdout


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_status_passes_through_and_a_bad_prompt_stops_the_program(site, name):
    run(site, name, "exit 7", status=7)
    assert "unknown agent" in run(site, name, "exit 7", agent="bo", status=1).stderr
    site.write("prompts/a.md", "<!-- include: gone.md -->")
    assert "gone.md" in run(site, name, "exit 7", status=1).stderr


def test_claude_code_keeps_the_users_own_text_and_settings(site):
    words = ["--settings", "{}", "--append-system-prompt=Mine.", "--", "--append-system-prompt=x"]
    done = run(site, "claude", 'cat "$4"; shift 6; echo "$@"', *words)
    assert done.stdout == f"Mine.\n\n{BASE}\n--settings {{}} -- --append-system-prompt=x\n"


def test_an_edit_reaches_a_running_conversation(site):
    script = """echo Be kind. > home/prompts/a.md
                env -i sh -c "$(jq -r .hooks.UserPromptSubmit[0].hooks[0].command \\
                                   "$2/hooks/hooks.json")" """
    turn = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "deploy"}
    answer = json.loads(run(site, "claude", script, input=json.dumps(turn)).stdout)
    note, *rest = answer["hookSpecificOutput"]["additionalContext"].split("\n\n")
    assert "replace" in note and rest == ["Be kind.", "Never on a Friday."]


def test_codex_gets_the_base_after_the_users_own_until_the_hooks_are_approved(site):
    site.write("replies", '{"id":1,"result":{"config":{"developer_instructions":"Mine."}}}\n'
                          '{"id":2,"result":{"data":[]}}\n')
    site.env["CODEX_HOME"] = str(site.folder / "codex")
    os.mkdir(site.env["CODEX_HOME"])
    script = """case "$*" in *app-server) read -r question; exec cat home/replies;; esac
                printf "%s\\n" "$@"; cat codex/*.config.toml > profile"""
    done = run(site, "codex", script, "exec", "-c", "model='m'", "Hello")
    *options, option, _, command, message = done.stdout.splitlines()
    assert tomllib.loads("\n".join(options[1::2]))["model"] == "m"
    assert (option, command, message) == ("--profile", "exec", "Hello")
    assert tomllib.loads((site.folder / "profile").read_text()) == {
        "developer_instructions": f"Mine.\n\n{BASE}\n"}
    assert "/hooks" in done.stderr and not os.listdir(site.env["CODEX_HOME"])

    in_terminal = run(site, "codex", script, status=None).stdout
    assert "Mine.\\n\\nMore instructions are in the file" in in_terminal
    assert BASE not in done.stdout + in_terminal


def test_gemini_sees_the_users_files_and_what_it_writes_stays(site):
    own = site.folder / ".gemini"
    (own / "extensions/mine").mkdir(parents=True)
    for name in ["settings.json", "projects.json", "oauth_creds.json"]:
        (own / name).write_text("old\n")
    script = """cd "$GEMINI_CLI_HOME/.gemini"; cat settings.json extensions/*/GEMINI.md
                ls extensions; echo "$@"; echo new > x; mv x projects.json; mkdir -p skills/a
                rm oauth_creds.json"""
    done = run(site, "gemini", script, "-e", "mine")
    assert done.stdout == f"old\n{BASE}\nmine\nprismfacet\n--extensions mine,prismfacet\n"
    assert {path.name: path.read_text() for path in own.glob("*.json")} == {
        "settings.json": "old\n", "projects.json": "new\n"}
    assert (own / "skills/a").is_dir() and os.listdir(own / "extensions") == ["mine"]


def test_opencode_keeps_the_users_own_configuration(site):
    site.env["OPENCODE_CONFIG_CONTENT"] = '{"plugin": ["mine"], "model": "m"}'
    config = json.loads(run(site, "opencode", "printenv OPENCODE_CONFIG_CONTENT").stdout)
    mine, ours = config.pop("plugin")
    assert (mine, config) == ("mine", {"model": "m"}) and Path(ours[len("file://"):]).exists()
    assert "--pure" in run(site, "opencode", "", "--pure", status=1).stderr
    site.env["OPENCODE_CONFIG_CONTENT"] = "{"
    assert "OPENCODE_CONFIG_CONTENT:1:" in run(site, "opencode", "", status=1).stderr


def test_the_pi_extension_adds_the_whole_prompt_or_says_that_it_cannot(site):
    site.write("pi.mjs", """
        const context = { sessionManager: { getSessionId: () => "s" } };
        (await import(process.argv[2])).default({ async on(_, handler) {
            console.log((await handler({ prompt: "deploy", systemPrompt: "Own." }, context))
                .systemPrompt);
        } });""")
    done = run(site, "pi", 'node home/pi.mjs "$2"')
    assert done.stdout == f"Own.\n\n{BASE}\n\nNever on a Friday.\n"
    done = run(site, "pi", 'rm "$PRISMFACET_HOOK"; node home/pi.mjs "$2"')
    assert done.stdout.startswith(f"Own.\n\n{MARKER}") and "did not get" in done.stderr


BAN = '{/* ours */ "url": "http://x", "security": {"allowedExtensions": ["^/opt/"]}} // end'


@pytest.mark.parametrize("path", ["gem/.gemini/settings.json", ".gemini/settings.json",
                                  "etc/settings.json", "etc/system-defaults.json"])
def test_gemini_is_refused_where_its_settings_forbid_extensions(site, path):
    site.env["GEMINI_CLI_HOME"] = str(site.folder / "gem")
    site.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = str(site.folder / "etc/settings.json")
    site.write(f"../{path}", "\ufeff" + BAN)
    done = run(site, "gemini", "echo ran", status=1)
    assert "security.allowedExtensions" in done.stderr and path in done.stderr and not done.stdout
    site.write(f"../{path}", '{"security": {"allowedExtensions": []}}')
    assert not run(site, "gemini", "true").stderr
    site.write(f"../{path}", '{"hooksConfig": {"enabled": false}}')
    assert "hooksConfig.enabled" in run(site, "gemini", "true").stderr


@pytest.mark.parametrize("path", ["own/settings.json", ".claude/settings.json",
                                  ".claude/settings.local.json"])
def test_claude_code_with_its_hooks_off_gets_a_warning(site, path):
    site.env["CLAUDE_CONFIG_DIR"] = str(site.folder / "own")
    site.write(f"../{path}", '{"disableAllHooks": true}')
    done = run(site, "claude", "echo ran")
    assert "disableAllHooks" in done.stderr and path in done.stderr and done.stdout == "ran\n"
    assert not run(site, "claude", "true", "--settings", '{"disableAllHooks": false}').stderr
    assert not run(site, "claude", "true", "--setting-sources=").stderr
