"""The record of served prompts: what it holds, and how it fails."""

import itertools
import json
import os
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from composing import (MIB, build_of, give_chat_layout, give_rule, json_lines, problems_of,
                       sha256, state_holds)
from harness import scale, wait_until


@pytest.fixture
def source(site):
    give_chat_layout(site)
    return give_rule(site, "one")


def database(site):
    return closing(sqlite3.connect(site.state / "history.db", isolation_level=None))


def history_bytes(site):
    total = 0
    for path in site.state.glob("history*"):
        with suppress(FileNotFoundError):  # the spool comes and goes
            total += path.stat().st_size
    return total


def logged(site, *options, agent="ada"):
    return [record["promptHash"] for record in site.json("log", agent, *options)["records"]]


def serve(site, source, *texts):
    for text in texts:
        source.write_text(text)
        assert site.read("ada") == text + "\n"
    return [sha256(text + "\n") for text in texts]


def test_a_prompt_is_on_record_once_open_returns_and_not_after_a_stat(site, source):
    site.mount()
    site.sh("stat ada/SYSTEM.md; ls -l ada; cat ada/explain.txt")
    site.run("explain", "ada")
    site.run("rules", "test", "--agent", "ada")
    assert logged(site) == []
    with open(site.mnt / "ada/SYSTEM.md"):
        assert logged(site) == [sha256("one\n")]
    assert site.sh("sha256sum < ada/SYSTEM.md").stdout.split()[0] == build_of(site)["promptHash"]


def test_reading_an_unchanged_prompt_adds_no_record(site, source):
    for _ in range(2):
        site.mount()
        serve(site, source, "one", "one", "one")
        site.run("render", "ada")
        site.unmount()
    assert logged(site) == [sha256("one\n")] * 2  # one for the mount, and one for render


def test_history_jsonl_lists_each_prompt_in_order_and_no_turn(site, source):
    site.mount()
    hashes = serve(site, source, "one", "two\u2028\"é\"", "one")
    site.turn("ada", "s", "chat")
    site.read("bo")
    records = json_lines(site.read("ada", "history.jsonl"))
    assert [record["promptHash"] for record in records] == hashes
    for record in records:
        assert sha256(record["compiledText"]) == record["promptHash"]
        assert record["sourceDigest"] == [
            {"path": "prompts/a.md", "sha256": sha256(record["compiledText"][:-1])}]
        assert abs(record["timestampMs"] / 1000 - source.stat().st_mtime) < 600


def test_a_conversation_has_one_record_a_turn_and_outlives_its_session(site, source):
    site.mount()
    prompts = [site.turn("ada", "s", message) for message in ("a", "b", "b")]
    site.read("ada/sessions/s")
    site.read("ada/sessions/s", "build.json")
    site.turn("ada", "other", "c")
    site.sh("rm -r ada/sessions/s")
    prompts.append(site.run("render", "ada", "--message", "d", "--session", "s").stdout)
    assert sorted(os.listdir(site.mnt / "ada/prompts")) == ["other.jsonl", "s.jsonl"]
    records = json_lines(site.read("ada/prompts", "s.jsonl"))
    assert [record["compiledText"] for record in records] == prompts
    assert logged(site, "--session", "s") == list(map(sha256, prompts))
    assert logged(site, "--session", "s", "--limit", "1") == [sha256(prompts[-1])]


def test_show_takes_a_prefix_and_explains_a_bad_one(site, source):
    site.mount()
    hashes = serve(site, source, *map(str, range(17)))
    assert site.run("show", hashes[3][:8].upper()).stdout == "3\n"
    assert site.json("show", hashes[4]) == {"promptHash": hashes[4], "compiledText": "4\n"}
    digits = [each[0] for each in hashes]
    for prefix, reason in [(max(digits, key=digits.count), "ambiguous"), ("f" * 20, "unknown hash"),
                           ("HEAD", "no hash"), ("", "no hash"), ("s", "no hash")]:
        done = site.run("show", prefix, status=1)
        assert reason in done.stderr and not done.stdout


def test_empty_prompts_and_turns_on_an_empty_base_are_shown(site):
    give_chat_layout(site)
    site.mount()
    for prompt in (site.read("ada"), site.turn("ada", "s", "hello")):
        assert site.run("show", sha256(prompt)).stdout == prompt


def test_diff_compares_served_prompts_and_the_current_one(site, source):
    def changes(*hashes):
        lines = site.run("diff", "ada", *hashes).stdout.splitlines()
        return [line for line in lines[2:] if line[0] in "+-"]

    site.mount()
    assert "no prompt of ada" in site.run("diff", "ada", status=1).stderr
    one, two = serve(site, source, "one", "two")
    assert changes() == ["-one", "+two"]
    source.write_text("three")
    assert changes() == ["-two", "+three"]
    assert changes(one[:10]) == ["-one", "+three"]
    assert changes(two, one) == ["-two", "+one"]
    assert site.run("diff", "ada", one, one).stdout == "No difference.\n"
    assert logged(site) == [one, two]


def test_the_record_can_be_read_when_the_home_is_broken(site, source):
    site.run("render", "ada")
    site.write("prismfacet.json", "{")
    assert site.run("show", logged(site)[0]).stdout == "one\n"


def test_only_its_owner_can_read_the_state(site, source):
    site.mount()
    site.turn("ada", "s", "private")
    assert [path for path in [site.state, *site.state.iterdir()]
            if path.stat().st_mode & 0o077] == []


def test_every_prompt_that_a_reader_got_survives_kill_9(site, source):
    rng = random.Random(5)
    serial = itertools.count()
    got = []

    def take(session):
        try:
            while True:
                text = f"text {next(serial)} " * 50
                if not session:
                    source.write_text(text)
                got.append(site.turn("ada", session, text) if session else site.read("ada"))
        except OSError:
            return

    for _ in range(scale(8, 200)):
        site.mount()
        enough = len(got) + rng.randint(1, 25)
        readers = [threading.Thread(target=take, args=[session]) for session in (None, "a", "b")]
        for reader in readers:
            reader.start()
        wait_until(lambda: len(got) >= enough)
        site.kill()
        for reader in readers:
            reader.join()
    assert set(map(sha256, got)) <= set(logged(site))
    for prompt in {*got[-20:], *rng.sample(got, min(len(got), scale(80, 5000)))}:
        assert site.run("show", sha256(prompt)).stdout == prompt
    site.mount()
    assert site.status()["healthy"]


def test_commands_that_record_at_once_lose_nothing(site, source):
    def render(number):
        done = site.run("render", "ada", "--message", number)
        assert done.stderr == ""
        return sha256(done.stdout)

    with ThreadPoolExecutor(8) as pool:
        hashes = list(pool.map(render, range(40)))
    assert sorted(logged(site)) == sorted(hashes)


@pytest.mark.parametrize("daemon", ["running", "stopped", "killed"])
def test_after_forget_the_conversation_is_in_no_file_of_the_state(site, source, daemon):
    site.write("routers/echo.mjs", """export const wantsTurn = true;
        export const resolve = (context) => JSON.stringify(context).match(/PRIVATE/)?.[0] ?? "";""")
    site.mount()
    for i in range(20):
        site.turn("ada", "gone", f"PRIVATE {i} " * 100 * (i + 1))
        kept = site.turn("ada", "kept", f"public {i}")
    assert state_holds(site, "PRIVATE")
    {"running": site.status, "stopped": site.unmount, "killed": site.kill}[daemon]()
    assert site.json("forget", "ada", "gone")["erased"] == 20
    assert not state_holds(site, "PRIVATE")
    assert site.run("show", sha256(kept)).stdout == kept and len(logged(site)) == 20
    if daemon == "running":
        assert os.listdir(site.mnt / "ada/prompts") == ["kept.jsonl"]
        assert sha256(site.turn("ada", "kept", "after")) == logged(site)[-1]


def test_forget_does_not_claim_to_erase_what_it_did_not(site, source):
    site.run("render", "ada")
    site.run("render", "ada", "--message", "hello", "--session", "s")
    for agent, session in [("ada", "typo"), ("bo", "s"), ("ada", "")]:
        site.run("forget", agent, session, status=1)
    with database(site) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in site.run("forget", "ada", "s", status=1).stderr
    assert len(logged(site)) == 2


def test_turns_store_their_shared_base_once(site, source):
    source.write_text("BASE-" + random.Random(1).randbytes(100000).hex())
    site.mount()
    for i in range(200):
        last = site.turn("ada", f"s{i % 7}", f"message {i}")
    site.unmount()
    assert len(logged(site)) == 200 and site.run("show", sha256(last)).stdout == last
    assert history_bytes(site) < MIB


def test_history_stays_within_keep_mib_and_evicts_turns_first(site, source):
    turns = scale(1500, 100000)
    keep = 1 + turns // 20000
    give_chat_layout(site, keepMiB=keep)
    site.mount()
    bases = serve(site, source, "first", "base" * 4000)
    for i in range(turns):
        last = site.turn("ada", f"s{i % 50}", f"{i:8}" * 100)
        assert i % 50 or history_bytes(site) <= keep * MIB
    hashes = logged(site)
    assert hashes[:2] == bases and hashes[-1] == sha256(last)
    assert 200 * keep < len(hashes) < turns // 2
    assert site.run("show", hashes[2]).stdout.startswith("base") and site.status()["healthy"]


def test_records_older_than_keep_days_go(site, source):
    site.run("render", "ada", "--message", "OLD")
    with database(site) as other:
        other.execute("UPDATE records SET time = time - 31 * 86400000")
    fresh = site.run("render", "ada", "--message", "new").stdout
    assert logged(site) == [sha256(fresh)]


def test_a_locked_history_stops_no_prompt_and_catches_up(site, source):
    site.mount()
    hashes = serve(site, source, "one")
    with database(site) as other:
        other.execute("BEGIN IMMEDIATE")
        hashes += serve(site, source, "two", "three")
        assert "locked" in problems_of(site)
        done = site.run("render", "bo")
        assert done.stdout == "three\n" and "locked" in done.stderr
    wait_until(lambda: site.status()["healthy"])
    assert logged(site) == hashes


@pytest.mark.root
def test_a_full_disk_stops_no_prompt_and_a_later_read_is_recorded(site, source):
    site.state.mkdir()
    site.command(["mount", "-t", "tmpfs", "-o", "size=2m", "none", site.state])
    try:
        site.mount()
        hashes = serve(site, source, "one")
        site.command(["dd", "if=/dev/zero", f"of={site.state}/filler"], status=1)
        hashes += serve(site, source, "two" * 50000)
        assert "full" in problems_of(site)
        (site.state / "filler").unlink()
        site.read("ada")
        wait_until(lambda: site.status()["healthy"])
        assert logged(site) == hashes
    finally:
        site.command(["umount", "--lazy", site.state])


def assert_served_and_reported(site, reason):
    done = site.run("render", "ada")
    assert done.stdout == "one\n" and reason in done.stderr
    site.mount()
    assert site.read("ada") == "one\n" and "hello" in site.turn("ada", "s", "hello")
    assert reason in problems_of(site)
    assert reason in json.dumps(site.json("status", site.mnt, status=1))


def test_a_read_only_history_stops_no_prompt(site, source):
    site.run("render", "bo")
    if os.geteuid():
        (site.state / "history.db").chmod(0o400)
        assert_served_and_reported(site, "history cannot be written")
        return
    site.command(["mount", "--bind", "-o", "ro", site.state, site.state])
    try:
        assert_served_and_reported(site, "history cannot be written")
    finally:
        site.command(["umount", "--lazy", site.state])


def test_a_state_folder_that_cannot_be_made_stops_no_prompt(site, source):
    site.state.write_text("a file")
    assert_served_and_reported(site, "state folder")


@pytest.mark.parametrize("intact", [0, 4096], ids=["header", "pages"])
def test_a_corrupt_history_is_set_aside_and_a_new_one_begun(site, source, intact):
    site.run("render", "bo")
    path = site.state / "history.db"
    with database(site) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damaged = path.read_bytes()[:intact].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    assert_served_and_reported(site, "set aside")
    aside = list(site.state.glob("history.db.corrupt-*"))
    assert damaged in [each.read_bytes() for each in aside]
    assert logged(site)[0] == sha256("one\n")
    assert "corrupt" in site.run("forget", "ada", "s", status=1).stderr
    for each in aside:
        each.unlink()
    assert site.status()["healthy"]


def test_show_refuses_a_text_that_no_longer_fits_its_hash(site, source):
    site.run("render", "ada")
    with database(site) as other:
        other.execute("UPDATE texts SET body = 'eno' WHERE hash = ?", [sha256("one\n")])
    assert "damaged" in site.run("show", sha256("one\n"), status=1).stderr


def test_a_history_from_a_newer_version_is_left_untouched(site, source):
    site.run("render", "bo")
    with database(site) as other:
        other.execute("PRAGMA user_version = 99")
    before = (site.state / "history.db").read_bytes()
    assert_served_and_reported(site, "newer")
    for command in (["log", "bo"], ["forget", "bo", "s"], ["show", "abcd"]):
        assert "newer" in site.run(*command, status=1).stderr
    site.unmount()
    assert (site.state / "history.db").read_bytes() == before
    assert not list(site.state.glob("*corrupt*"))


def test_recording_goes_on_after_the_history_is_deleted(site, source):
    site.mount()
    assert serve(site, source, "one") == logged(site)
    for path in site.state.glob("history*"):
        path.unlink()
    assert serve(site, source, "two") == logged(site)
