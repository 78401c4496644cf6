"""Each recipe in docs/clients.md, and settings that lead to the mock."""

import json
import subprocess

import pytest
from clients.model import REPLY, strings, system_text

PROMPT = "Write a test first.\n\nKeep ${UNSET_NAME} and 日本語 as they are."


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def claude(site, url):
    site.env.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="x",
                    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")
    return ["claude", "--append-system-prompt-file", "{}", "-p"]


def codex(site, url):
    provider = f'model_providers.mock={{name="mock", base_url="{url}/v1", wire_api="responses"}}'
    script = 'exec codex -c "developer_instructions=$(jq -Rs . "$0")" "$@"'
    return ["sh", "-c", script, "{}", "-c", provider,
            "-c", "model_provider=mock", "exec", "--skip-git-repo-check", "--model", "m"]


def gemini(site, url):
    site.env.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="x")
    write_json(site.folder / ".gemini/settings.json", {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "context": {"loadMemoryFromIncludeDirectories": True},
        "privacy": {"usageStatisticsEnabled": False}})
    folder = site.folder / "ada"
    folder.mkdir()
    site.run("render", "ada", "-o", folder / "GEMINI.md")
    return ["gemini", "--include-directories", folder, "--model", "m", "-p"]


def opencode(site, url):
    site.env.update(OPENCODE_DISABLE_MODELS_FETCH="1", OPENCODE_DISABLE_AUTOUPDATE="1",
                    npm_config_offline="true")
    write_json(site.folder / ".config/opencode/opencode.json", {
        "model": "mock/m",
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}},
                              "options": {"baseURL": f"{url}/v1", "apiKey": "x"}}}})
    return ["env", 'OPENCODE_CONFIG_CONTENT={"instructions": ["{}"]}', "opencode", "run"]


def pi(site, url):
    write_json(site.folder / ".pi/agent/models.json", {"providers": {"mock": {
        "baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "x",
        "models": [{"id": "m"}]}}})
    return ["pi", "--append-system-prompt", "{}", "--offline", "--model", "mock/m", "-p"]


OWN_INSTRUCTIONS = {codex: "You are a coding agent running in the Codex CLI",
                    gemini: "Security and Safety Rules"}


@pytest.mark.parametrize("recipe", [claude, codex, gemini, opencode, pi])
def test_the_model_gets_the_prompt_beside_the_programs_own(site, confine, model, recipe):
    confine(site).write("prompts/ada.md", PROMPT)
    site.rules({"agent-id:ada": "prompts/ada.md"})
    model.requests.clear()
    command = recipe(site, model.url)
    start = [] if recipe is gemini else ["prismfacet", "exec", "ada", "--"]
    done = site.command([*start, *command, "Hello"], stdin=subprocess.DEVNULL, timeout=120)
    assert REPLY in done.stdout
    text_of = strings if recipe is gemini else system_text
    assert any(PROMPT in text and OWN_INSTRUCTIONS.get(recipe, "") in text
               for text in map(text_of, model.requests))
