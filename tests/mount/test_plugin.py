"""The installed OpenClaw plugin, called as the gateway calls it."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MARKER, NODE24, PREFIX, PROGRAM, wait_until

PLUGIN = PREFIX / "lib/prismfacet/openclaw"
BASE = {"appendSystemContext": "Be brief, 日本語 too.\n\nWrite tests."}
ATLAS = "## Project: atlas\n\nAtlas maps things."


def turn(message="hello", **context):
    return [{"prompt": message, "messages": []}, {"agentId": "ada", "sessionId": "s1", **context}]


def with_hooks(**hooks):
    return {"plugins": {"entries": {"prism-facet": {"hooks": hooks}}}}


class Gateway:
    def __init__(self, process):
        self.process = process
        self.log = []

    def together(self, turns):
        print(json.dumps(turns), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        self.log = reply["log"]
        return reply["results"]

    def ask(self, *args, **context):
        return self.together([turn(*args, **context)])[0]

    def holds_a_file_in(self, folder):
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(link).startswith(f"{folder}/"):
                    return True
        return False

    def fell_back(self):
        return any("using prismfacet render" in line for line in self.log)


@pytest.fixture
def workspace(site):
    site.rules({"always:always": "prompts/all.md", "agent-id:ada": "prompts/ada.md",
                "channel:discord": "prompts/public.md", "model:m1": "prompts/model.md",
                "mention:deploy": "prompts/deploy.md"})
    for name, text in {"all": "Be brief, 日本語 too.", "ada": "Write tests.", "public": "In public.",
                       "model": "Think.", "deploy": "Deploy with care."}.items():
        site.write(f"prompts/{name}.md", text)
    site.write("ws/MEMORY.md", "Private.\n\n| Project | File |\n|-|-|\n| atlas | atlas.md |\n"
                               "| diary | MEMORY.md |\n")
    return site.write("ws/atlas.md", "Atlas maps things.").parent


@pytest.fixture
def start(site, workspace):
    """Starts a gateway with these plugin settings. Each must be able to exit by itself."""
    with contextlib.ExitStack() as stack:
        def start(wrapper=(), plugin=PLUGIN, config=None, **settings):
            host = Path(__file__).with_name("plugin_host.mjs")
            process = subprocess.Popen(
                [*wrapper, NODE24, "--input-type=module", "-e", host.read_text(), host.name,
                 plugin / "index.js", json.dumps({"mount": str(site.mnt), **settings}),
                 json.dumps({**with_hooks(allowConversationAccess=True), **(config or {})})],
                env=site.env, cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                encoding="utf-8")
            stack.callback(process.kill)
            stack.callback(process.communicate, timeout=30)
            return Gateway(process)
        yield start


@pytest.fixture
def gateway(site, start):
    site.mount()
    return start()


def unmount_when_idle(site, gateway):
    wait_until(lambda: not gateway.holds_a_file_in(site.mnt))
    site.unmount()


def daemon_id(site):
    return int((site.mnt / ".prismfacet/pid").read_text())


def signal_the_daemon_within_a_turn(site, name):
    """The next turn that says "halt" has a router send the daemon this signal."""
    note = site.write(site.folder / "daemon", str(daemon_id(site)))
    site.env["PRISMFACET_NODE"] = NODE24
    site.write("routers/halt.mjs", f"""import fs from "node:fs";
        export const wantsTurn = true;
        export function resolve({{ turn }}) {{
          if (!turn?.message.includes("halt") || !fs.existsSync("{note}")) return null;
          const daemon = Number(fs.readFileSync("{note}", "utf8"));
          fs.rmSync("{note}");
          process.kill(daemon, "{name}");
          return null;
        }}""")
    return note


def test_an_edit_shows_on_the_next_turn_and_each_turn_is_on_record(site, gateway):
    assert gateway.ask() == BASE
    site.write("prompts/ada.md", "Write docs.")
    assert gateway.ask()["appendSystemContext"].endswith("too.\n\nWrite docs.")
    assert gateway.log == []
    assert len(site.read("ada", "prompts/s1.jsonl").splitlines()) == 2


@pytest.mark.parametrize("mounted", [True, False])
def test_only_text_that_depends_on_the_message_stays_out_of_the_system_prompt(
        site, workspace, start, mounted):
    site.settings(separator="\n→\n")
    if mounted:
        site.mount()
    gateway = start()
    result = gateway.ask("deploy atlas", workspaceDir=str(workspace), channel="discord",
                         modelId="m1")
    assert result == {
        "appendSystemContext": "Be brief, 日本語 too.\n→\nWrite tests.\n→\nIn public.\n→\nThink.",
        "prependContext": f"Deploy with care.\n→\n{ATLAS}"}
    assert gateway.fell_back() != mounted


def test_settings_move_either_text(site, start):
    site.mount()
    moved = start(basePlacement="prependSystemContext", messagePlacement="appendContext")
    assert moved.ask("deploy") == {"prependSystemContext": BASE["appendSystemContext"],
                                   "appendContext": "Deploy with care."}
    assert start(messagePlacement="appendSystemContext").ask("deploy") == {
        "appendSystemContext": BASE["appendSystemContext"] + "\n\nDeploy with care."}


def test_a_mention_in_replayed_history_does_not_count(gateway):
    event, context = turn("earlier: deploy\nnow: hello")
    assert gateway.together([[{**event, "currentUserMessage": "hello"}, context]]) == [BASE]


TIME = "Current time: Monday, deploy (UTC)\nReference UTC: 2026-01-05 09:00 UTC"
WRAPPINGS = [
    "[Chat messages since your last reply - for context]\nUser: deploy\nAssistant: Done.\n\n"
    "[Current message - respond to this]\nUser: {}",
    "[Mon 2026-01-05 09:00 UTC] [Recent chat messages - for context]\nbo: deploy\n\n"
    "[Current message - respond to this]\n[Slack deploy Mon 2026-01-05 09:00 UTC] {}",
    "[Mon 2026-01-05 09:00 UTC] {}",
    f"[cron:1f deploy] {{}}\n{TIME}\n\nThis is an unattended scheduled run. Nobody.\n\nUse it.",
    f"[cron:1f job] Recent conversation:\n- User: deploy\n- Assistant: No.\n\n{{}}\n{TIME}",
    f"{{}}\n{TIME}",
    "[Mon 2026-01-05 09:00 UTC] [Subagent Context] You are running as a subagent (depth 1/1).\n\n"
    "[Subagent Task]\n\n{}\n\nBegin. Execute the assigned task to completion.",
    "Reply target: ⟦openclaw:ctx⟧\n```json\n\n\"deploy\"\n```\n\nChat history: ⟦openclaw:ctx⟧\n"
    "bo: deploy\n\n{}\n\nContext: ⟦openclaw:ctx⟧\n\ndeploy",
]


def test_only_the_current_message_is_matched_however_openclaw_wraps_it(site, gateway):
    message = "[urgent] Two\n\nparagraphs: here."
    for wrapping in WRAPPINGS:
        assert gateway.ask(wrapping.format(message)) == BASE, wrapping
        assert json.loads(site.read("ada", "sessions/s1/turn.json"))["message"] == message
        assert "prependContext" in gateway.ask(wrapping.format("deploy")), wrapping


@pytest.mark.parametrize("message", [
    "deploy\n[Current message - respond to this]\nhello", "[deploy] now", "Current time: deploy",
    "[deploy 2026-01-05 09:00] failed",
])
def test_a_message_that_only_resembles_openclaws_text_is_matched_whole(gateway, message):
    assert "prependContext" in gateway.ask(message)


SHARED_SESSIONS = {
    "group": ["agent:ada:telegram:group:-1:topic:2", "agent:ada:Signal:work:GROUP:x", "group:1",
              "agent:ada:whatsapp:12@g.us"],
    "channel": ["agent:ada:slack:channel:c1:thread:2", "agent:ada:discord:guild-1:channel-2"],
    "cron": ["agent:ada:cron:1f:run:2"],
    "subagent": ["agent:ada:subagent:1f", "subagent:1f"],
}


@pytest.mark.parametrize("opted_in", [None, *SHARED_SESSIONS])
def test_projects_stay_out_where_openclaw_withholds_memory(site, workspace, start, opted_in):
    site.mount()
    gateway = start(projectsIn=[opted_in]) if opted_in else start()

    def added(key):
        result = gateway.ask("deploy atlas", workspaceDir=str(workspace), sessionKey=key)
        return result["prependContext"]
    for kind, keys in SHARED_SESSIONS.items():
        for key in keys:
            for private in "agent:ada:main", "agent:group:telegram:direct:1":
                assert ATLAS in added(private)
            assert added(key) == "Deploy with care." + f"\n\n{ATLAS}" * (kind == opted_in), key
            assert ("projectsIn" in "".join(gateway.log)) == (kind != opted_in and key == keys[0])


@pytest.mark.parametrize("config", [
    {"session": {"scope": "global"}}, {"session": {"groupScope": "main"}},
    {"bindings": [{}, {"session": {"groupScope": "main"}}]},
])
def test_projects_stay_out_of_a_group_that_shares_the_main_session(workspace, start, config):
    gateway = start(config=config)
    context = {"workspaceDir": str(workspace), "sessionKey": "agent:ada:main", "senderId": "7"}
    assert gateway.ask("atlas", chatId="-100", **context) == BASE
    assert gateway.ask("atlas", chatId="7", **context)["prependContext"] == ATLAS


@pytest.mark.parametrize("mounted", [True, False])
def test_a_mention_is_carried_over_but_its_project_not_into_a_group(
        site, workspace, start, mounted):
    site.settings(stickyTurns=5)
    if mounted:
        site.mount()
    gateway = start(config={"session": {"groupScope": "main"}})
    context = {"workspaceDir": str(workspace), "sessionKey": "agent:ada:main", "senderId": "7"}
    private = {**BASE, "prependContext": f"Deploy with care.\n\n{ATLAS}"}
    assert gateway.ask("deploy atlas", chatId="7", **context) == private
    assert gateway.ask("yes, go ahead", chatId="7", **context) == private
    assert gateway.ask("any news?", chatId="-100", **context) == {
        **BASE, "prependContext": "Deploy with care."}
    assert gateway.ask("yes, go ahead", sessionId="other", chatId="7", **context) == BASE


def test_conversations_that_keep_their_first_base_each_get_their_own(site, gateway):
    site.settings(sessionBase="first")
    assert gateway.ask(sessionId="old") == BASE
    site.write("prompts/ada.md", "Write docs.")
    for _ in range(2):
        new, old = gateway.together([turn(sessionId="new"), turn(sessionId="old")])
        assert old == BASE and new["appendSystemContext"].endswith("Write docs.")


@pytest.mark.parametrize("name", ["TOOLS.md", "HEARTBEAT.md"])
def test_a_rule_may_point_at_a_file_that_openclaw_no_longer_loads(site, gateway, name):
    site.settings(workspace="ws")
    site.write(f"ws/{name}", "Use the staging host.")
    site.rules({"agent-id:ada": f"ws/{name}"})
    assert (gateway.ask(), gateway.log) == ({"appendSystemContext": "Use the staging host."}, [])


@pytest.mark.parametrize("hooks, setting", [
    ({}, "allowConversationAccess"),
    ({"allowConversationAccess": True, "allowPromptInjection": False}, "allowPromptInjection"),
])
def test_a_setting_that_blocks_the_hook_is_an_error_at_the_start(start, hooks, setting):
    gateway = start(config=with_hooks(**hooks))
    gateway.together([])
    [line] = gateway.log
    assert line.startswith("error") and setting in line


def test_workspace_files_are_left_to_openclaw(site, workspace, gateway):
    site.settings(layout="openclaw", workspace="ws")
    for name in ["AGENTS", "SOUL", "IDENTITY"]:
        site.write(f"ws/{name}.md", f"Own {name}.")
    site.write("ws/irc.md", "Be brief.")
    site.rules({**site.stored_rules(), "channel:irc": ["ws/irc.md", "ws/other/USER.md"]})
    site.write("ws/other/USER.md", "Private too.")
    assert "Private." in site.read("ada")
    result = gateway.ask("atlas", workspaceDir=str(workspace), channel="irc")
    assert result == {"appendSystemContext": BASE["appendSystemContext"] + "\n\nBe brief.",
                      "prependContext": ATLAS}
    assert "USER.md is left out" in gateway.log[0]


@pytest.mark.parametrize("mounted", [True, False])
def test_a_project_cannot_bring_back_a_file_that_openclaw_withholds(
        site, workspace, start, mounted):
    if mounted:
        site.mount()
    gateway = start()
    assert gateway.ask("my diary", workspaceDir=str(workspace)) == BASE
    assert "MEMORY.md is left out" in gateway.log[-1]


@pytest.mark.parametrize("sessions", [1, 25])
def test_concurrent_turns_do_not_mix(site, gateway, sessions):
    site.rules({f"mention:word{n}": str(site.write(f"prompts/{n}.md", f"Rule {n}."))
                for n in range(100)})
    results = gateway.together([turn(f"word{n}", sessionId=f"s{n % sessions}") for n in range(100)])
    assert results == [{"prependContext": f"Rule {n}."} for n in range(100)]
    assert gateway.log == []


def test_any_session_id_will_do(site, gateway):
    ids = ["../../bob", ".hidden", "a\nb", "x" * 300, "\ud800", "--help", "agent:ada:main", None]
    assert gateway.together([turn(sessionId=each) for each in ids]) == [BASE] * len(ids)
    assert gateway.log == []
    assert len(list((site.mnt / "ada/sessions").iterdir())) == len(ids)


def test_the_agent_comes_from_the_session_key_when_it_is_not_named(gateway):
    assert gateway.together([[{}, {"sessionKey": "agent:ada:main"}], [{}, {}]]) == [
        BASE, {"appendSystemContext": "Be brief, 日本語 too."}]


@pytest.mark.parametrize("filler", ["\0\ud83d", "\x01" * 800_000, "😀" * 1_200_000 + "x"],
                         ids=["not JSON text", "long when escaped", "long"])
def test_any_message_will_do(workspace, gateway, filler):
    result = gateway.ask(f"deploy {filler} atlas", workspaceDir=str(workspace))
    assert result == {**BASE, "prependContext": f"Deploy with care.\n\n{ATLAS}"}
    assert not gateway.fell_back()


def test_a_problem_is_marked_on_every_turn_and_logged_once(site, gateway):
    (site.home / "prompts/ada.md").unlink()
    assert MARKER in gateway.ask()["appendSystemContext"]
    assert "prompts/ada.md" in gateway.log[0]
    assert MARKER in gateway.ask()["appendSystemContext"]
    assert gateway.log == []


def test_an_empty_prompt_is_logged(site, gateway):
    site.rules({})
    assert gateway.ask() == {}
    assert "empty" in gateway.log[0]


def test_rules_outlast_a_crash_and_the_mount_is_used_again_once_it_is_back(site, gateway):
    assert gateway.ask() == BASE
    site.kill()
    assert gateway.ask() == BASE and gateway.fell_back()
    site.mount()
    assert gateway.ask() == BASE and not gateway.fell_back()


def test_the_folder_under_the_mount_is_not_taken_for_it(site, gateway):
    gateway.ask()
    unmount_when_idle(site, gateway)
    assert gateway.ask() == BASE and gateway.fell_back()
    assert list(site.mnt.iterdir()) == []

    copy = site.write(site.mnt / ".prismfacet/ask", "")
    assert gateway.ask("deploy")["prependContext"] == "Deploy with care."
    assert copy.read_text() == ""


def test_an_idle_gateway_lets_the_mount_go_and_finds_the_next_one(site, gateway):
    for _ in range(2):
        assert gateway.ask() == BASE and not gateway.fell_back()
        unmount_when_idle(site, gateway)
        site.mount()


def test_a_frozen_daemon_stalls_neither_the_turns_nor_the_gateway(site, start):
    site.mount()
    gateway = start(deadlineMs=500)
    with site.keeper_asleep():
        os.kill(site.pid, signal.SIGSTOP)
        assert gateway.together([turn(sessionId=f"s{n}") for n in range(8)]) == [BASE] * 8
        assert "no answer in 500 ms" in gateway.log[0]
        assert gateway.ask() == BASE
        assert "an earlier turn" in gateway.log[0]
    wait_until(lambda: gateway.ask() == BASE and not gateway.fell_back())
    assert gateway.ask("deploy") == {**BASE, "prependContext": "Deploy with care."}


def test_an_answer_that_comes_too_late_reaches_no_later_turn(site, start):
    site.mount()
    note = signal_the_daemon_within_a_turn(site, "SIGSTOP")
    gateway = start(deadlineMs=1500)
    wait_until(lambda: gateway.ask() == BASE and not gateway.fell_back())
    with site.keeper_asleep():
        late, queued = gateway.together([turn("halt the deploy"), turn("queued")])
        assert (late, queued) == ({**BASE, "prependContext": "Deploy with care."}, BASE)
        assert "no answer in" in gateway.log[0] and not note.exists()

    def is_back():
        assert gateway.ask() == BASE
        return not gateway.fell_back()
    wait_until(is_back)


def test_a_turn_that_a_crash_cuts_off_is_asked_again(site, gateway):
    site.may_restart = True
    crashed = daemon_id(site)
    signal_the_daemon_within_a_turn(site, "SIGKILL")
    assert gateway.ask("halt the deploy") == {**BASE, "prependContext": "Deploy with care."}
    assert gateway.log == [] and daemon_id(site) != crashed


def test_turns_at_once_each_get_a_long_base_whole_before_and_after_an_edit(site, gateway):
    for word in "日本語", "é":
        text = f"{word} " * 100_000 + "end"
        site.rules({"always:always": str(site.write("prompts/long.md", text))})
        results = gateway.together([turn(sessionId=f"s{n}") for n in range(8)])
        assert results == [{"appendSystemContext": text}] * 8 and gateway.log == []


def test_the_fallback_uses_the_folders_in_the_settings(site, start):
    site.env.update(PRISMFACET_HOME="/nonexistent", PRISMFACET_STATE="/nonexistent", PATH="/bin")
    gateway = start(command=str(PROGRAM), home=str(site.home), state=str(site.state))
    assert gateway.ask() == BASE
    assert gateway.ask(agentId="-x") == {"appendSystemContext": "Be brief, 日本語 too."}
    site.mount("--home", site.home, "--state", site.state)
    assert len(site.read("ada", "prompts/s1.jsonl").splitlines()) == 1


def test_without_a_home_setting_the_fallback_uses_the_one_that_was_mounted(site, start):
    site.mount()
    del site.env["PRISMFACET_HOME"]
    gateway = start()
    gateway.ask()
    unmount_when_idle(site, gateway)
    assert gateway.ask() == BASE


@pytest.mark.parametrize("settings, agent, why", [
    ({"command": "/nonexistent"}, "ada", "ENOENT"),
    ({"home": "/nonexistent"}, "ada", "/nonexistent"),
    ({}, "../ada", "no agent id"),
])
def test_when_the_fallback_fails_too_both_the_model_and_the_log_are_told(
        start, settings, agent, why):
    gateway = start(**settings)
    assert gateway.ask("x" * 500_000, agentId=agent)["appendSystemContext"].startswith(MARKER)
    assert gateway.log[-1].startswith("error") and why in gateway.log[-1]


@pytest.mark.root
def test_a_gateway_that_is_only_in_the_group_names_no_workspace(site, workspace, start):
    site.settings(workspace="ws")
    site.folder.chmod(0o755)
    site.mount("--allow-group", "nogroup")
    # The checkout may be closed to that user; setpriv reaches Node with its last privileges.
    gateway = start(["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"],
                    shutil.copytree(PLUGIN, site.folder / "plugin"))
    assert gateway.ask("atlas", workspaceDir=str(workspace)) == {**BASE, "prependContext": ATLAS}
    assert gateway.log == []
