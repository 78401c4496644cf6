"""hook: an agent program's JSON in, its additional context out."""

import json
import re

import pytest
from harness import MARKER

BASE, DEPLOY = "Be brief.", "Never on a Friday."


@pytest.fixture(autouse=True)
def home(site):
    site.write("prompts/a.md", BASE)
    site.write("prompts/deploy.md", DEPLOY)
    site.rules({"agent-id:ada": "prompts/a.md", "mention:deploy": "prompts/deploy.md"})


def answer_to(site, data, *words):
    """The text for the model, and that for the user."""
    answer = json.loads(site.run("hook", *(words or ["ada"]), input=data).stdout)
    return answer["hookSpecificOutput"]["additionalContext"], answer.get("systemMessage")


def hook(site, event, *words, **fields):
    data = {"hook_event_name": event, "session_id": "s1", "cwd": "/", **fields}
    return answer_to(site, json.dumps(data), *words)


def say(site, message, *words, **fields):
    return hook(site, "UserPromptSubmit", *words, prompt=message, **fields)


@pytest.mark.parametrize("event", ["UserPromptSubmit", "BeforeAgent"])
def test_a_prompt_gets_only_what_the_turn_adds(site, event):
    assert hook(site, event, prompt="Hello") == ("", None)
    data = json.dumps({"hook_event_name": event, "prompt": "deploy it"})
    assert json.loads(site.run("hook", "ada", input=data).stdout) == {
        "hookSpecificOutput": {"hookEventName": event, "additionalContext": DEPLOY}}


@pytest.mark.parametrize("event", ["SessionStart", "SubagentStart"])
def test_a_start_gets_the_base(site, event):
    assert hook(site, event) == (BASE, None)


def test_an_edit_is_given_once_to_each_conversation_and_replaces_the_earlier_text(site):
    hook(site, "SessionStart")
    say(site, "Hello", session_id="s2")
    site.write("prompts/a.md", "Be kind.")
    assert hook(site, "SubagentStart") == ("Be kind.", None)
    for session in ["s1", "s2"]:
        note, *rest = say(site, "deploy", session_id=session)[0].split("\n\n")
        assert "replace" in note and rest == ["Be kind.", DEPLOY]
        assert say(site, "Hello", session_id=session) == ("", None)


def test_a_resumed_conversation_gets_the_base_again_only_if_it_lacks_it(site):
    hook(site, "SessionStart", source="startup")
    assert hook(site, "SessionStart", source="resume") == ("", None)
    assert hook(site, "SessionStart", source="compact") == (BASE, None)
    assert hook(site, "SessionStart", source="resume", timestamp="now") == (BASE, None)
    site.write("prompts/a.md", "Be kind.")
    assert re.fullmatch(r".*replace.*\n\nBe kind\.", hook(site, "SessionStart", source="resume")[0])


def test_an_edit_that_is_taken_back_is_told_too(site):
    words = ["ada", "--have", site.json("render", "ada")["promptHash"]]
    assert hook(site, "SessionStart", *words) == say(site, "Hello", *words) == ("", None)
    for text in ["Be kind.", BASE]:
        site.write("prompts/a.md", text)
        assert say(site, "Hello", *words)[0].endswith(f"]\n\n{text}")


def test_a_turn_is_on_record_under_the_programs_session(site):
    say(site, "deploy", session_id="chat-7")
    say(site, "deploy", session_id="chat-8")
    listed = site.run("log", "ada", "--session", "chat-7", "--grep", DEPLOY, "--json").stdout
    assert re.findall(r'"via":\s*"(\w+)"', listed) == ["hook"]


def test_a_turn_that_cannot_be_recorded_is_given_and_the_user_is_told(site):
    site.state.write_text("a file in the way")
    text, told = say(site, "deploy")
    assert text == DEPLOY and "history" in told


def test_a_mention_sticks_and_a_start_is_no_turn(site):
    site.settings(stickyTurns=1)
    say(site, "deploy")
    assert hook(site, "SubagentStart") == (BASE, None)
    assert [say(site, "Go ahead")[0] for _ in range(2)] == [DEPLOY, ""]


def test_a_conversation_can_keep_its_first_base(site):
    site.settings(sessionBase="first")
    say(site, "Hello")
    site.write("prompts/a.md", "Be kind.")
    assert say(site, "Hello") == ("", None)
    assert hook(site, "SessionStart", source="compact") == (BASE, None)


def test_the_model_that_the_program_names_is_a_condition(site):
    site.rules({"agent-id:ada": ["prompts/a.md", "prompts/deploy.md if model:gpt-*"]})
    assert [say(site, "Hi", model=name)[0] for name in ["gpt-6", "other"]] == [DEPLOY, ""]


def test_a_mention_in_geminis_own_block_does_not_count(site):
    assert say(site, "<hook_context>How to deploy</hook_context>\n\nHello") == ("", None)


def test_odd_ids_and_messages_get_their_text(site):
    assert say(site, "\0deploy \ud83d", session_id="../" * 200) == (DEPLOY, None)


@pytest.mark.parametrize("letter", ["x", "日", "😀"])
def test_text_that_is_too_long_is_not_cut_in_silence(site, letter):
    site.write("prompts/a.md", letter * 10001)
    for words in [["ada"], ["ada", "--program", "claude"]]:
        text, told = hook(site, "SessionStart", *words)
        assert len(text.encode("utf-16-le")) <= 20000 and "limit" in told
        command = re.search(r"the user: (.*)\]", text)[1]
        assert site.command(["sh", "-c", command]).stdout == letter * 10001 + "\n"
    assert hook(site, "SessionStart", "ada", "--program", "codex") == (letter * 10001, None)


def test_several_hooks_share_a_subagents_long_base(site):
    lines = [f"Rule {n}." for n in range(2500)]
    site.write("prompts/a.md", "\n".join(lines))
    parts = [hook(site, "SubagentStart", "ada", f"--part={n}/4") for n in [1, 2, 3, 4]]
    assert [line for text, _ in parts for line in text.splitlines()[2:]] == lines
    assert all(len(text) <= 10000 and not told for text, told in parts)
    assert "limit" in hook(site, "SubagentStart", "ada", "--part=2/2")[1]
    assert "2/3" in hook(site, "SubagentStart", "ada", "--part=3/2")[1]


@pytest.mark.parametrize("data, cause", [
    ("", "input"), ("[]", "object"), ('{"prompt": "deploy', "input:1:"), ("{}", "hook_event_name"),
    ('{"hook_event_name": "Stop"}', "Stop"), ('{"hook_event_name": "BeforeAgent"}', "prompt"),
    pytest.param(json.dumps({"hook_event_name": "BeforeAgent", "prompt": "x" * 5000000}), "4 MiB",
                 id="huge"),
])
def test_bad_input_is_told_to_the_model_and_the_user(site, data, cause):
    text, told = answer_to(site, data)
    assert text.startswith(MARKER) and cause in text and cause in told


def test_text_that_cannot_be_had_is_told_to_the_model_and_the_user(site):
    site.write("rules.json", "{")
    assert all("rules.json:1:" in each for each in say(site, "Hello"))
    site.rules({"agent-id:ada": "prompts/a.md", "mention:deploy": "prompts/gone.md"})
    assert all("gone.md" in each for each in say(site, "deploy"))
    assert all("unknown agent" in each for each in say(site, "Hello", "adda"))
