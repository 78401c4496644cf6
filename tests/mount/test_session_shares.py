"""Under --allow-group, no member can keep sessions from the owner or from another member."""

import json
import sys

import pytest
from test_access import colleague, member, site  # noqa: F401

FILL = """
import errno, os, sys
for number in range(20000):
    try:
        with open(f"{os.environ['M']}/ada/sessions/{number}/message", "w") as message:
            message.write("x" * int(sys.argv[1]))
    except OSError as error:
        sys.exit(print(number, errno.errorcode[error.errno]))
"""


@pytest.mark.root
@pytest.mark.parametrize("size, share", [(1, 1250), (4 << 20, 8)])
def test_a_member_who_fills_their_share_stops_nobody_else(member, colleague, size, share):  # noqa
    done = member.sh(f"{sys.executable} - {size} <<'END'\n{FILL}\nEND")
    assert done.stdout.split() == [str(share), "ENOSPC"]
    assert "How to deploy." in member.site.turn("ada", "own", "deploy")
    assert "How to deploy." in colleague.say("theirs", "deploy")


@pytest.mark.root
def test_the_owner_gets_a_session_id_that_a_member_took_first(member):  # noqa: F811
    member.say("chat", "hello")
    assert "How to deploy." in member.site.turn("ada", "chat", "deploy")
    for name in "message", "SYSTEM.md":
        assert member.is_denied(f"cat $M/ada/sessions/chat/{name}")
    assert member.is_denied("echo mine > $M/ada/sessions/chat/message")


@pytest.mark.root
def test_each_user_has_conversations_of_their_own(member):  # noqa: F811
    owner = member.site
    owner.settings(**json.loads((owner.home / "prismfacet.json").read_text()), stickyTurns=5)
    owner.run("render", "ada", "--session", "owners", "--message", "deploy")
    assert "How to deploy." not in member.say("owners", "yes")
    member.say("theirs", "deploy")
    assert "How to deploy." in member.say("theirs", "yes")
    assert "How to deploy." not in owner.turn("ada", "theirs", "yes")
