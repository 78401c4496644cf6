"""A real OpenClaw gateway, set up by `init --openclaw`."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from clients.model import REPLY, strings, system_text
from harness import Site, wait_until

GATEWAY = "http://127.0.0.1:18789"
TOKEN = "test-token"


def offline_settings(model):
    return {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "memory": {"search": {"enabled": False}},
        "cron": {"enabled": False},
        "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": TOKEN},
                    "http": {"endpoints": {"chatCompletions": {"enabled": True}}}},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": {
            "baseUrl": f"{model.url}/v1", "apiKey": "x", "api": "openai-completions",
            "models": [{"id": "m", "name": "m"}]}}},
        "agents": {"ownership": "explicit", "entries": {"ada": {}, "bob": {}},
                   "defaults": {"model": "mock/m", "skipBootstrap": True,
                                "heartbeat": {"every": "0m"}}},
    }


def request(path, body=None, session_key=None):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    if session_key:
        headers["x-openclaw-session-key"] = session_key
    call = urllib.request.Request(GATEWAY + path, body and json.dumps(body).encode(), headers)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(call, timeout=120) as response:
        return json.load(response)


class Gateway:
    def __init__(self, site, model):
        self.site, self.model = site, model
        self.log = site.folder / "gateway.log"

    def configure(self):
        settings = offline_settings(self.model)
        path = self.site.folder / ".openclaw/openclaw.json"
        path.parent.mkdir()
        settings["plugins"] = {"allow": ["memory-core"]}
        settings["mcp"] = {"servers": {"prompt-rules": {
            "command": "prismfacet", "args": ["mcp", "--allow", "agent-id:"]}}}
        path.write_text(json.dumps(settings))
        self.site.run("init", "--openclaw", timeout=120)
        self.site.settings(**json.loads((self.site.home / "prismfacet.json").read_text()))
        assert json.loads(path.read_text())["plugins"]["allow"] == ["memory-core", "prism-facet"]

    @contextlib.contextmanager
    def running(self):
        # Without our variables, only its own settings can lead to the home.
        env = {name: value for name, value in self.site.env.items() if "PRISMFACET" not in name}
        with open(self.log, "wb") as log:
            process = subprocess.Popen(
                ["openclaw", "gateway", "run"], env=env, cwd=self.site.folder,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

        def is_ready():
            assert process.poll() is None, self.log.read_text()
            with contextlib.suppress(OSError):
                return request("/readyz")
        try:
            wait_until(is_ready, 200, "the gateway")
            yield self
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait(30)

    def workspace(self, agent):
        settings = json.loads((self.site.home / "prismfacet.json").read_text())
        folder = Path(settings["agents"][agent]["workspace"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def say(self, message, agent="ada", conversation="first", history=(), session_key=None):
        """Runs a turn, and returns the last request that the model got for it."""
        earlier = len(self.model.requests)
        reply = request("/v1/chat/completions", {
            "model": f"openclaw/{agent}", "user": conversation,
            "messages": [*history, {"role": "user", "content": message}]}, session_key)
        assert REPLY in reply["choices"][0]["message"]["content"], self.log.read_text()
        return [each for each in self.model.requests[earlier:] if message in strings(each)][-1]


@pytest.fixture(scope="module")
def gateway(confine, model):
    with contextlib.closing(confine(Site(tempfile.mkdtemp(prefix="pf-")))) as site:
        (site.home / "prismfacet.json").unlink()  # init gives only new settings stickyTurns
        site.mount()
        gateway = Gateway(site, model)
        gateway.configure()
        with gateway.running():
            yield gateway


@pytest.fixture
def site(gateway):
    site = gateway.site
    site.ego(ada={"role": "developer"}, bob={"role": "reviewer"})
    site.write("prompts/developer.md", "Write a test first.\n\nThen make it pass, 日本語 too.")
    site.write("prompts/reviewer.md", "Read every line.")
    site.rules({f"role:{role}": f"prompts/{role}.md" for role in ["developer", "reviewer"]})
    return site


def test_each_agent_gets_its_own_prompt_from_the_mount(site, gateway):
    with ThreadPoolExecutor() as pool:
        ada, bob = map(system_text, pool.map(gateway.say, ["I am one", "I am two"], ["ada", "bob"]))
    assert site.read("ada").strip() in ada and "Read every line." not in ada
    assert site.read("bob").strip() in bob and "Write a test first." not in bob
    assert list((site.mnt / "ada/sessions").iterdir())
    assert "prism-facet: " not in gateway.log.read_text()


def test_an_edit_reaches_the_model_on_the_next_turn(site, gateway):
    assert "Write a test first." in system_text(gateway.say("Before the edit"))
    site.write("prompts/developer.md", "Write the manual first.")
    after = gateway.say("After the edit")
    assert "Write the manual first." in system_text(after)
    assert "Write a test first." not in strings(after)


def test_a_project_comes_only_when_mentioned_and_leaves_the_system_prompt_alone(site, gateway):
    workspace = gateway.workspace("ada")
    (workspace / "MEMORY.md").write_text("| Project | File |\n|-|-|\n| atlas | atlas.md |\n")
    (workspace / "atlas.md").write_text("It maps the seabed.")
    messages = ["Good morning", "How is Atlas?", *(f"Go on, part {n}" for n in range(6))]
    turns = [gateway.say(message, conversation="about a project") for message in messages]
    # init --openclaw keeps a mention in force for five more turns.
    assert [strings(each).count("It maps the seabed.") for each in turns] == [0, *[1] * 6, 0]
    assert system_text(turns[0]) == system_text(turns[1]) == system_text(turns[2])


def test_a_go_ahead_still_has_the_rules_of_what_it_agrees_to(site, gateway):
    site.write("prompts/deploy.md", "Never deploy without a backup.")
    site.rules({"mention:deploy": "prompts/deploy.md"})
    for message in "deploy atlas", "yes, go ahead":
        sent = strings(gateway.say(message, conversation="deploying"))
        assert sent.count("Never deploy without a backup.") == 1
    assert "without a backup" not in strings(gateway.say("yes, go ahead", conversation="another"))


def test_a_project_stays_out_where_openclaw_withholds_memory(site, gateway):
    workspace = gateway.workspace("ada")
    (workspace / "MEMORY.md").write_text("Secret.\n\n| Project | File |\n|-|-|\n| atlas | a.md |\n")
    (workspace / "a.md").write_text("It maps the seabed.")
    for kind in "direct", "group", "channel":
        for message in "How is atlas?", "Tell me more":
            sent = strings(gateway.say(message, session_key=f"agent:ada:irc:{kind}:1"))
            assert ("Secret." in sent) == ("It maps the seabed." in sent) == (kind == "direct")


def test_a_mention_in_an_earlier_message_does_not_count(site, gateway):
    site.rules({"mention:deploy": "prompts/reviewer.md"})
    history = [{"role": "user", "content": "deploy"}, {"role": "assistant", "content": "Done."}]
    for message, counts in ("Thank you", False), ("Now deploy again", True):
        sent = strings(gateway.say(message, conversation=message, history=history))
        assert ("Read every line." in sent) == counts


def test_check_asks_openclaw_whether_the_plugin_may_run(site, gateway):
    assert site.json("check")["problems"] == []
    settings = json.loads((site.folder / ".openclaw/openclaw.json").read_text())
    settings["plugins"]["allow"].remove("prism-facet")
    other = site.write(site.folder / "other.json", settings)
    done = site.run("check", status=1, env={**site.env, "OPENCLAW_CONFIG_PATH": str(other)})
    assert "plugins.allow" in done.stdout


def test_a_context_rule_follows_the_model(site, gateway):
    site.rules({"model:m": "prompts/reviewer.md"})
    assert "Read every line." in system_text(gateway.say("Which model?"))


def test_a_workspace_file_is_not_sent_twice(site, gateway):
    (gateway.workspace("bob") / "AGENTS.md").write_text("Keep the desk tidy.")
    settings = json.loads((site.home / "prismfacet.json").read_text())
    settings["agents"]["bob"]["layout"] = "openclaw"
    site.write("prismfacet.json", settings)
    assert "Keep the desk tidy." in site.read("bob")
    assert strings(gateway.say("Your files?", "bob")).count("Keep the desk tidy.") == 1


def test_the_agent_adds_a_rule_through_mcp(site, gateway, model):
    site.write("prompts/learnt.md", "Never deploy on a Friday.")
    # OpenClaw offers the model its MCP tools behind one of its own.
    model.call_next("tool_call", id="prompt-rules__add",
                    args={"router": "agent-id", "key": "ada", "file": "prompts/learnt.md"})
    last = gateway.say("Remember that")
    assert site.stored_rules().get("agent-id:ada") == "prompts/learnt.md", last["messages"][-2:]
    assert "mcp" in site.run("rules", "log").stdout
    assert "Never deploy on a Friday." in system_text(gateway.say("What did you learn?"))


def test_the_rules_still_arrive_when_the_daemon_is_down(site, gateway):
    site.kill()
    try:
        site.write("prompts/developer.md", "Carry on regardless.")
        assert "Carry on regardless." in system_text(gateway.say("Anyone there?"))
        wait_until(lambda: "using prismfacet render" in gateway.log.read_text())
    finally:
        site.mount()


# This comes last, since the subagent's result starts a turn that would meet the next test.
def test_a_subagent_is_matched_on_its_task_alone(site, gateway, model):
    site.rules({"mention:subagent": "prompts/reviewer.md",
                "mention:otters": "prompts/developer.md"})
    earlier = len(model.requests)
    model.call_next("tool_call", id="sessions_spawn", args={"task": "Count the otters."})
    last = gateway.say("Delegate it", conversation="delegating")
    [sent, *_] = wait_until(lambda: [text for text in map(strings, model.requests[earlier:])
                                     if "[Subagent Task]\n\nCount the otters." in text],
                            30, f"the subagent, after {last['messages'][-2:]}")
    assert "Write a test first." in sent and "Read every line." not in sent
