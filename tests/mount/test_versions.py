"""The versions of files, restore, searching the history, and erasing a text."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest
from composing import give_chat_layout, give_rule, give_workspace, sha256, state_holds

SECRET = 'tok/"é-7f3a9c1d5b'


@pytest.fixture(autouse=True)
def source(site):
    give_chat_layout(site)
    return give_rule(site, "one")


def hashes(site, file="prompts/a.md"):
    return [each["sha256"] for each in site.json("log", "--file", file)["versions"]]


def found(site, *args):
    return [(each["agent"], each["session"]) for each in site.json("log", *args)["records"]]


def sql(site, statement, *values):
    with closing(sqlite3.connect(site.state / "history.db", isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def assert_erased(site):
    for path in site.state.iterdir():
        for encoding in ("utf-8", "utf-16-le"):
            assert "7f3a9c1d5b".encode(encoding) not in path.read_bytes(), path


def test_each_served_text_of_a_file_and_its_includes_is_a_version(site, source):
    part = site.write("prompts/part.md", "part")
    texts = ["one", "---\nname: x\n---\none", "<!-- include: part.md -->", "", "one"]
    site.mount()
    for text in texts:
        source.write_text(text)
        site.read("ada")
        site.read("bob")
    site.kill()
    assert hashes(site) == list(map(sha256, texts))
    assert hashes(site, str(part)) == [sha256("part")]
    assert len(hashes(site, "prismfacet.json")) == 1


def test_versions_hold_no_workspace_text(site, source):
    give_workspace(site, {"SOUL.md": "PRIVATE", "own.md": "PRIVATE too"}, layout="openclaw")
    give_rule(site, "PRIVATE too", "agent-id:ada", "ws/ada/own.md")
    assert "PRIVATE too" in site.run("render", "ada").stdout
    assert hashes(site) and not hashes(site, "ws/ada/own.md")
    assert not sql(site, "SELECT * FROM contents WHERE instr(body, CAST('PRIVATE' AS BLOB))")


def test_restore_is_exact_and_keeps_the_mode_the_link_and_the_unread_edit(site, source):
    first = "---\r\nname: é\r\n---\r\nold\r\n".encode("utf-16")
    real = site.write("prompts/real.md", first, mode=0o640)
    source.unlink()
    source.symlink_to("real.md")
    site.mount()
    assert site.read("ada") == "old\n"
    site.unmount()
    real.write_text("never read")
    replaced = site.json("restore", "prompts/a.md")["replaced"]
    assert real.read_bytes() == first and source.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    site.run("restore", "real.md", replaced[:8], cwd=real.parent)
    assert real.read_text() == "never read"


def test_restore_brings_back_a_deleted_file_and_broken_settings(site, source):
    site.run("render", "ada")
    settings = site.home / "prismfacet.json"
    good = settings.read_bytes()
    settings.write_text("{broken")
    source.unlink()
    source.parent.rmdir()
    for path in site.state.glob("journal*"):
        path.unlink()
    site.run("restore", "prompts/a.md")
    site.run("restore", "prismfacet.json")
    assert source.read_text() == "one" and settings.read_bytes() == good


def test_restore_changes_nothing_without_a_version_or_a_place_for_the_edit(site, source):
    site.run("render", "ada")
    assert "no earlier version" in site.run("restore", "prompts/a.md", status=1).stderr
    source.write_text("edit")
    assert "beef" in site.run("restore", "prompts/a.md", "beef", status=1).stderr
    sql(site, "CREATE TRIGGER full BEFORE INSERT ON contents BEGIN SELECT raise(FAIL, 'no'); END")
    assert "cannot be stored" in site.run("restore", "prompts/a.md", status=1).stderr
    assert source.read_text() == "edit"


def test_the_last_two_versions_outlast_keep_days(site, source):
    for text in "abcd":
        source.write_text(text)
        site.run("render", "ada")
    sql(site, "UPDATE versions SET time = id")
    site.run("render", "ada", "--message", "hello")
    assert hashes(site) == [sha256("c"), sha256("d")]


def test_grep_agrees_with_a_search_of_the_whole_prompts(site, source):
    chance = random.Random(1)
    site.mount()
    served = []
    for agent in ("ada", "bob", "cy"):
        source.write_text("".join(chance.choices("ab.*", k=12)))
        served.append((agent, None, site.read(agent)))
        served.append((agent, "s", site.turn(agent, "s", "".join(chance.choices("ab.*", k=12)))))
    for _ in range(30):
        start = chance.randrange(13)
        text = chance.choice(served)[2][start:start + chance.randint(1, 9)]
        assert found(site, f"--grep={text}") == [each[:2] for each in served if text in each[2]]


def test_since_finds_what_was_still_being_served(site, source):
    for text, agent in [("bad", "ada"), ("bad", "bob"), ("good", "bob")]:
        source.write_text(text)
        site.run("render", agent)
    sql(site, "UPDATE records SET time = time - 10 * 86400000")
    assert found(site, "--grep", "bad", "--since", "7d") == [("ada", None)]
    assert found(site, "bob", "--since", time.strftime("%Y-%m-%d")) == [("bob", None)]
    assert "2 agents: ada, bob" in site.run("log", "--grep", "bad", "--since", "2w").stdout
    assert "soon" in site.run("log", "--since", "soon", status=2).stderr


@pytest.mark.parametrize("file", ["prompts/a.md", "trials/t/prompts/a.md", "prismfacet.json"])
def test_forget_refuses_while_an_input_has_the_text(site, file):
    site.write(file, json.dumps({"separator": SECRET}).encode("utf-16"))
    done = site.run("forget", "--containing", SECRET, status=1)
    assert file in done.stderr and "7f3a" not in done.stderr


def test_forget_erases_a_text_from_every_file_of_the_state(site, source):
    site.mount()
    source.write_bytes(f"---\nkey: {SECRET}\n---\nfront".encode("utf-16"))
    site.read("ada")
    source.write_text(f"Use {SECRET}.")
    site.ego(ada={"role": "dev", "note": SECRET})
    site.rules({"always:always": "prompts/a.md", "agent-id:x": f"prompts/{SECRET}.md"})
    site.turn("ada", "s", "hello")
    site.read("bob")
    site.write("prompts/a.md", "clean")
    site.ego(ada={"role": "dev"})
    site.rules({"always:always": "prompts/a.md"})
    site.turn("ada", "live", SECRET)
    (site.mnt / "ada/sessions/unread/message").write_text(SECRET)
    (site.mnt / "ada/sessions/innocent/message").write_text("hello")
    (site.state / "daemon.log.1").write_text(f"before\nproblem: {SECRET}\nafter\n")
    (site.state / "history.db.corrupt-1").write_text(SECRET[:5] + "PAGE" + SECRET[5:])
    (site.state / "history.db.corrupt-2").write_text("harmless")

    done = site.run("forget", "--containing", "-", input=SECRET + "\n")
    assert "Erased 3 records" in done.stdout and "7f3a" not in done.stdout + done.stderr
    assert_erased(site)
    assert state_holds(site, "harmless") and state_holds(site, "after")
    source.write_text("later")
    for session in ("live", "unread", "innocent"):
        assert "later" in site.read(f"ada/sessions/{session}")
    site.unmount()
    assert_erased(site)
    assert found(site) == [("ada", None), ("ada", "innocent")]
    assert hashes(site) == [sha256("clean"), sha256("later")]
    site.run("rules", "log")


def test_a_daemon_does_not_put_back_an_erased_last_good_copy(site):
    site.ego(ada={"role": SECRET[-10:]}, bob={"role": "dev"})
    site.mount()
    site.read("ada")
    site.ego(ada={"role": 7}, bob={"role": "dev"})
    site.read("ada")
    assert site.json("forget", "--containing", SECRET[-10:])["lastGoodCopies"]
    site.ego(ada={"role": 7}, bob={"role": "ops"})
    site.read("ada")
    site.unmount()
    assert_erased(site)
