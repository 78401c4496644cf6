"""Under --allow-group, what one member holds open cannot make anyone else fail."""

import contextlib
import subprocess

import pytest
import test_access
from harness import wait_until
from stress import preload
from test_access import GROUP, SHARED, User

pytestmark = pytest.mark.root
site, member, colleague = test_access.site, test_access.member, test_access.colleague  # fixtures

MIB = 1 << 20

# Calls take(number) until it is refused, says how far it came, and keeps everything open.
HOLDER = """
import errno, os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
os.chdir(sys.argv[1])
def say(session, size):
    with open(f"ada/sessions/{session}/message", "wb") as file:
        file.write(b"x" * size)
%s
try:
    for number in range(int(sys.argv[2])):
        take(number)
    print(number + 1, "OK", flush=True)
except OSError as error:
    print(number, errno.errorcode[error.errno], flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def holding(user, code, most):
    argv = ["/usr/bin/python3", "-c", HOLDER % code, user.site.mnt, str(most)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/",
                          **user.identity) as holder:
        count, outcome = holder.stdout.readline().split()
        yield int(count), outcome


def assert_others_are_served(site, colleague):
    assert site.turn("ada", "own", "x" * 4 * MIB).startswith(SHARED)
    site.sh("echo prompts/deploy.md > rules/role:dev")
    assert colleague.say("theirs", "Hello").startswith(SHARED)


WRITERS = {
    "writing": """
def take(number):
    file = os.open("ada/sessions/mine/message", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.ftruncate(file, 4 << 20)
""",
    "reading and writing": """
say("mine", 4 << 20)
os.stat("ada/sessions/mine/SYSTEM.md")
def take(number):
    os.open("ada/sessions/mine/message", os.O_RDWR)
""",
}


@pytest.mark.parametrize("way", WRITERS)
def test_a_member_s_open_writes_stop_at_their_share(site, member, colleague, way):
    with holding(member, WRITERS[way], 100) as outcome:
        assert outcome == (8, "ENOSPC")
        assert "32 MiB" in site.errors()
        assert_others_are_served(site, colleague)
    wait_until(lambda: member.sh("echo hi > $M/ada/sessions/mine/message", None).returncode == 0)


def test_a_member_may_keep_only_so_many_versions_open(site, member, colleague):
    site.write("prompts/big.md", "{{prismfacet.agent}}" + "x" * 3 * MIB)
    site.sh("echo prompts/big.md >> rules/always:always")
    code = "def take(number): os.open(f'agent{number}/SYSTEM.md', os.O_RDONLY)"
    with holding(member, code, 100) as outcome:
        assert outcome == (21, "ENOSPC")
        assert "64 MiB" in site.errors()
        assert_others_are_served(site, colleague)
    wait_until(lambda: member.sh("head -c 1 $M/last/SYSTEM.md", None).returncode == 0)


def test_one_version_counts_once_however_often_it_is_open(site, member):
    site.write("prompts/shared.md", "x" * 4 * MIB)
    code = "def take(number): os.open('ada/SYSTEM.md', os.O_RDONLY)"
    with holding(member, code, 200) as outcome:
        assert outcome == (200, "OK")


def test_a_member_may_keep_only_so_many_listings_open(site, member, colleague):
    site.ego(**{f"{number:0250}": {} for number in range(4000)})
    with holding(member, "def take(number): os.open('.', os.O_RDONLY)", 200) as (count, outcome):
        assert outcome == "ENOSPC" and 60 < count < 70
        assert len(colleague.list("")) > 4000
        assert_others_are_served(site, colleague)


CLOSERS = """
import threading
def take(number):
    file = os.open(f"ada/sessions/s{number}/message", os.O_WRONLY | os.O_CREAT)
    os.write(file, b"x")
    files.append(file)
    if len(files) == 100:
        for file in files:
            threading.Thread(target=os.close, args=[file]).start()
files = []
"""


def test_a_member_s_stuck_requests_take_a_share_of_the_threads_and_the_rest_wait(site, colleague):
    flag = site.folder / "hang"
    hanging = [*preload(site, "hang_calls.c"), f"HANG={flag}"]
    site.mount("--allow-group", str(GROUP), wrapper=hanging)
    flag.touch()
    with holding(User(site, 64001, [GROUP]), CLOSERS, 100):
        try:
            wait_until(lambda: len(flag.read_text()) >= 64)
            assert site.turn("ada", "own", "Hello").startswith(SHARED)
            assert colleague.read("ada/SYSTEM.md") == SHARED
            assert len(flag.read_text()) == 64
        finally:
            flag.unlink()
    assert all(site.read("ada", f"sessions/s{number}/message") == "x" for number in range(100))
