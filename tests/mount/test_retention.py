"""What the state erases and what it must not: limits, wrong clocks, forget, and upgrades."""

import fcntl
import random
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from composing import MIB, give_chat_layout, give_rule, problems_of, sha256, state_holds
from harness import SANITIZED, scale, wait_until

DAY_MS = 86400000


@pytest.fixture(autouse=True)
def source(site):
    give_chat_layout(site)
    return give_rule(site, "one")


@pytest.fixture
def set_clock(site):
    """Returns a function that sets the program's clock so many days ahead."""
    library, offset = site.folder / "clock.so", site.folder / "clock"
    site.command(["cc", "-shared", "-fPIC", "-o", library,
                  Path(__file__).with_name("wrong_clock.c")])
    site.env.update(LD_PRELOAD=str(library), CLOCK_FILE=str(offset))
    site.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return lambda days: offset.write_bytes(b"." * days)


def sql(site, statement, *values, file="history.db"):
    with closing(sqlite3.connect(site.state / file, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def let_time_pass(site, seconds, file="history.db"):
    """Makes the changes to the limits that are waiting so much older."""
    sql(site, "UPDATE limits SET time = time - ?1, uptime = uptime - ?1", seconds, file=file)


def chat(site, message, days_ago=0):
    digest = sha256(site.run("render", "ada", "--message", message).stdout)
    sql(site, "UPDATE records SET time = time - ? WHERE id = (SELECT max(id) FROM records)",
        days_ago * DAY_MS)
    return digest


def logged(site, agent="ada"):
    return [record["promptHash"] for record in site.json("log", agent)["records"]]


def test_a_lower_keep_days_erases_only_once_it_has_lasted(site):
    give_chat_layout(site, keepDays=365)
    old = chat(site, "old", days_ago=100)
    site.mount()
    for days in (3, 365, 3):
        let_time_pass(site, 20)
        give_chat_layout(site, keepDays=days)
        site.status()
        chat(site, "new")
        assert old in logged(site)
    let_time_pass(site, 30)
    site.status()
    assert old not in logged(site) and len(logged(site)) == 3


def test_a_lower_keep_mib_shrinks_the_history_once_it_has_lasted(site):
    site.mount()
    for i in range(60):
        site.turn("ada", "s", f"{i:8}" * 10000)
    site.status()
    give_chat_layout(site, keepMiB=1)
    site.turn("ada", "s", "next")
    assert site.status()["healthy"] and len(logged(site)) == 61
    let_time_pass(site, 30)
    wait_until(lambda: sum(path.stat().st_size for path in site.state.glob("history*")) <= MIB)


@pytest.mark.parametrize("daemon", [True, False], ids=["daemon", "commands"])
def test_a_clock_that_is_briefly_ahead_erases_nothing(site, set_clock, daemon):
    before = chat(site, "before", days_ago=20)
    if daemon:
        site.mount()
    for days in (400, 400, 800, 0, 400, 0):
        set_clock(days)
        if daemon:
            site.turn("ada", "s", "meanwhile")
            site.status()
        else:
            chat(site, "meanwhile")
        if not days:
            let_time_pass(site, 3600)
    records = site.json("log", "ada")["records"]
    assert len(records) == 7 and records[0]["promptHash"] == before
    assert records[1]["timestampMs"] > time.time() * 1000 + 399 * DAY_MS


def test_a_clock_that_stays_ahead_is_believed(site, set_clock):
    before = chat(site, "before")
    set_clock(40)
    for _ in range(2):
        assert before in logged(site)
        chat(site, "later")
        let_time_pass(site, 3600)
    chat(site, "later")
    assert before not in logged(site) and len(logged(site)) == 3


def test_a_record_from_the_future_blocks_no_expiry(site):
    chat(site, "future", days_ago=-400)
    chat(site, "old", days_ago=31)
    fresh = chat(site, "fresh")
    assert logged(site) == [fresh]


def test_a_record_from_a_clock_that_was_behind_erases_nothing(site):
    turns = [chat(site, "recent", days_ago=2), chat(site, "odd", days_ago=400), chat(site, "new")]
    assert logged(site) == turns


def test_the_journal_expires_by_a_limit_only_once_it_has_lasted(site):
    def changes():
        return sql(site, "SELECT count(*) FROM changes", file="journal.db")[0][0]

    def wait_for_keep_days(days):
        wait_until(lambda: sql(site, "SELECT 1 FROM limits WHERE pending = ?", -days * DAY_MS,
                               file="journal.db"))

    give_chat_layout(site, keepDays=365)
    site.mount()
    wait_for_keep_days(365)
    sql(site, "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1500)"
        " INSERT INTO changes SELECT NULL, ?, 'ada', 'cli', 0, NULL FROM n",
        int(time.time() * 1000) - 100 * DAY_MS, file="journal.db")
    give_chat_layout(site, keepDays=3)
    wait_for_keep_days(3)
    assert changes() == 1500
    let_time_pass(site, 30, file="journal.db")
    wait_until(lambda: changes() == 1000)


def give_distinct_prompts(site, count, **settings):
    give_chat_layout(site, **settings)
    agents = [f"a{i}" for i in range(count)]
    for agent in agents:
        site.write(f"prompts/{agent}.md", f"{agent:.<8}" * 3000)
    site.rules({f"agent-id:{agent}": f"prompts/{agent}.md" for agent in agents})
    return agents


@pytest.mark.parametrize("turn", [False, True], ids=["prompts", "turns"])
def test_what_agents_are_served_now_outlasts_keep_mib_and_is_a_problem(site, turn):
    count, keep = scale((100, 1), (10000, 256))
    agents = give_distinct_prompts(site, count, keepMiB=keep)
    site.mount()
    prompts = [site.turn(agent, "s", "hello") if turn else site.read(agent) for agent in agents]
    needed = int(re.search(r"raise keepMiB to (\d+)", problems_of(site))[1])
    for agent in agents:
        site.read(f"{agent}/sessions/s" if turn else agent)
    assert (site.state / "history-1.spool").stat().st_size == 0
    assert sql(site, "SELECT agent, hash FROM records JOIN texts ON texts.id = text"
               " ORDER BY records.id") == list(zip(agents, map(sha256, prompts)))
    give_chat_layout(site, keepMiB=needed)
    assert site.status()["healthy"]


def test_a_prompt_that_left_the_cache_is_not_recorded_again(site, source):
    source.write_text("x" * MIB)
    site.mount()
    builds = []
    for _ in range(3):
        for i in range(20):
            site.read(f"unknown{i}")
        spooled = (site.state / "history-1.spool").stat().st_size
        builds.append(site.status()["counters"]["builds"])
    assert builds[2] > builds[1] and not spooled


def test_agents_that_nobody_has_read_for_keep_days_make_room(site):
    agents = give_distinct_prompts(site, 100, keepMiB=1)
    site.mount()
    for agent in agents[:-1]:
        site.read(agent)
    assert "keepMiB" in problems_of(site)
    sql(site, "UPDATE served SET last_read = last_read - ? WHERE agent != 'a0'", 31 * DAY_MS)
    site.read(agents[-1])
    assert site.status()["healthy"]
    assert logged(site, "a0") and logged(site, agents[-1]) and not logged(site, "a1")


def test_a_live_session_does_not_put_forgotten_text_back(site, source):
    site.mount()
    site.turn("ada", "gone", "PRIVATE read")
    (site.mnt / "ada/sessions/gone/message").write_text("PRIVATE unread")
    site.turn("ada", "kept", "public")
    site.run("forget", "ada", "gone")
    for base in ("one", "two", "three"):
        source.write_text(base)
        assert base in site.read("ada/sessions/gone")
        kept = site.read("ada/sessions/kept")
        assert not state_holds(site, "PRIVATE")
        assert site.status()["healthy"] and logged(site)[-1] == sha256(kept)
    assert sha256(site.turn("ada", "gone", "afterwards")) == logged(site)[-1]
    site.unmount()
    site.mount()
    assert sha256(site.turn("ada", "gone", "restarted")) == logged(site)[-1]
    assert not state_holds(site, "PRIVATE")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves far more memory")
def test_forget_needs_less_memory_than_the_history_is_large(site):
    chat(site, "PRIVATE")
    sql(site, "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 48)"
        " INSERT INTO texts SELECT NULL, 'filler' || i, NULL, ?1, zeroblob(?1) FROM n", MIB)
    site.command(["bash", "-c", "ulimit -d 24000; prismfacet forget ada cli"])
    assert not state_holds(site, "PRIVATE")


def test_a_replaced_last_good_answer_leaves_the_disk(site):
    site.mount()
    site.ego(ada={"role": "dev", "note": "PRIVATE" + random.Random(1).randbytes(20000).hex()})
    site.read("ada")
    assert state_holds(site, "PRIVATE")
    site.ego(ada={"role": "dev"})
    site.read("ada")
    wait_until(lambda: not state_holds(site, "PRIVATE"))


def test_nothing_is_written_while_another_process_writes_or_checkpoints(site):
    first = chat(site, "first")
    with open(site.state / "history.db.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = site.run("render", "ada", "--message", "second")
        assert "locked" in done.stderr and len(sql(site, "SELECT * FROM records")) == 1
    assert logged(site) == [first, sha256(done.stdout)]
