"""Turns on one descriptor: a line of JSON in, a line of JSON out."""

import contextlib
import json
import mmap
import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dropins
import pytest
from composing import (MIB, fenced, give_chat_layout, give_rule, give_workspace, json_lines,
                       sha256)
from harness import ROOT, wait_until
from test_access import GROUP, User

ADA = {"agent": "ada"}
TURN = {"agent": "ada", "session": "s"}


def line(request):
    return json.dumps(request).encode() + b"\n"


class Asker:
    def __init__(self, site, flags=os.O_RDWR):
        self.fd = os.open(site.mnt / ".prismfacet/ask", flags)

    def close(self):
        os.close(self.fd)

    def write(self, data):
        assert os.write(self.fd, data) == len(data)

    def read(self, size=1 << 16):
        data = b""
        while not data.endswith(b"\n"):
            piece = os.read(self.fd, size)
            assert piece
            data += piece
        assert data.count(b"\n") == 1
        return json.loads(data)

    def __call__(self, request, **more):
        self.write(request if isinstance(request, bytes) else line({**request, **more}))
        return self.read()


@pytest.fixture
def connect(site):
    """Opens descriptors, mounting first if need be."""
    with contextlib.ExitStack() as stack:
        def opened(*flags):
            if not site.keeper:
                site.mount()
            return stack.enter_context(contextlib.closing(Asker(site, *flags)))
        yield opened


@pytest.fixture
def ask(site, connect):
    give_chat_layout(site)
    give_rule(site, "Base.")
    return connect()


def shown(message):
    return f"\n\n{fenced('Current input', message)}\n"


def test_base_and_turn_are_the_sessions_prompt_which_goes_on_record(site, ask):
    answer = ask(TURN, message="hé")
    assert (answer["base"], answer["turn"], answer["problems"]) == ("Base.", shown("hé"), [])
    prompt = answer["base"] + answer["turn"]
    assert (answer["promptHash"], answer["baseHash"]) == (sha256(prompt), sha256("Base.\n"))
    assert [r["promptHash"] for r in json_lines(site.read("ada", "prompts/s.jsonl"))] == [
        answer["promptHash"]]
    assert site.read("ada", "sessions/s/SYSTEM.md") == prompt
    assert json.loads(site.read("ada", "sessions/s/turn.json")) == {"message": "hé"}


def test_the_record_names_the_program_that_opened_the_descriptor(site, ask):
    site.sh("""exec 3<>.prismfacet/ask
        exec sed -n 'p;q' <<<'{"agent": "ada", "session": "s"}' >&3""")
    (record,) = wait_until(lambda: (site.mnt / "ada/prompts/s.jsonl").exists()
                           and json_lines(site.read("ada", "prompts/s.jsonl")))
    assert (record["via"], record["program"], record["uid"]) == ("ask", "bash", os.geteuid())


def test_the_base_is_left_out_until_it_changes(site, ask):
    first = ask(ADA)
    assert (first["base"], first["turn"]) == ("Base.", "\n")
    assert "base" not in ask(TURN, have=first["baseHash"])
    give_rule(site, "Edit.")
    assert ask(TURN, have=first["baseHash"])["base"] == "Edit."


def test_an_empty_base_is_still_a_prefix(site, ask):
    site.rules({})
    assert (ask(ADA)["base"], ask(ADA)["turn"], ask(ADA)["parts"]) == ("", "", [])
    answer = ask(TURN, message="hi")
    assert (answer["base"], answer["turn"]) == ("", site.read("ada", "sessions/s/SYSTEM.md"))


def test_a_problem_is_in_the_answer(site, ask):
    site.rules({"always:always": "prompts/gone.md"})
    assert "gone.md" in ask(TURN)["problems"][0]


def test_any_text_comes_back_as_the_files_give_it(site, ask):
    chance = random.Random(1)
    alphabet = [*map(chr, range(1, 36)), *"\\\x7f\x80¢Ü\u2028€😀", "plain words " * 2]
    for _ in range(200):
        answer = ask(TURN, message="".join(chance.choices(alphabet, k=chance.randrange(30))))
        assert answer["base"] + answer["turn"] == site.read("ada", "sessions/s/SYSTEM.md")
    assert ask(TURN, message="cut \ud83d")["turn"] == shown("cut \ufffd")


def test_parts_say_what_is_from_the_message_or_a_workspace(site, connect):
    space = give_workspace(site, {"SOUL.md": "Soul.", "MEMORY.md": "Private."})
    for name in "abd":
        site.write(f"prompts/{name}.md", name.upper() + "é")
    site.rules({"always:always": ["prompts/a.md", "prompts/b.md", "ws/ada/MEMORY.md"],
                "mention:deploy": "prompts/d.md"})
    ask = connect()
    answer = ask(TURN, message="deploy")
    text = (answer["base"] + answer["turn"]).encode()
    parts = {text[part["offset"]:][:part["bytes"]].decode(): part for part in answer["parts"]}
    assert "\n\n".join(parts) + "\n" == text.decode()
    assert parts["Aé\n\nBé"].keys() == {"section", "offset", "bytes"}
    assert parts["Private."]["inWorkspace"]
    assert parts["Private."]["files"] == [str(space / "MEMORY.md")]
    assert parts["Dé"]["byMessage"]
    assert ask(TURN, message="deploy", have=answer["baseHash"])["parts"] == answer["parts"]


BAD = [
    (b"{\n", "not valid JSON"), (b"[]\n", "expected an object"), (b"{}\n", 'needs an "agent"'),
    (b'{"agent": 1}\n', 'a string for "agent"'), (b'{"agent": "a\xff"}\n', "not valid UTF-8"),
    (b"\0\n", "not valid UTF-8"), (line({"agent": "../x"}), "agent"),
    (line({**ADA, "session": ""}), "session"), (line({**ADA, "sesion": "s"}), '"session"'),
    (line({**TURN, "message": []}), 'a string for "message"'),
    (b'{"agent": "ada"}', "does not end in a newline"),
    (line({**TURN, "message": "x" * 9 * MIB}), "limit of 4 MiB"), (b"x" * 5 * MIB, "4 MiB"),
]


def test_a_bad_request_gets_an_error_and_the_descriptor_stays_usable(site, ask):
    for request, cause in BAD:
        answer = ask(request)
        assert list(answer) == ["error"] and cause in answer["error"]
        assert site.errors().endswith(f"ask: {answer['error']}\n")
        assert ask(TURN, message="next")["turn"] == shown("next")


def test_half_a_request_disturbs_no_other_descriptor(ask, connect):
    request = line({**TURN, "message": "slow"})
    ask.write(request[:20])
    assert connect()(TURN, message="quick")["turn"] == shown("quick")
    assert ask(request[20:])["turn"] == shown("slow")


@pytest.mark.parametrize("seed", range(3))
def test_requests_cut_anywhere_are_answered_in_order(ask, seed):
    chance = random.Random(seed)
    messages = [f"m{n}" + "x" * chance.choice([0, 9, 300]) for n in range(40)]
    messages[20] = "x" * 4 * MIB
    stream = b"".join(chance.choice([b"", b"\n", b" \r\n", b"\xef\xbb\xbf"])
                      + line({**TURN, "message": message})[:-1] + chance.choice([b"\n", b"\r\n"])
                      for message in messages)
    cuts = sorted({*chance.sample(range(1, 2000), 50), *chance.sample(range(1, len(stream)), 9)})
    for start, end in zip([0, *cuts], [*cuts, len(stream)]):
        ask.write(stream[start:end])
    for message in messages:
        answer = ask.read(chance.choice([7, 100, 1 << 16]))
        assert "error" in answer if len(message) > MIB else answer["turn"] == shown(message)
    assert os.read(ask.fd, 100) == b""


def test_a_read_that_the_kernel_splits_stops_at_the_end_of_the_line(ask):
    def request(size):
        return line({**TURN, "message": "x" * size})
    ask.write(request(MIB))
    overhead = len(os.read(ask.fd, 2 * MIB)) - MIB
    with mmap.mmap(-1, 4 * MIB) as pages:
        ask.write(request(2 * MIB - overhead) + request(1))
        assert os.readv(ask.fd, [pages]) <= 2 * MIB


def test_offsets_and_open_flags_make_no_difference(site, ask, connect):
    os.pwrite(ask.fd, line(ADA), 12345)
    assert json.loads(os.pread(ask.fd, 4096, 1 << 40))["base"] == "Base."
    for flags in os.O_APPEND, os.O_TRUNC | os.O_CREAT, os.O_NONBLOCK:
        other = connect(os.O_RDWR | flags)
        assert [other(ADA)["base"] for _ in range(2)] == ["Base."] * 2
    script = """exec 3<>.prismfacet/ask
        for n in 1 2; do echo '{"agent": "ada"}' >&3; done; read -r one <&3; echo "$one"; cat <&3"""
    assert [answer["base"] for answer in json_lines(site.sh(script).stdout)] == ["Base."] * 2


def test_tools_that_only_read_or_only_write_do_not_hang(site, ask):
    ask.write(line(ADA))
    assert site.sh("cat .prismfacet/ask; ! grep -r Base. .prismfacet/ask").stdout == ""
    site.sh("echo {} > .prismfacet/ask", status=1)
    assert "open it for reading too" in site.errors()


def test_callers_of_one_session_never_get_each_others_prompt(ask, connect):
    def talk(name, own):
        for n in range(300):
            assert own(TURN, message=f"{name} {n}")["turn"] == shown(f"{name} {n}")
    with ThreadPoolExecutor() as pool:
        list(pool.map(talk, "abcd", [connect() for _ in range(4)]))


@pytest.fixture
def flag(site):
    """The agent slowpoke's prompt is not built until this file exists."""
    dropins.prepare(site)
    flag = site.folder / "go"
    dropins.drop_in(site, "sh", f"""case $(cat) in *slowpoke*)
        until [ -e {flag} ]; do sleep 0.01; done;; esac; echo red""")
    return flag


def test_a_slow_build_holds_up_neither_its_write_nor_another_descriptor(flag, connect):
    slow, quick = connect(), connect()
    slow.write(line({"agent": "slowpoke"}))
    slow.write(line(ADA))
    assert quick(ADA)["problems"] == []
    flag.touch()
    assert slow.read()["problems"] == slow.read()["problems"] == []


def test_a_router_may_not_ask(site, connect):
    dropins.prepare(site)
    dropins.drop_in(site, "sh", f"exec 3<>{site.mnt}/.prismfacet/ask; echo red")
    assert connect()(ADA)["problems"]
    assert "open .prismfacet/ask: a router must not" in site.errors()


AS_MEMBER = """
import errno, json, os
def connect(): return os.open(os.environ["M"] + "/.prismfacet/ask", os.O_RDWR)
def ask(fd, **request):
    os.write(fd, json.dumps({"agent": "ada", **request}).encode() + b"\\n")
    return os.read(fd, 300).decode()
"""


def as_member(site, script):
    site.folder.chmod(0o755)
    return User(site, 64001, [GROUP]).sh(
        f"{sys.executable} - <<'END'\n{AS_MEMBER}{script}\nEND").stdout


@pytest.mark.root
def test_a_member_may_ask_but_not_in_anothers_session_or_with_a_workspace(site, connect):
    give_rule(site, "Base.")
    site.mount("--allow-group", str(GROUP))
    connect()(TURN)
    own, taken, placed = as_member(site, """
for more in {"session": "m"}, {"session": "s"}, {"session": "m", "workspace": "/"}:
    print(ask(connect(), **more).strip())""").splitlines()
    assert "Base." in own and "another user" in taken and "only the owner" in placed


@pytest.mark.root
def test_requests_and_unread_answers_count_against_a_members_share(site, connect):
    give_rule(site, "x" * 3 * MIB)
    site.mount("--allow-group", str(GROUP))
    fill = """
print(sum("promptHash" in ask(connect()) for _ in range(12)), ask(connect()), end="")
try: [os.write(connect(), b"x" * 100000) for _ in range(30)]
except OSError as error: print(errno.errorcode[error.errno])"""
    filled = as_member(site, fill)
    assert filled.startswith('10 {"error":"requests and unread') and filled.endswith("ENOSPC\n")
    assert "base" in connect()(ADA)
    wait_until(lambda: as_member(site, fill) == filled, what="the share to be given back")


@pytest.mark.root
def test_a_members_write_that_must_wait_its_turn_holds_up_no_other_user(site, flag, connect):
    site.folder.chmod(0o755)
    site.mount("--allow-group", str(GROUP))
    ask = connect()
    flood = """
for count, fd in enumerate([connect() for _ in range(65)], 1):
    print(count, flush=True)
    os.write(fd, b'{"agent": "slowpoke"}\\n')
os._exit(0)"""
    with subprocess.Popen([sys.executable, "-c", AS_MEMBER + flood], env={"M": site.mnt}, cwd="/",
                          stdout=subprocess.PIPE, **User(site, 64001, [GROUP]).identity) as member:
        assert b"65\n" in member.stdout
        wait_until(lambda: ") R" not in Path(f"/proc/{member.pid}/stat").read_text())
        assert ask(ADA)["problems"] == []
        assert member.poll() is None
        flag.touch()


@pytest.mark.parametrize("language, command", [
    ("python", [sys.executable, "-"]), ("js", ["node", "--input-type=module"])])
def test_the_manuals_example_prints_the_turns_prompt(site, language, command):
    page = (ROOT / "docs/turns.md").read_text()
    example = re.search(rf"^```{language}\n(.*?)^```$", page, re.S | re.M)[1]
    shutil.rmtree(site.home)
    site.run("init")
    site.write("prompts/dev.md", "€" * 100000)
    site.mount()
    printed = site.command(command, input=example, cwd=site.mnt).stdout
    assert "## Project: atlas" in printed and len(printed) > 100000
    assert printed == site.read("ada", "sessions/chat-1/SYSTEM.md")


def test_explain_txt_fits_80_columns(site):
    agent = "specialized-agentic-identity-and-trust-architect"
    give_rule(site, "Text.", f"agent-id:{agent}", f"prompts/engineering/{agent}.md")
    site.mount()
    for text in site.read(agent, "explain.txt"), site.turn(agent, "s", "hi", "explain.txt"):
        assert max(map(len, text.splitlines())) <= 80
        assert f"prompts/engineering/{agent}.md" in text.split()
