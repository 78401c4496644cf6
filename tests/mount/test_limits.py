"""Each limit is refused by name under a cap on memory and time. Below it, cost is linear."""

import contextlib
import errno
import json
import os
import shutil
import time

import pytest
from harness import MARKER, PROGRAM, SANITIZED, scale
from stress import peak_kib, write_rule

MIB = 1 << 20
HUGE = 1 << 40  # sparse, and far more than the cap would let us read
MANY = [f"{i}.md" for i in range(500)]
TABLE = "|Project|File|\n|-|-|\n"


def cap(mib):
    return [] if SANITIZED else ["prlimit", f"--data={mib * MIB}", "--cpu=60"]


def refusal(site, *args):
    return site.command([*cap(64), PROGRAM, *args], status=1).stderr


def test_a_source_may_have_4_mib_and_no_more(site):
    source = site.write("prompts/big.md", "x" * 4 * MIB)
    site.mount(wrapper=cap(256))
    write_rule(site, "always:always", "prompts/big.md")
    assert len(site.read("ada")) == 4 * MIB + 1

    for size in [4 * MIB + 1, HUGE]:
        os.truncate(source, size)
        marker = site.read("ada")
        assert marker.startswith(MARKER) and "big.md" in marker and "4 MiB" in marker
        assert "4 MiB" in site.status()["problems"][0]
        with pytest.raises(OSError):
            write_rule(site, "role:dev", "prompts/big.md")
        assert "4 MiB" in site.errors().splitlines()[-1]
        assert "4 MiB" in refusal(site, "rules", "add", "--router", "role", "--key", "dev",
                                  "--file", source)


@pytest.mark.parametrize("name, frame", [("message", "%s"), ("turn.json", '{"message":"%s"}')])
def test_a_turn_may_have_4_mib_and_no_more(site, name, frame):
    site.mount(wrapper=cap(256))
    session = site.mnt / "ada/sessions/chat"
    text = frame % ("x" * (4 * MIB - len(frame % "")))
    (session / name).write_text(text)
    assert (session / "SYSTEM.md").read_text() == ""

    with pytest.raises(OSError) as refused:
        (session / name).write_text(text + " ")
    assert refused.value.errno == errno.EFBIG
    assert "4 MiB" in site.errors()
    assert not (session / "SYSTEM.md").exists()


@pytest.mark.parametrize("name", ["ada/sessions/chat/message", "rules/role:dev", "rules/.swap"])
def test_an_endless_or_far_flung_write_is_refused(site, name):
    site.mount(wrapper=cap(256))
    for script in ["yes '' >", f"truncate -s {HUGE} ", f"echo | dd seek={MIB} conv=notrunc of="]:
        assert "File too large" in site.sh(script + name, status=1).stderr
        assert "over the limit" in site.errors().splitlines()[-1]
    assert site.stored_rules() == {}


def test_the_commands_stop_reading_endless_input(site):
    assert "4 MiB" in refusal(site, "render", "ada", "--turn", "/dev/zero")
    done = site.command([*cap(256), PROGRAM, "rules", "import", "/dev/zero"], status=1)
    assert "64 MiB" in done.stderr


def test_a_prompt_may_have_16_mib_and_no_more(site):
    names = [f"prompts/{i}.md" for i in range(4)]
    for name in names:
        site.write(name, "x" * (4 * MIB - 2))
    site.write(names[0], "x" * (4 * MIB - 1))
    site.write("prompts/more.md", "y")
    site.rules({"always:always": names, "mention:more": "prompts/more.md"})
    site.mount(wrapper=cap(256))
    assert len(site.read("ada")) == 16 * MIB

    with pytest.raises(OSError):
        site.turn("ada", "chat", "more")
    assert "16 MiB" in site.errors()
    site.write(names[0], "x" * 4 * MIB)
    with pytest.raises(OSError):
        site.read("ada")
    assert "16 MiB" in site.errors().splitlines()[-1]
    assert "16 MiB" in site.status()["problems"][0]


def render_two_gigabytes(site, status):
    """Offers 500 files of 4 MiB as prompts/N.md, as includes of all.md, and as projects."""
    first = site.write("prompts/first.md", "x" * 4 * MIB)
    for name in MANY:
        os.link(first, first.with_name(name))
    site.write("prompts/all.md", "".join(f"<!-- include: {name} -->\n" for name in MANY))
    site.write("prompts/MEMORY.md", TABLE + "".join(f"|atlas|{name}|\n" for name in MANY))
    return site.command([*cap(256), PROGRAM, "render", "ada", "--message", "atlas"], status=status)


@pytest.mark.parametrize("files", [MANY, ["all.md"]], ids=["list", "includes"])
def test_rules_of_gigabytes_are_refused_before_they_are_read(site, files):
    site.rules({"always:always": [f"prompts/{name}" for name in files]})
    assert "16 MiB" in render_two_gigabytes(site, 1).stderr


@pytest.mark.parametrize("trim", [20_000, 4 * MIB])
def test_projects_of_gigabytes_are_refused_or_cut_short(site, trim):
    site.settings(workspace="prompts", maxFileChars=trim)
    done = render_two_gigabytes(site, None)
    assert done.returncode in (0, 1), done.stderr
    assert "limit" in done.stderr if done.returncode else MARKER in done.stdout


@pytest.mark.parametrize("name", ["rules.json", "ego.json"])
def test_the_rules_and_the_ego_file_may_have_64_mib_and_no_more(site, name):
    site.write("prompts/dev.md", "Develop.")
    site.rules({"role:dev": "prompts/dev.md"})
    site.ego(ada={"role": "dev"})
    path = site.write(name, (site.home / name).read_bytes().ljust(64 * MIB))
    site.mount(wrapper=cap(512))
    assert site.read("ada") == "Develop.\n"
    assert site.status()["problems"] == []

    for size in [64 * MIB + 1, HUGE]:
        os.truncate(path, size)
        assert site.read("ada") == "Develop.\n"
        problem = site.status()["problems"][0]
        assert name in problem and "64 MiB" in problem


def test_includes_go_8_deep_and_no_deeper_however_they_fan_out(site):
    for depth in range(10):
        site.write(f"prompts/{depth}.md", f"{depth}\n" + f"<!-- include: {depth + 1}.md -->\n" * 50)
    site.write("prompts/9.md", "9")
    site.rules({"agent-id:ada": "prompts/1.md", "agent-id:bob": "prompts/0.md"})
    site.mount(wrapper=cap(256))
    assert site.read("ada").split() == list("123456789")
    assert f"8\n{MARKER}includes are over the limit of 8 deep" in site.read("bob")
    assert "8 deep" in site.status()["problems"][0]


@pytest.mark.parametrize("count, size, limit, memory", [
    (10_000, 10, "10,000 sessions", 256), (64, 4 * MIB, "256 MiB", 512)])
@pytest.mark.slow
def test_sessions_stop_at_their_limit_until_one_is_removed(site, count, size, limit, memory):
    site.mount(wrapper=cap(memory))
    sessions = site.mnt / "ada/sessions"
    message = b"x" * size
    for number in range(count):
        (sessions / f"s{number}/message").write_bytes(message)
    with pytest.raises(OSError) as refused:
        (sessions / "extra/message").write_bytes(b"x")
    assert refused.value.errno == errno.ENOSPC
    assert limit in site.errors()

    (sessions / "s1/message").write_bytes(message)
    assert (sessions / "s0/SYSTEM.md").read_text() == ""
    shutil.rmtree(sessions / "s0")
    assert site.turn("ada", "extra", "x") == ""


def test_writes_that_are_never_closed_stop_at_256_mib(site):
    site.mount(wrapper=cap(1024))
    with pytest.raises(OSError) as refused, contextlib.ExitStack() as files:
        for _ in range(100):
            file = files.enter_context(open(site.mnt / "ada/sessions/chat/message", "wb"))
            file.write(b"x" * 4 * MIB)
    assert refused.value.errno == errno.ENOSPC
    assert "256 MiB" in site.errors()
    assert site.turn("ada", "chat", "x" * 4 * MIB) == ""


def repeat(pattern, size):
    """About `size` bytes of `pattern`, with each @ counting up."""
    count = size // len(pattern.replace("@", "0" * 6).encode())
    if "@" not in pattern:
        return pattern * count
    return "".join(pattern.replace("@", f"{i:06}") for i in range(count))


INCLUDE = "\n\n<!-- include: end.md -->"
LAST_ROW = "\n|atlas|end.md|\n"
MARKS = "\u0301\u0316"  # in the order that normalization has to reverse

# Where the text goes, what comes before it, what is repeated, and what comes after.
SHAPES = {
    "lines": ("prompts/rule.md", "", "a\r\n", INCLUDE),
    "open front matter": ("prompts/rule.md", "---\n", "k@: v\n", INCLUDE),
    "one include": ("prompts/rule.md", "", "<!-- include: end.md -->\n", ""),
    "missing includes": ("prompts/rule.md", "", "<!-- include: m@.md -->\n", INCLUDE),
    "open comments": ("prompts/rule.md", "", "<!-- include: ", INCLUDE),
    "backticks": ("prompts/rule.md", "a", "`", INCLUDE),
    "code spans": ("prompts/rule.md", "", "a`b``c```", INCLUDE),
    "brackets": ("prompts/rule.md", "", "[a](<![*_", INCLUDE),
    "nested quotes": ("prompts/rule.md", "", "> - ", INCLUDE),
    "link references": ("prompts/rule.md", "", "[r@]: x\n\n[r@]\n\n", INCLUDE),
    "variables": ("prompts/rule.md", "", "{{prismfacet.agent}}{{prismfacet.v@}}", INCLUDE),
    "table rows": ("work/MEMORY.md", TABLE, "|p@|p@.md|\n", LAST_ROW[1:]),
    "mentioned rows": ("work/MEMORY.md", TABLE + LAST_ROW[1:], "|atlas|p@.md|\n", ""),
    "tables": ("work/MEMORY.md", "", TABLE + "|p@|f|\n\n", TABLE + LAST_ROW[1:]),
    "table columns": ("work/MEMORY.md", TABLE, "|a", LAST_ROW),
    "long project name": ("work/MEMORY.md", TABLE + "|", "a", "|f|" + LAST_ROW),
    "marks in a table": ("work/MEMORY.md", TABLE + "|a", MARKS, "|f|" + LAST_ROW),
    "marks in a message": ("turn", '{"message":"a', MARKS, ' atlas"}'),
    "ligatures in a message": ("turn", '{"message":"', "\ufdfa\u0390", ' atlas"}'),
    "near mentions": ("turn", '{"message":"', "atlas-", ' atlas"}'),
    "backticks in a message": ("turn", '{"message":"', "`", ' atlas"}'),
    "history": ("turn", '{"history":[', '{"role":"user","content":"@"},',
                '{"role":"user","content":"x"}],"message":"atlas"}'),
    "memory": ("turn", '{"memory":[', '"m@",', '"x"],"message":"atlas"}'),
    "context fields": ("turn", '{"context":{', '"k@":"v",', '"k":"v"},"message":"atlas"}'),
    "channels": ("turn", '{"context":{"channel":[', '"c@",', '"c"]},"message":"atlas"}'),
    "rules": ("rules.json", "{", '"role:r@":"prompts/rule.md",', '"role:dev":"prompts/end.md"}'),
    "mention rules": ("rules.json", "{", '"mention:m@":"prompts/rule.md",',
                      '"mention:atlas":"prompts/end.md"}'),
    "paths of a rule": ("rules.json", '{"role:dev":[', '"prompts/m@.md",', '"prompts/end.md"]}'),
    "agents": ("ego.json", '{"agent-scope":{', '"a@":{"role":"ops"},', '"ada":{"role":"dev"}}}'),
}


def cost_of_turn(site, shape, size):
    """The CPU seconds and peak KiB of a new daemon that serves one turn."""
    place, head, pattern, tail = shape
    text = head + repeat(pattern, size - len(head + tail)) + tail
    if place != "turn":
        site.write(place, text)
    site.mount(wrapper=cap(1024))
    (site.mnt / "ada/sessions/chat/turn.json").write_text(
        text if place == "turn" else json.dumps({"message": "atlas"}))
    assert site.read("ada", "sessions/chat/SYSTEM.md").count("The end.") == 1
    cpu_clock = ~site.pid << 3 | 2  # as clock_getcpuclockid() makes it
    cost = time.clock_gettime(cpu_clock), peak_kib(site.pid)
    site.unmount()
    return cost


@pytest.mark.parametrize("name", SHAPES)
def test_time_and_memory_grow_linearly(site, name):
    place = SHAPES[name][0]
    site.settings(layout="openboa", workspace="work")
    for each in ["PROFILE", "MANDATE", "IDENTITY", "AGENT", "TOOLS"]:
        site.write(f"work/{each}.md", each)
    site.write("work/MEMORY.md", TABLE + LAST_ROW[1:] * (place == "turn"))
    site.write("work/end.md", "The end.")
    site.write("prompts/end.md", "The end.")
    site.write("prompts/rule.md", "A rule.")
    site.rules({"always:always": "prompts/rule.md",
                **({"role:dev": "prompts/end.md"} if place == "ego.json" else {})})
    site.ego(ada={"role": "dev"})

    size = scale(MIB // 2, 4 * MIB)
    small, large = (cost_of_turn(site, SHAPES[name], each) for each in [size // 10, size])
    print(f"{name}: {small[0]:.2f} s, {small[1]} KiB; ten times: {large[0]:.2f} s, {large[1]} KiB")
    # Quadratic growth would be a hundredfold.
    # ASan checks all of a string at each search within it, which is quadratic by itself.
    assert SANITIZED or (large[0] < 30 * small[0] and large[1] < 12 * small[1])
