"""Conversations that remember: stickyTurns and sessionBase, and histories in providers' shapes."""

import json
import random
import sqlite3
from contextlib import closing

import pytest
from composing import (REGISTRY_HEAD, fenced, give_chat_layout, give_layout, give_rule, markers,
                       sha256)
from harness import wait_until


def set_up(site, **settings):
    layout = give_layout(site, ["rules"], ["rules", "projects"])
    site.settings(layout=layout, workspace="ws", **settings)
    site.write("ws/MEMORY.md", REGISTRY_HEAD + "| **Atlas** | atlas.md |\n")
    site.write("ws/atlas.md", "Maps.")
    site.rules({})
    give_rule(site, "Base.")
    give_rule(site, "Careful.", "mention:deploy", "prompts/deploy.md")


def whole(turn):
    return {"message": turn} if isinstance(turn, str) else turn


def by_render(site, turn, session="s"):
    return site.run("render", "ada", "--session", session, "--turn", "-",
                    input=json.dumps(whole(turn))).stdout


def by_mount(site, turn, session="s"):
    return site.turn("ada", session, turn)


def by_ask(site, turn, session="s"):
    with open(site.mnt / ".prismfacet/ask", "r+b", buffering=0) as ask:
        ask.write(json.dumps({"agent": "ada", "session": session, **whole(turn)}).encode() + b"\n")
        answer = json.loads(ask.read(1 << 16))
    return answer["base"] + answer["turn"]


WAYS = [by_mount, by_render, by_ask]


def stored(site, query="SELECT count(*) FROM conversations"):
    with closing(sqlite3.connect(site.state / "conversations.db")) as db, db:
        return db.execute(query).fetchall()


def test_a_mention_lasts_for_sticky_turns_whichever_way_each_turn_comes(site):
    set_up(site, stickyTurns=2)
    site.mount()
    chance = random.Random(14)
    said = {"s": [], "t": []}
    for step in range(60):
        if step == 30:
            site.unmount()
            site.mount()
        session = chance.choice("st")
        said[session].append(chance.choice(["deploy", "atlas", "ok", "yes", "no"]))
        prompt = chance.choice(WAYS)(site, said[session][-1], session)
        recent = said[session][-3:]
        assert ("Careful." in prompt, "Maps." in prompt) == ("deploy" in recent, "atlas" in recent)


def test_a_turn_counts_once_however_it_is_written_read_and_rebuilt(site):
    set_up(site, stickyTurns=1)
    site.mount()
    by_mount(site, "deploy")
    site.sh("echo yes > ada/sessions/s/message")
    for number in range(3):
        site.write("prompts/a.md", f"Base {number}.")
        assert site.read("ada/sessions/s") == f"Base {number}.\n\nCareful.\n"
    explanation = site.read("ada/sessions/s", "explain.txt")
    assert "carried over: mention:deploy, from 1 turn ago" in explanation
    assert "Careful." not in by_mount(site, "yes")


def test_the_hook_shares_a_conversation_with_the_other_ways(site):
    set_up(site, stickyTurns=2)
    site.ego(ada={})
    by_render(site, "deploy")
    data = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "yes"})
    answers = [site.run("hook", "ada", input=data).stdout for _ in range(3)]
    assert ["Careful." in answer for answer in answers] == [True, True, False]


def test_conditions_on_a_mention_stay_in_force(site):
    set_up(site, stickyTurns=1)
    site.write("prompts/b.md", "Relax.")
    site.rules({"always:always": ["prompts/deploy.md if mention:ship",
                                  "prompts/b.md unless mention:ship"]})
    assert [by_render(site, text) for text in ("ship", "yes", "bye")] == [
        "Careful.\n", "Careful.\n", "Relax.\n"]


def test_a_turn_without_projects_gets_none_that_is_carried_over(site):
    set_up(site, stickyTurns=2)
    by_render(site, "deploy atlas")
    assert by_render(site, {"message": "atlas", "projects": False}) == "Base.\n\nCareful.\n"
    assert "Maps." in by_render(site, "yes")


def test_explain_and_an_unnamed_render_change_no_conversation(site):
    set_up(site, stickyTurns=1)
    by_render(site, "deploy", "cli")
    assert "Careful." not in site.run("render", "ada", "--message", "atlas").stdout
    assert "carried" not in site.json("explain", "ada", "--message", "yes")
    report = site.json("render", "ada", "--session", "cli", "--message", "yes")
    assert report["carried"] == {"mention:deploy": 1}
    assert report["compiledText"] == "Base.\n\nCareful.\n"


def test_the_defaults_remember_nothing_and_make_no_file(site):
    set_up(site)
    site.mount()
    for way in WAYS:
        way(site, "deploy")
        assert way(site, "yes") == "Base.\n"
    site.sh("rm -r ada/sessions/s")
    site.run("forget", "ada", "s")
    assert not list(site.state.glob("conversations*"))


@pytest.mark.parametrize("way", WAYS)
def test_the_first_base_stays_until_a_refresh(site, way):
    set_up(site, sessionBase="first")
    site.mount()
    way(site, "hello")
    site.write("prompts/a.md", "New.")
    site.unmount()
    site.mount()
    assert way(site, "hi", "other") == "New.\n"
    assert way(site, "deploy") == "Base.\n\nCareful.\n"
    record = site.json("log", "ada", "--session", "s")["records"][-1]
    assert site.run("show", record["promptHash"]).stdout == "Base.\n\nCareful.\n"
    assert record["sourceDigest"][0] == {"path": "prompts/a.md", "sha256": sha256("Base.")}
    assert way(site, {"message": "hi", "refresh": True}) == "New.\n"
    site.write("prompts/a.md", "Newer.")
    assert way(site, "hi") == "New.\n"


def test_a_first_turn_that_is_read_again_keeps_its_base(site):
    set_up(site, sessionBase="first")
    site.mount()
    by_mount(site, {"message": "hello", "refresh": True})
    site.write("prompts/a.md", "New.")
    assert site.read("ada/sessions/s") == "Base.\n"
    assert "which this conversation keeps" in site.read("ada/sessions/s", "explain.txt")


def test_a_turn_neither_repeats_nor_lacks_a_file_when_the_current_base_differs(site):
    set_up(site, sessionBase="first")
    by_render(site, "hello")
    site.rules({"always:always": "prompts/deploy.md",
                "mention:deploy": ["prompts/a.md", "prompts/deploy.md"]})
    assert by_render(site, "deploy") == "Base.\n\nCareful.\n"


def test_a_base_with_a_marker_is_not_kept(site):
    set_up(site, sessionBase="first")
    site.rules({"always:always": "prompts/late.md"})
    assert markers(by_render(site, "hello"))
    for text in "Here.", "Edited.":
        site.write("prompts/late.md", text)
        assert by_render(site, "hello") == "Here.\n"


@pytest.mark.parametrize("script", ["rm -r ada/sessions/s", "prismfacet forget ada s"])
def test_an_ended_conversation_starts_afresh(site, script):
    set_up(site, stickyTurns=5, sessionBase="first")
    site.mount()
    by_mount(site, "deploy")
    site.write("prompts/a.md", "New.")
    site.sh(script)
    assert stored(site, "SELECT count(*) FROM bases") == [(0,)]
    assert by_mount(site, "yes") == "New.\n"


def test_chat_text_is_never_stored_and_a_forgotten_text_leaves_the_kept_base(site):
    set_up(site, stickyTurns=5, sessionBase="first")
    site.write("prompts/a.md", "Use tok-51c9e.")
    site.mount()
    by_mount(site, "deploy the surprise")
    site.write("prompts/a.md", "New.")
    assert "tok-51c9e" in by_mount(site, "yes")
    site.run("forget", "--containing", "tok-51c9e")
    for path in site.state.glob("conversations*"):
        assert b"tok-51c9e" not in path.read_bytes() and b"surprise" not in path.read_bytes()
    assert by_mount(site, "yes") == "New.\n\nCareful.\n"


def test_idle_conversations_and_those_past_the_limit_go(site):
    set_up(site, stickyTurns=5)
    by_render(site, "deploy", "idle")
    stored(site, "UPDATE conversations SET used = 1")
    stored(site, """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1300)
        INSERT INTO conversations SELECT 'ada', i, 1234, unixepoch() * 1000, '{}', NULL FROM n""")
    by_render(site, "deploy")
    stored(site, "UPDATE upkeep SET trimmed = 0")
    site.mount()
    wait_until(lambda: stored(site) == [(1250 + 1,)])
    assert "Careful." in by_mount(site, "yes") and "Careful." not in by_mount(site, "yes", "idle")


def test_a_past_that_cannot_be_read_leaves_a_marker(site):
    set_up(site, stickyTurns=5)
    by_render(site, "deploy")
    stored(site, "PRAGMA user_version = 99")
    assert markers(by_render(site, "yes"))


def test_a_wrong_session_base_is_refused(site):
    site.settings(sessionBase="last")
    assert 'expected "current" or "first"' in site.run("render", "ada", status=1).stderr


@pytest.mark.parametrize("message, role, text", [
    ({"role": "user", "name": "x", "content": [
        {"type": "text", "text": "Look", "cache_control": {}},
        {"type": "image_url", "image_url": {"url": "data:AAAA"}},
        {"type": "document", "source": {"data": "AAAA"}}]}, "user", "Look\n[image]\n[document]"),
    ({"role": "assistant", "content": None, "refusal": None, "tool_calls": [
        {"id": "1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}]},
     "assistant", "[tool call: ls] {}"),
    ({"role": "assistant", "function_call": {"name": "ls", "arguments": "{}"}},
     "assistant", "[tool call: ls] {}"),
    ({"role": "assistant", "content": None, "refusal": "No."}, "assistant", "No."),
    ({"role": "assistant", "content": [
        {"type": "thinking", "thinking": "Hm", "signature": "x"},
        {"type": "tool_use", "id": "1", "name": "ls", "input": {"a": 1}}]},
     "assistant", '[tool call: ls] {"a":1}'),
    ({"role": "user", "content": [{"type": "tool_result", "is_error": True, "content": [
        {"type": "text", "text": "Gone"}]}]}, "user", "[tool error]\nGone"),
    ({"type": "function_call_output", "call_id": "1", "output": "a.md"},
     "tool", "[tool result]\na.md"),
])
def test_history_takes_the_providers_messages(site, message, role, text):
    give_chat_layout(site)
    site.rules({})
    turn = {"history": [{"role": "assistant", "content": None}, message]}
    assert by_render(site, turn) == fenced(f"Chat history: {role}", text) + "\n"


def test_explain_shows_a_conversations_next_turn_and_does_not_count_it(site):
    set_up(site, stickyTurns=1)
    by_render(site, "deploy")
    for message in ["yes", "atlas", "yes"]:
        report = site.json("explain", "ada", "--session", "s", "--message", message)
        assert report["carried"] == {"mention:deploy": 1}
    assert by_render(site, "yes") == "Base.\n\nCareful.\n"
    assert "--message" in site.run("explain", "ada", "--session", "s", status=2).stderr


def test_removing_a_turn_leaves_its_conversation(site):
    set_up(site, stickyTurns=5)
    site.mount()
    by_mount(site, "deploy")
    site.sh("rm ada/sessions/s/message")
    assert not (site.mnt / "ada/sessions/s/SYSTEM.md").exists()
    assert "Careful." in by_mount(site, "yes")
    site.sh("rm ada/sessions/s/message && rmdir ada/sessions/s")
    assert "Careful." not in by_mount(site, "yes")


def test_commands_leave_a_short_log_for_the_next_rather_than_wait_for_syncs(site):
    set_up(site, stickyTurns=1)
    log = site.state / "conversations.db-wal"
    sizes = []
    for _ in range(25):
        for message in ["deploy", "yes"]:
            assert "Careful." in by_render(site, message)
            sizes.append(log.stat().st_size if log.exists() else 0)
    assert 0 < sizes.count(0) <= 5 and max(sizes) < 128 * 1024
