"""`prismfacet run` with each real program: the table in docs/programs.md."""

import json
import subprocess
from dataclasses import dataclass

import pytest
from clients.model import REPLY, strings, system_text

BASE = "Write a test first.\n\nKeep ${UNSET_NAME}, <b>, \"\\\", @ada and 日本語 as they are."
EDITED = "Write the manual first."
DEPLOY = "Never deploy on a Friday."
USERS_OWN = "The user likes short answers."
USERS_HOOK = "The hook of the user ran."


@dataclass
class Program:
    start: list
    resume: list
    own_prompt: str
    users_own: tuple = (USERS_OWN,)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def users_hook(event):
    answer = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": USERS_HOOK}}
    return {event: [{"hooks": [{"type": "command", "command": f"echo '{json.dumps(answer)}'"}]}]}


def claude(site, url):
    site.env.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="x",
                    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")
    write(site.folder / ".claude/CLAUDE.md", "The user lives in Oslo.")
    command = ["claude", "--settings", json.dumps({"hooks": users_hook("UserPromptSubmit")}),
               "--append-system-prompt", USERS_OWN]
    return Program([*command, "-p"], [*command, "--continue", "-p"], "Claude Code",
                   (USERS_OWN, USERS_HOOK, "The user lives in Oslo."))


def unapproved_codex(site, url):
    write(site.folder / ".codex/config.toml", f"""
        developer_instructions = "{USERS_OWN}"
        model_provider = "mock"
        model_providers.mock = {{name = "mock", base_url = "{url}/v1", wire_api = "responses"}}
    """)
    command = ["codex", "exec", "-c", "model=m", "--skip-git-repo-check"]
    return Program(command, [*command, "resume", "--last"],
                   "You are a coding agent running in the Codex CLI")


def codex(site, url):
    """Approves our hooks in the test's own settings, as a user does in /hooks."""
    program = unapproved_codex(site, url)
    with subprocess.Popen(["prismfacet", "run", "ada", "--", "codex", "app-server"], env=site.env,
                          cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as server:
        for message in [
            {"id": 0, "method": "initialize",
             "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"}, {"id": 1, "method": "hooks/list", "params": {}}
        ]:
            print(json.dumps(message), file=server.stdin, flush=True)
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 1)
        server.communicate(timeout=30)
    with open(site.folder / ".codex/config.toml", "a") as settings:
        for hook in reply["result"]["data"][0]["hooks"]:
            settings.write(f'hooks.state."{hook["key"]}".trusted_hash = "{hook["currentHash"]}"\n')
    return program


def gemini(site, url):
    site.env.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="x")
    write(site.folder / ".gemini/settings.json", {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False}, "hooks": users_hook("BeforeAgent")})
    write(site.folder / ".gemini/GEMINI.md", USERS_OWN)
    extension = site.folder / ".gemini/extensions/mine"
    write(extension / "gemini-extension.json", {"name": "mine", "version": "1"})
    write(extension / "GEMINI.md", "The user has an extension.")
    command = ["gemini", "--model", "m"]
    return Program([*command, "-p"], [*command, "--resume", "latest", "-p"],
                   "Security and Safety Rules",
                   (USERS_OWN, USERS_HOOK, "The user has an extension."))


def opencode(site, url):
    write(site.folder / "mine.md", USERS_OWN)
    site.env.update(
        OPENCODE_DISABLE_MODELS_FETCH="1", OPENCODE_DISABLE_AUTOUPDATE="1",
        npm_config_offline="true",
        OPENCODE_CONFIG_CONTENT=json.dumps({"instructions": [str(site.folder / "mine.md")]}))
    write(site.folder / ".config/opencode/opencode.json", {
        "$schema": "https://opencode.ai/config.json", "model": "mock/m",
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}},
                              "options": {"baseURL": f"{url}/v1", "apiKey": "x"}}}})
    return Program(["opencode", "run"], ["opencode", "run", "--continue"], "You are opencode")


def pi(site, url):
    write(site.folder / ".pi/agent/APPEND_SYSTEM.md", USERS_OWN)
    write(site.folder / ".pi/agent/models.json", {"providers": {"mock": {
        "baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "x",
        "models": [{"id": "m"}]}}})
    command = ["pi", "--offline", "--model", "mock/m"]
    return Program([*command, "-p"], [*command, "--continue", "-p"], "running inside pi")


@pytest.fixture
def say(site, confine, model):
    """Runs one turn. Gives the model's last request, and what the program told the user."""
    confine(site).write("prompts/ada.md", BASE)
    site.write("prompts/deploy.md", DEPLOY)
    site.rules({"agent-id:ada": "prompts/ada.md", "mention:deploy": "prompts/deploy.md"})
    (site.folder / "work").mkdir()

    def say(command, message):
        model.requests.clear()
        done = site.command(["prismfacet", "run", "ada", "--", *command, message], timeout=120,
                            stdin=subprocess.DEVNULL, cwd=site.folder / "work")
        assert REPLY in done.stdout
        return [each for each in model.requests if each.get("tools")][-1], done.stderr
    return say


@pytest.mark.parametrize("set_up", [claude, codex, gemini, opencode, pi])
def test_a_conversation_gets_the_base_a_turns_text_and_an_edit(site, model, say, set_up):
    program = set_up(site, model.url)
    users_files = {path: path.read_bytes() for path in site.folder.glob(".*/**/*")
                   if path.suffix in [".md", ".toml"] or path.name == "settings.json"}

    request, told = say(program.start, "Good morning")
    text = strings(request)
    assert text.count(BASE) == 1 and DEPLOY not in text and "prismfacet:" not in told + text
    assert program.own_prompt in system_text(request)
    assert [each for each in program.users_own if each not in text] == []

    site.write("prompts/ada.md", EDITED)
    text = strings(say(program.resume, "Now deploy it")[0])
    assert "Good morning" in text and DEPLOY in text and EDITED in text
    assert BASE not in text or text.index(BASE) < text.index("replace all") < text.index(EDITED)
    assert all(path.read_bytes() == content for path, content in users_files.items())


@pytest.mark.parametrize("profile", [False, True])
def test_codex_gets_the_base_before_the_hooks_are_approved(site, model, say, profile):
    program = unapproved_codex(site, model.url)
    write(site.folder / ".codex/work.config.toml", 'developer_instructions = "Be formal."')
    request, told = say(program.start + ["--profile", "work"] * profile, "Deploy it")
    text = system_text(request)
    assert ("Be formal.\n\nMore instructions are in the file" if profile
            else f"{USERS_OWN}\n\n{BASE}") in text
    assert program.own_prompt in text and DEPLOY not in strings(request) and "/hooks" in told
    assert BASE in system_text(say(program.resume, "Go on")[0]) or profile


def test_codex_gets_a_long_base_whole(site, model, say):
    program = codex(site, model.url)
    long = "\n".join(f"Rule number {n}." for n in range(10000))
    site.write("prompts/ada.md", long)
    assert long in system_text(say(program.start, "Hello")[0])


@pytest.mark.parametrize("set_up, tool, kind, base", [
    (claude, "Agent", {"subagent_type": "general-purpose", "description": "Count"}, BASE),
    (claude, "Agent", {"subagent_type": "general-purpose", "description": "Count"},
     "\n".join(f"Rule number {n}." for n in range(1500))),
    (gemini, "invoke_agent", {"agent_name": "generalist"}, BASE),
    (opencode, "task", {"subagent_type": "general", "description": "Count"}, BASE),
], ids=["claude", "claude-long", "gemini", "opencode"])
def test_a_subagent_gets_the_rules(site, model, say, set_up, tool, kind, base):
    site.write("prompts/ada.md", base)
    model.call_next(tool, prompt="Count the sheep.", **kind)
    say(set_up(site, model.url).start, "Ask a subagent")
    texts = [strings(request) for request in model.requests if request.get("tools")]
    subagents = [text for text in texts if "sheep" in text and "Ask a subagent" not in text]
    assert subagents and all(text.count(line) == 1 for text in subagents
                             for line in filter(None, base.splitlines()))
